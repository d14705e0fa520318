"""Gangs that restart, or need a spare back, are settled before the rest of their round."""
