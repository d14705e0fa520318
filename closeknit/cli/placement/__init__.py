"""The commands about one round's plan: `solve`, `explain` and `verify`."""
