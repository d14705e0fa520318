"""What the last pass saw and decided, for the metrics, the live map and the owners of jobs."""
