"""The commands that write a round, its network or its schema, and solve nothing."""
