"""One policy's allocation for a set of jobs, with no rounds and no clock."""
