"""A planner's commands: `whatif` and `ask`."""
