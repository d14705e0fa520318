"""A round as immutable numbers and arrays."""
