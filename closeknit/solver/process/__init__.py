"""Child processes, which can be killed, so that a deadline can be kept. Cheap to import."""
