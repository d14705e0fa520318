"""The child process in which searches run, so that a deadline can be kept. Cheap to import."""
