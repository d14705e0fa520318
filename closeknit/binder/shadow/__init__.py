"""`--shadow`: what closeknit would have done in a cluster that another scheduler runs."""
