"""Span the fewest domains. Each one beyond the fewest costs two hops, weighed by its level."""

from closeknit.models.steps import Measure
from closeknit.solver import spans
from closeknit.solver.index import Index, Member
from closeknit.solver.objectives.objective import Objective, placed_as, shapes_of
from closeknit.solver.shapes import Change
from closeknit.solver.tree import Tree


def excess(tree: Tree, walk: spans.Walk) -> int:
    return sum(
        [
            cost * domains
            for cost, domains in zip(tree.hop_cost, spans.beyond_fewest(tree, *walk), strict=False)
        ]
    )


def held_excess(index: Index, member: Member) -> int:
    return excess(index.tree, spans.held_walk(member)) if member.held else 0


def _cost(index: Index, member: Member, change: Change) -> int:
    shape = placed_as(member, change)
    return excess(index.tree, spans.walk(shape, change.pods)) - held_excess(index, member) if shape else 0


def may_span_nodes(index: Index, member: Member) -> bool:
    return any(len(s.anchors) + sum(s.parts[part].most for part in s.walked) > 1 for s in shapes_of(member))


OBJECTIVES = (
    Objective(
        Measure.EXCESS_HOPS,
        may_span_nodes,
        cost=_cost,
        least=lambda index, member: -held_excess(index, member),
    ),
)
