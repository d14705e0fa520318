"""The best plan and the best bounds so far, shared by the operators of a search."""

from collections.abc import Callable, Iterable

from closeknit.solver.problem.data import ProblemData
from closeknit.solver.problem.specs import Decisions
from closeknit.solver.solution.budget import Budget
from closeknit.solver.solution.objective import UNBOUNDED, Bound, Costs, LexicographicObjective, first_open
from closeknit.solver.solution.solution import Solution

Report = Callable[[Decisions | list[Bound] | None], None]
"""Takes each better plan, and each new bound, as soon as it is found. `None` says that no more will come."""


class Incumbent:
    def __init__(
        self, problem: ProblemData, goal: LexicographicObjective, budget: Budget, report: Report
    ) -> None:
        self.problem, self.goal, self.budget, self._report = problem, goal, budget, report
        self.empty = Solution(problem)
        """The cluster with no gang changed. It must be left so."""
        self.decisions: Decisions = {}
        self.costs: Costs = (UNBOUNDED,) * len(goal.steps)
        self.candidates: list[int] = list(range(len(problem.gangs)))
        """The gangs that some plan might change."""
        self._bounds: list[Bound] = []
        self._lower_bounds: Costs | None = None

    def offer(self, solution: Solution) -> Costs:
        costs = self.goal.costs(solution)
        if costs[: self.goal.provable] < self.costs[: self.goal.provable]:
            self.budget.note_gain()
        if costs < self.costs:
            self.costs, self.decisions, self._lower_bounds = costs, dict(solution.decisions), None
            self._report(self.decisions)
        return costs

    def prove(self, bounds: Iterable[Bound]) -> None:
        new, self._lower_bounds = list(bounds), None
        self._bounds += new
        self._report(new)

    def lower_bounds(self) -> Costs:
        if self._lower_bounds is None:
            self._lower_bounds = self.goal.lower_bounds(self.costs, self._bounds)
        return self._lower_bounds

    def gap(self) -> int:
        """The position of the first step that is not proven, or their number if all are."""
        return first_open(self.costs, self.lower_bounds())

    @property
    def proven(self) -> bool:
        return self.gap() >= self.goal.provable
