"""Single writes. Each names the object or the version that it has seen, and tells the cache."""
