"""Greedy, by best fit down the tree: the fallback, and the solution that every search starts from."""
