"""Rounds and plans as text, for other programs."""
