"""A planner's questions about the cluster as it is. `closeknit.ask` is their public face."""
