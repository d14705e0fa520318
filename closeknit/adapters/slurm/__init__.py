"""Slurm's own formats. Its topologies become fabrics.

All else goes two steps: `outputs` reads each form into `records`, and `translation` makes a round of those.
"""
