"""The REST service. One process speaks HTTP, and a pool of worker processes does all other work."""
