"""Slurm's own formats: its topologies, and the syntax of its settings and resources."""
