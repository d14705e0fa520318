"""The best plan and the best bounds so far, shared by the stages of a search."""

from collections.abc import Callable, Iterable

from closeknit.solver.budget import Budget
from closeknit.solver.goal import Bound, Costs, Goal
from closeknit.solver.index import Index
from closeknit.solver.ledger import Ledger
from closeknit.solver.shapes import Draft

Report = Callable[[Draft | list[Bound] | None], None]
"""Takes each better draft, and each new bound, as soon as it is found. `None` says that no more will come."""


class Incumbent:
    def __init__(self, index: Index, goal: Goal, budget: Budget, report: Report) -> None:
        self.index, self.goal, self.budget, self._report = index, goal, budget, report
        self.empty = Ledger(index)
        """The cluster with no gang changed. It must be left so."""
        self.draft: Draft = {}
        self.costs: Costs = (1 << 62,) * len(goal.steps)
        self.hopeful: list[int] = list(range(len(index.gangs)))
        """The gangs that some plan might change."""
        self._bounds: list[Bound] = []
        self._floors: Costs | None = None

    def offer(self, ledger: Ledger) -> Costs:
        costs = self.goal.costs(ledger)
        if costs < self.costs:
            self.costs, self.draft, self._floors = costs, dict(ledger.draft), None
            self._report(self.draft)
        return costs

    def prove(self, bounds: Iterable[Bound]) -> None:
        new, self._floors = list(bounds), None
        self._bounds += new
        self._report(new)

    def floors(self) -> Costs:
        if self._floors is None:
            self._floors = self.goal.floors(self.costs, self._bounds)
        return self._floors

    def gap(self) -> int:
        """The position of the first step that is not proven, or their number if all are."""
        return next((at for at, floor in enumerate(self.floors()) if self.costs[at] > floor), len(self.costs))

    @property
    def proven(self) -> bool:
        return self.gap() >= self.goal.provable
