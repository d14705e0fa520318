"""Search with the eviction model: on the whole round if that is small, or else on a few spines at a time."""
