"""Two ways to solve one eviction model: step by step, or for a plan that is worse at no step."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from closeknit.models.steps import EVICTED, Measure
from closeknit.numerics.integer_program import Terms, merged, minus
from closeknit.solver.cpsat.linear import Limit, LinearSolver
from closeknit.solver.milp.eviction.model import EvictionModel
from closeknit.solver.milp.eviction.reading import columns_of
from closeknit.solver.problem.specs import Decisions
from closeknit.solver.solution.budget import Budget
from closeknit.solver.solution.objective import UNBOUNDED, Bound, Costs

_WEIGHTS = {
    **dict.fromkeys([Measure.MENDED, Measure.STARVING, Measure.FAIRNESS], 5),
    Measure.WORK: 20,
    **dict.fromkeys([Measure.PREEMPTED_OWNERS, Measure.PREEMPTED], 4),
    Measure.LOST_WORK: 0.001,
    Measure.EXTRAS: 10,
    Measure.SLOWDOWN: 10,
    Measure.BROKEN_PREFERENCES: 100_000,
    Measure.EXCESS_HOPS: 20_000,
    Measure.MOVED: 1,
}
"""For each unit of cost. They only say which gain to look for first."""


class Settled(NamedTuple):
    """One step of a descent."""

    bound: Bound
    """It holds for the model, and for the round only if the model's scope `proves`."""
    values: list[int] | None
    is_new: bool
    """The values are not those of the step before."""


class ModelSolver:
    """It starts from some decisions, as far as the model can express them."""

    def __init__(
        self, model: EvictionModel, decisions: Decisions, budget: Budget, limit: Limit, seed: int
    ) -> None:
        self._model, self._budget, self._limit = model, budget, limit
        self._solver = LinearSolver(model.program, budget, seed)
        self._known = columns_of(model, decisions)
        self._weighed: Terms = [
            (column, round(weight * cost))
            for position, terms in model.costs.items()
            if (weight := _WEIGHTS.get(model.goal.steps[position].measure))
            for column, cost in terms
        ]

    def _hold(self, position: int, cost: int) -> None:
        if cost < UNBOUNDED and (terms := self._model.costs.get(position)):
            self._solver.hold(terms, cost - self._model.base[position])

    def _start(self) -> list[int] | None:
        return self._solver.minimise(self._weighed, self._known, self._limit, fixed=True).values

    def _minimise(self, terms: Terms, start: list[int] | None) -> tuple[list[int] | None, float]:
        """The start itself, unless there are better values. Also a bound."""
        found, least = self._solver.minimise(
            terms, dict(enumerate(start)) if start else self._known, self._limit
        )
        is_better = found and (not start or _value(terms, found) < _value(terms, start))
        return found if is_better else start, least

    def dominate(self, costs: Costs) -> list[int] | None:
        """A solution that costs no stage more at any step, and is better by the weights."""
        for position, step in enumerate(self._model.goal.steps):
            if step.stage < EVICTED:
                self._hold(position, costs[position])
        start = self._start()
        found, _ = self._minimise(self._weighed, start)
        return None if found is start else found

    def descend(self, settled: Costs, end: int) -> Iterator[Settled]:
        """Hold the first steps at their costs. Minimise each further one up to `end`, and hold it in turn."""
        model, held = self._model, list(settled)
        for position, cost in enumerate(settled):
            self._hold(position, cost)
        values, before = self._start(), None
        for position in range(len(settled), end):
            terms, base = list(merged(model.costs.get(position, ())).items()), model.base[position]
            least: float = -model.program.most(minus(terms))
            if terms and (values is None or _value(terms, values) > least):
                if not self._budget.left or self._budget.now() >= self._limit.until:
                    return
                values, proven = self._minimise(terms, values)
                if values is None or proven == math.inf:
                    return
                least = max(least, proven)
            yield Settled(Bound(position, base + int(least), tuple(held)), values, values is not before)
            before = values
            held.append(base + _value(terms, values) if terms and values else UNBOUNDED)
            self._hold(position, held[-1])


def _value(terms: Terms, values: list[int]) -> int:
    return sum([values[column] * cost for column, cost in terms])
