"""The event engine: jobs in time, whoever places them."""
