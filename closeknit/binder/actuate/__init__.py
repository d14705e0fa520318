"""Act on a plan, through one interface.

`DryRun` logs it, and keeps its journal in memory. `direct` allocates claims and binds pods. `gate` does the
same, but pins the pods that have the gate. Each of those packages describes its protocol.
"""
