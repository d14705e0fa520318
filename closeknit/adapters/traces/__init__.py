"""Traces of jobs, and the lists of nodes that are published with them."""
