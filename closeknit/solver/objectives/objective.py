"""What an objective is made of. Every objective is a cost: less is better."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from closeknit.models.steps import LAST, Measure, Stage, Step
from closeknit.solver.index import Index, Member
from closeknit.solver.shapes import Change, Shape
from closeknit.solver.state.bookkeeping import State


@dataclass(frozen=True)
class Objective:
    measure: Measure
    concerns: Callable[[Index, Member], object]
    """Whether a gang can add to it at all. A round pays only for the objectives that it has."""
    cost: Callable[[Index, Member, Change], int] | None = None
    """Of one change, whatever the others."""
    total: Callable[[State], Iterable[tuple[Stage, int]]] | None = None
    """Of the whole draft, where changes do not simply add up."""
    least: Callable[[Index, Member], int] | None = None
    """The least that any change to a gang can cost, if that is below 0."""
    detail: Callable[[Member], float] | None = None

    def step(self, stage: Stage, member: Member | None = None) -> Step:
        detail = self.detail(member) if self.detail and member else 0
        return Step(LAST if self.measure >= Measure.STRANDED else stage, self.measure, detail)


def shapes_of(member: Member) -> list[Shape]:
    return [shape for shape in (member.shape, member.whole) if shape]


def placed_as(member: Member, change: Change) -> Shape | None:
    """The shape of a change's pods, if it has any."""
    return (member.whole if change.stopped else member.shape) if change.pods else None
