"""What an objective is made of. Every objective is a cost: less is better."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from closeknit.models.steps import EVICTED, Measure, Stage, Step, common_stage
from closeknit.solver.problem.data import GangData, ProblemData
from closeknit.solver.problem.specs import Change, GangSpec
from closeknit.solver.state.bookkeeping import Bookkeeping
from closeknit.solver.state.losses import stage_of


@dataclass(frozen=True)
class Objective:
    measure: Measure
    concerns: Callable[[ProblemData, GangData], object]
    """Whether a gang can add to it at all. A round pays only for the objectives that it has."""
    placed: Callable[[ProblemData, GangData, GangSpec, Change], int] | None = None
    """The cost of one change with new pods, whatever the others. The spec is that of its pods."""
    stopped: Callable[[ProblemData, GangData, Change], int] | None = None
    """The same of a change that only stops pods."""
    total: Callable[[Bookkeeping], Iterable[tuple[Stage, int]]] | None = None
    """Of all changes together, where they do not simply add up."""
    least: Callable[[ProblemData, GangData], int] | None = None
    """The least that any change to a gang can cost, if that is below 0."""
    held: Callable[[ProblemData, GangData], int] | None = None
    """In place of `least`: what the held pods cost, which is the most that a change can win back."""
    counts_held: bool = False
    """`placed` counts the held pods that stay as well, so `held` is won back even without a move."""
    detail: Callable[[GangData], float] | None = None
    """It splits the measure into one step for each value, the least first."""

    def cost(self, problem: ProblemData, gang: GangData, change: Change) -> int:
        if not change.pods:
            return self.stopped(problem, gang, change) if self.stopped and change.stopped else 0
        spec = gang.full_spec if change.stopped else gang.spec
        if not self.placed or not spec:
            return 0
        return self.placed(problem, gang, spec, change) - self.won_back(problem, gang, bool(change.stopped))

    def won_back(self, problem: ProblemData, gang: GangData, replaced: bool) -> int:
        """What its held pods no longer cost once a gang has new ones, in their place or beside them."""
        return self.held(problem, gang) if self.held and (replaced or self.counts_held) else 0

    def least_of(self, problem: ProblemData, gang: GangData) -> int:
        if self.held:
            return -self.held(problem, gang)
        return self.least(problem, gang) if self.least else 0

    def step(self, stage: Stage, gang: GangData | None = None) -> Step:
        detail = self.detail(gang) if self.detail and gang else 0
        is_common = self.measure in (Measure.LOST_WORK, Measure.MOVED) or self.measure >= Measure.STRANDED
        return Step(common_stage(self.measure) if is_common else stage, self.measure, detail)


def charged_to(problem: ProblemData, gang: int, change: Change) -> Stage:
    """Where the costs of a change fall."""
    is_mover = change.pods and change.stopped and change.cause != gang
    return EVICTED if is_mover else stage_of(problem, gang, change)


def specs_of(gang: GangData) -> list[GangSpec]:
    return [spec for spec in (gang.spec, gang.full_spec) if spec]


def any_spec(test: Callable[[GangSpec], object]) -> Callable[[ProblemData, GangData], bool]:
    """The `concerns` of an objective for which a gang's specs say it all."""
    return lambda problem, gang: any(map(test, specs_of(gang)))
