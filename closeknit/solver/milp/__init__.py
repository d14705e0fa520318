"""The MILP relaxations, which give the bounds and the dives."""
