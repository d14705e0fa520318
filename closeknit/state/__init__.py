"""The facts of a round that need no search: the cluster, who holds what, and where gangs and queues stand."""
