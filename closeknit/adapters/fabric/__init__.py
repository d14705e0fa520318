"""Descriptions of hardware and networks: one file per format.

A format of cables is read to a `wiring.Wiring`, which `reduction` and `tiers` turn into a `tree.FabricTree`.
"""
