"""Gavel's time-sharing rounds, as a scheduler of the replay engine."""
