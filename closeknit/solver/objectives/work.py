"""Mend the broken, then start the starving, then the most GPUs of minimums, then of extras."""

from collections.abc import Callable, Iterable

from closeknit.models.steps import Measure
from closeknit.solver.index import Index, Member
from closeknit.solver.objectives.objective import Objective, placed_as, shapes_of
from closeknit.solver.shapes import Change, Shape


def _work(member: Member) -> int:
    return member.shape.work if member.shape else 0


def _of(measure: Measure, concerns: Callable[[Member], object], by_wait: bool) -> Objective:
    return Objective(
        measure,
        lambda index, member: concerns(member),
        cost=lambda index, member, change: -_work(member) if change.pods else 0,
        least=lambda index, member: -_work(member),
        detail=(lambda member: -member.waited) if by_wait else None,
    )


def _extras(shape: Shape, sizes: Iterable[int]) -> int:
    return (
        sum((part.kind.milli or 1) * size for part, size in zip(shape.parts, sizes, strict=True)) - shape.base
    )


def _cost_extras(index: Index, member: Member, change: Change) -> int:
    shape = placed_as(member, change)
    return shape.base - sum(shape.parts[part].kind.milli or 1 for part, _, _ in change.pods) if shape else 0


def _least_extras(index: Index, member: Member) -> int:
    return -max(_extras(shape, (part.most for part in shape.parts)) for shape in shapes_of(member))


def has_extra_pods(index: Index, member: Member) -> bool:
    return member.shape is not None and _least_extras(index, member) < 0


OBJECTIVES = (
    _of(Measure.MENDED, lambda member: member.state in ("broken", "overdue"), by_wait=True),
    _of(Measure.STARVING, lambda member: member.starving, by_wait=True),
    _of(Measure.WORK, lambda member: member.state != "running", by_wait=False),
    Objective(Measure.EXTRAS, has_extra_pods, cost=_cost_extras, least=_least_extras),
)
