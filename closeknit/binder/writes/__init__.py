"""The single writes of a commit. Each names the version that it has seen, and tells the cache."""

TRIES = 5
"""For an object that others keep writing to."""
