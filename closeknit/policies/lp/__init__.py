"""The allocation LP, which the optimising policies share."""
