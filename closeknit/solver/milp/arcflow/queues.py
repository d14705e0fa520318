"""The rows of the arc-flow model that stand for queues: their caps and their fair shares."""

from collections.abc import Collection, Iterator

from closeknit.numerics.highs import LinearProgram
from closeknit.solver.milp.arcflow.costs import costs
from closeknit.solver.objectives import fairness
from closeknit.solver.problem.data import QueueLimit
from closeknit.solver.problem.specs import GangSpec, Mode
from closeknit.solver.rules import limits
from closeknit.solver.solution.solution import Solution
from closeknit.solver.state.usage import of_one_pod


def _unit(cap: QueueLimit, specs: Collection[GangSpec]) -> int:
    """A GPU, or the most that a pod asks for. Bytes are too small for the solver's tolerances."""
    if cap.resource is None:
        return 1000
    largest = max(of_one_pod(cap, pod_set.pod_type) for spec in specs for pod_set in spec.pod_sets)
    return largest or max(1, cap.room)


class QueueRows:
    def __init__(self, program: LinearProgram, solution: Solution, specs: Collection[GangSpec]) -> None:
        self._problem = problem = solution.problem
        self._stage = max((spec.stage for spec in specs), default=None)
        numbers = sorted({cap for spec in specs for cap in spec.caps if problem.caps[cap].binds})
        self._caps = {cap: program.at_most(0) for cap in numbers}
        self._units = {cap: _unit(problem.caps[cap], specs) for cap in numbers}
        self._fair: dict[int, int] = {}
        self._room = fairness.rooms(solution, self._stage) if problem.fairness and self._stage else []
        for queue in sorted({spec.queue for spec in specs}) if self._room else ():
            if self._room[queue] > 0:
                # One column counts the fair GPUs: no more than have started, and no more than the share.
                self._fair[queue] = program.at_most(0)
                share = program.at_most(self._room[queue] / 1000)
                program.column([(self._fair[queue], 1), (share, 1)], costs(fair=1000))
        self.rows = [*self._caps.values(), *self._fair.values()]
        for row, limit in zip(self.rows, self.limits(solution), strict=True):
            program.upper[row] = limit

    def entries(self, spec: GangSpec, mode: Mode) -> Iterator[tuple[int, float]]:
        for cap in spec.caps:
            if cap in self._caps and (asked := limits.asked(self._problem.caps[cap], spec, mode)):
                yield self._caps[cap], asked / self._units[cap]
        if spec.queue in self._fair and spec.need <= self._room[spec.queue]:
            yield self._fair[spec.queue], -spec.need / 1000

    def limits(self, solution: Solution) -> list[float]:
        """The right side of each of `rows`, once the solution has moved on."""
        caps = self._problem.caps
        left = [(caps[cap].room - solution.cap_used[cap]) / unit for cap, unit in self._units.items()]
        if self._fair and self._stage:
            rooms = fairness.rooms(solution, self._stage)
            left += [(self._room[queue] - rooms[queue]) / 1000 for queue in self._fair]
        return [max(0, amount) for amount in left]
