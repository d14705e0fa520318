"""Each command's result as tables for a terminal."""
