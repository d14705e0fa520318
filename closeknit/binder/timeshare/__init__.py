"""Time-sharing on a live cluster: the simulator's policies and rounds, as a `RoundPolicy` of the binder."""
