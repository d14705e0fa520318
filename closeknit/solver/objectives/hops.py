"""Span the fewest domains. Each one beyond the fewest costs two hops, weighed by its level."""

from __future__ import annotations

from typing import TYPE_CHECKING

from closeknit.models.steps import Measure
from closeknit.solver import spans
from closeknit.solver.objectives.objective import Objective, placed_as, shapes_of

if TYPE_CHECKING:
    from closeknit.solver.cpsat.model import RoundModel
    from closeknit.solver.index import Index, Member
    from closeknit.solver.shapes import Change
    from closeknit.solver.tree import Tree


def excess(tree: Tree, walk: spans.Walk) -> int:
    return sum(
        [
            cost * domains
            for cost, domains in zip(tree.hop_cost, spans.beyond_fewest(tree, *walk), strict=False)
        ]
    )


def _held(index: Index, member: Member) -> int:
    return excess(index.tree, spans.held_walk(member)) if member.held else 0


def _cost(index: Index, member: Member, change: Change) -> int:
    shape = placed_as(member, change)
    return excess(index.tree, spans.walk(shape, change.pods)) - _held(index, member) if shape else 0


def _post(model: RoundModel) -> None:
    for gang in model.gangs:
        if _concerns(model.index, gang.member):
            weighed = (
                cost * over
                for cost, over in zip(model.index.tree.hop_cost, model.beyond_fewest(gang), strict=True)
            )
            model.charge(
                gang, Measure.EXCESS_HOPS, model.sum(weighed) - _held(model.index, gang.member) * gang.started
            )


def _concerns(index: Index, member: Member) -> bool:
    return any(len(s.anchors) + sum(s.parts[part].most for part in s.walked) > 1 for s in shapes_of(member))


OBJECTIVES = (
    Objective(
        Measure.EXCESS_HOPS, _concerns, _post, cost=_cost, least=lambda index, member: -_held(index, member)
    ),
)
