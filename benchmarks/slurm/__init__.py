"""A real Slurm on this machine, and our forecasts beside its own."""
