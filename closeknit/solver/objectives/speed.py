"""Give the fast GPUs to the gangs that gain most from them."""

from closeknit.models.steps import Measure
from closeknit.solver.index import Index, Member
from closeknit.solver.objectives.objective import Objective, placed_as, shapes_of
from closeknit.solver.shapes import Change


def held_slowdown(index: Index, member: Member) -> int:
    """What the held pods lose, which a move wins back."""
    slowdown = member.whole.slowdown if member.whole else ()
    return sum(
        round(slowdown[model] * (holding.share or 1000))
        for holding in (member.held if slowdown else ())
        if holding.named
        for model in index.models_of(holding.node, holding.devices)
    )


def _cost(index: Index, member: Member, change: Change) -> int:
    shape = placed_as(member, change)
    if not shape:
        return 0
    return sum(
        round(shape.slowdown[model] * shape.parts[part].kind.each)
        for part, node, devices in change.pods
        for model in index.models_of(node, devices)
    ) - (held_slowdown(index, member) if change.stopped else 0)


def _concerns(index: Index, member: Member) -> bool:
    return any(any(shape.slowdown) for shape in shapes_of(member))


OBJECTIVES = (
    Objective(
        Measure.SLOWDOWN, _concerns, cost=_cost, least=lambda index, member: -held_slowdown(index, member)
    ),
)
