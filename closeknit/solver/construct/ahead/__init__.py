"""Looking ahead: which waiting gangs reserve which nodes, and for when."""
