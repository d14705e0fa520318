"""Time-sharing on a live cluster: the simulator's policies and rounds, as a `Policy` of the binder."""
