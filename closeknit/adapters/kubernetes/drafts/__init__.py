"""A gang on its way into the round: its draft, its roles, and what was read to make it."""
