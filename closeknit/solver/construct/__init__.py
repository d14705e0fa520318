"""Best fit down the tree: the fallback, the warm start, and the floor for every other search."""
