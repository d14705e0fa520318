"""All that speaks HTTP. It runs in the server's process, and never parses a body."""
