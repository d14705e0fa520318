"""A planner's questions about the cluster as it is. Each answer is proven, or states its gap."""

from closeknit.planning.questions.defragment import defragment
from closeknit.planning.questions.drain import cheapest_drain
from closeknit.planning.questions.failures import worst_failures
from closeknit.planning.questions.largest import largest_gang
from closeknit.planning.questions.moves import fewest_moves
from closeknit.planning.questions.nodes import fewest_nodes

__all__ = ["cheapest_drain", "defragment", "fewest_moves", "fewest_nodes", "largest_gang", "worst_failures"]
