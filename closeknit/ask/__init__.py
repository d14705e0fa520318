"""A planner's questions about the cluster as it is. Each answer is proven, or states its gap."""

from closeknit.ask.defragmentation import defragment
from closeknit.ask.drain import cheapest_drain
from closeknit.ask.failures import worst_failures
from closeknit.ask.largest import largest_gang
from closeknit.ask.moves import fewest_moves
from closeknit.ask.nodes import fewest_nodes

__all__ = ["cheapest_drain", "defragment", "fewest_moves", "fewest_nodes", "largest_gang", "worst_failures"]
