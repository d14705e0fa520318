"""Rounds that do not come from a live cluster."""
