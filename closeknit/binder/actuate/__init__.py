"""Act on a plan, through one interface. docs/binder-design.md has the protocol."""
