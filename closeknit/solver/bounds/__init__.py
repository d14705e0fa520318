"""Bounds that need no solver.

`quick_bounds` counts what each gang could get with no rival, and `KnapsackBounds` the slots that earlier
stages leave. Three more sources need a solver:

- `DualBound` solves the arc-flow model for one stage, with all the room that evictions could make. Gangs that
  the model leaves out (shares, repairs, moves) count at their best.
- The eviction model proves bounds when it has all gangs and nodes. A few spines of it prove nothing.
- CP-SAT proves them when it solves a small round whole.
"""
