"""The worker processes: the server's side of them, and their own."""
