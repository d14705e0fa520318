"""The cluster as the binder has seen it: now, and what one look does not tell."""
