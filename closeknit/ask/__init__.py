"""A planner's questions.

An answer about the cluster as it is is proven, or states its gap. One about time states its assumptions.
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
