"""What an objective is made of. Every objective is a cost: less is better."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from closeknit.models.steps import LAST, Measure, Stage, Step
from closeknit.solver.problem.data import GangData, ProblemData
from closeknit.solver.problem.specs import Change, GangSpec
from closeknit.solver.state.bookkeeping import Bookkeeping


@dataclass(frozen=True)
class Objective:
    measure: Measure
    concerns: Callable[[ProblemData, GangData], object]
    """Whether a gang can add to it at all. A round pays only for the objectives that it has."""
    cost: Callable[[ProblemData, GangData, Change], int] | None = None
    """Of one change, whatever the others."""
    total: Callable[[Bookkeeping], Iterable[tuple[Stage, int]]] | None = None
    """Of all changes together, where they do not simply add up."""
    least: Callable[[ProblemData, GangData], int] | None = None
    """The least that any change to a gang can cost, if that is below 0."""
    held: Callable[[ProblemData, GangData], int] | None = None
    """In place of `least`: what the held pods cost, which is the most that a change can win back."""
    detail: Callable[[GangData], float] | None = None
    """It splits the measure into one step for each value, the least first."""

    def least_of(self, problem: ProblemData, gang: GangData) -> int:
        if self.held:
            return -self.held(problem, gang)
        return self.least(problem, gang) if self.least else 0

    def step(self, stage: Stage, gang: GangData | None = None) -> Step:
        detail = self.detail(gang) if self.detail and gang else 0
        return Step(LAST if self.measure >= Measure.STRANDED else stage, self.measure, detail)


def specs_of(gang: GangData) -> list[GangSpec]:
    return [spec for spec in (gang.spec, gang.full_spec) if spec]


def placed_as(gang: GangData, change: Change) -> GangSpec | None:
    """The spec of a change's pods, if it has any."""
    return (gang.full_spec if change.stopped else gang.spec) if change.pods else None
