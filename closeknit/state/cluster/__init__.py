"""The empty cluster: its tree, its devices, and what a role or a gang could get of them at best."""
