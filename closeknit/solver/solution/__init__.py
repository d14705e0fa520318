"""A solution that keeps every rule, the order of better and worse, and the best so far."""
