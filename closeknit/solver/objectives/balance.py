"""With `balance`, a gang that spans several leaves has the fewest pods in the fullest."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from closeknit.models.steps import Measure
from closeknit.solver import spans
from closeknit.solver.objectives.objective import Objective, placed_as, shapes_of

if TYPE_CHECKING:
    from collections.abc import Iterable

    from closeknit.solver.cpsat.model import RoundModel
    from closeknit.solver.index import Index, Member
    from closeknit.solver.shapes import Change
    from closeknit.solver.tree import Tree


def _by_leaf(tree: Tree, nodes: Iterable[int]) -> Counter[int]:
    return Counter(tree.path[tree.leaf][node] for node in nodes)


def _fullest(tree: Tree, walk: spans.Walk) -> int:
    leaves = _by_leaf(tree, walk[0])
    return max(leaves.values()) if len(leaves) > 1 else 0


def _held(index: Index, member: Member) -> int:
    return _fullest(index.tree, spans.held_walk(member))


def _cost(index: Index, member: Member, change: Change) -> int:
    shape = placed_as(member, change)
    return _fullest(index.tree, spans.walk(shape, change.pods)) - _held(index, member) if shape else 0


def _post(model: RoundModel) -> None:
    tree = model.index.tree
    for gang in model.gangs:
        if gang.shape.balance:
            held, new = _by_leaf(tree, gang.shape.anchors), model.held(gang, tree.leaf, gang.shape.walked)
            several, fullest = (
                model.flag(),
                model.count(held.total() + sum(part.most for part in gang.shape.parts)),
            )
            leaves = (
                model.spanned(gang, tree.leaf, gang.shape.walked, but=frozenset(held))
                + len(held) * gang.started
            )
            model.cp.add(leaves <= 1).only_enforce_if(~several)
            for leaf in sorted(held.keys() | new.keys()):
                model.cp.add(fullest >= new.get(leaf, (0,))[0] + held[leaf]).only_enforce_if(several)
            model.charge(gang, Measure.IMBALANCE, fullest - _held(model.index, gang.member) * gang.started)


def _concerns(index: Index, member: Member) -> bool:
    return any(shape.balance for shape in shapes_of(member))


OBJECTIVES = (
    Objective(
        Measure.IMBALANCE, _concerns, _post, cost=_cost, least=lambda index, member: -_held(index, member)
    ),
)
