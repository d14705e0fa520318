"""Replays from a snapshot: what its scheduler will do with the gangs in it, and with those to come."""
