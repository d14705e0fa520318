"""With `balance`, a gang that spans several leaves has the fewest pods in the fullest."""

from collections import Counter
from collections.abc import Iterable

from closeknit.models.steps import Measure
from closeknit.solver import spans
from closeknit.solver.index import Index, Member
from closeknit.solver.objectives.objective import Objective, placed_as, shapes_of
from closeknit.solver.shapes import Change
from closeknit.solver.tree import Tree


def by_leaf(tree: Tree, nodes: Iterable[int]) -> Counter[int]:
    return Counter(tree.path[tree.leaf][node] for node in nodes)


def _fullest(tree: Tree, walk: spans.Walk) -> int:
    leaves = by_leaf(tree, walk[0])
    return max(leaves.values()) if len(leaves) > 1 else 0


def held_imbalance(index: Index, member: Member) -> int:
    return _fullest(index.tree, spans.held_walk(member))


def _cost(index: Index, member: Member, change: Change) -> int:
    shape = placed_as(member, change)
    return (
        _fullest(index.tree, spans.walk(shape, change.pods)) - held_imbalance(index, member) if shape else 0
    )


def _concerns(index: Index, member: Member) -> bool:
    return any(shape.balance for shape in shapes_of(member))


OBJECTIVES = (
    Objective(
        Measure.IMBALANCE, _concerns, cost=_cost, least=lambda index, member: -held_imbalance(index, member)
    ),
)
