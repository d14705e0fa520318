"""A planner's questions.

An answer about the cluster as it is is proven, or states its gap. One about time states its assumptions.

What each takes for granted, beyond the manual:

- `largest_gang` grows the role with the most GPUs, in whole slices, and each level in turn replaces the
  gang's `required`. For a gang that runs, it is one more of its kind.
- `fewest_moves` takes the fewest gangs among the ways that move the fewest GPUs. A gang without GPUs counts
  as one GPU.
- For `defragment`, a node or domain is free if none of its GPUs is in use and one is in service. An island is
  two or more GPUs that are all linked. Reserved nodes take no moved pod.
- `fewest_nodes` adds nodes like the one that takes most of the gang's pods, to racks or as new racks. A
  domain of a side level that the gang requires grows no larger than the largest, as for a rack.
- In `worst_failures`, a gang counts with the GPUs of its minimum, and among equals the worst failure is the
  one that stops most.
- In `cheapest_drain`, a gang that loses a pod counts with all its GPUs.

`largest_gang` is bounded by the room in each domain, and by solving the gang as an elastic one. Moves, nodes
and defragmentation go through `benders`. A failure leaves no more down than it stops, so failures are solved
from the largest until none could be worse. A drain is solved exactly by CP-SAT. The tests compare every
answer and bound with an exhaustive search on tiny rounds.
"""

from closeknit.ask.capacity import capacity_gain
from closeknit.ask.defragmentation import defragment
from closeknit.ask.drain import cheapest_drain
from closeknit.ask.failures import worst_failures
from closeknit.ask.largest import largest_gang
from closeknit.ask.maintenance import maintenance_cost
from closeknit.ask.misplaced import badly_placed
from closeknit.ask.moves import fewest_moves
from closeknit.ask.nodes import fewest_nodes
from closeknit.ask.savings import past_savings
from closeknit.ask.when import start_times

__all__ = [
    "badly_placed",
    "capacity_gain",
    "cheapest_drain",
    "defragment",
    "fewest_moves",
    "fewest_nodes",
    "largest_gang",
    "maintenance_cost",
    "past_savings",
    "start_times",
    "worst_failures",
]
