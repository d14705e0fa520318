"""What outlives a leader: its unfinished work, and what it has seen."""
