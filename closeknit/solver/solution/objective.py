"""What a solve is after, and what has been proven about it."""

import operator
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

from closeknit.models.steps import EVICTED, LAST, WITHIN_QUOTA, Measure, Stage, Step
from closeknit.solver.objectives import OBJECTIVES
from closeknit.solver.objectives.objective import charged_to
from closeknit.solver.problem.data import GangData, ProblemData
from closeknit.solver.problem.specs import Change
from closeknit.solver.solution.solution import Solution

Costs = tuple[int, ...]
"""One cost for each step of a goal. The lesser tuple is the better plan."""
UNBOUNDED = 1 << 62


class Bound(NamedTuple):
    """No plan that costs at most `given` on the first steps costs less than `least` on this one."""

    position: int
    least: int
    given: Costs = ()


def first_open(costs: Costs, lower_bounds: Costs) -> int:
    return next((at for at, lower in enumerate(lower_bounds) if costs[at] > lower), len(costs))


class LexicographicObjective:
    """The steps that a round really has, in order, and the gangs that may ask for pods."""

    def __init__(self, problem: ProblemData, gangs: Iterable[int] | None = None, fit: bool = True) -> None:
        """Without `fit` it ends with the steps that can be proven."""
        objectives = {m: one for m, one in OBJECTIVES.items() if fit or m < Measure.STRANDED}
        asking = (gang for gang, data in enumerate(problem.gangs) if data.spec)
        self.gangs = tuple(asking if gangs is None else gangs)
        self.stages = sorted({problem.gangs[gang].stage for gang in self.gangs})
        self._starting = sorted({data.stage for data in problem.gangs if data.state != "running"})
        alike: dict[Hashable, tuple[Measure, ...]] = {}
        self._measures: list[tuple[Measure, ...]] = []
        self._twin: list[int] = []
        """For each gang, the first that no objective can tell from it."""
        twins: dict[Hashable, int] = {}
        steps = set()
        for gang, data in enumerate(problem.gangs):
            twin = (
                gang if data.held else twins.setdefault((data.spec, data.turn, data.state, data.waited), gang)
            )
            self._twin.append(twin)
            if twin != gang:
                self._measures.append(self._measures[twin])
                continue
            as_victim = data.preemptible, data.preemptible and data.quota.is_owner, data.unsaved_minutes > 0
            key = data.spec, data.full_spec, data.state, data.turn, data.waited >= 1, as_victim
            if key not in alike:
                own = alike[key] = tuple(m for m, one in objectives.items() if one.concerns(problem, data))
                steps |= {OBJECTIVES[m].step(stage, data) for m in own for stage in self.charged(data, m)}
            self._measures.append(alike[key])
        self.steps: list[Step] = sorted(steps)
        self.position = {step: position for position, step in enumerate(self.steps)}
        self.provable = sum(step.stage != LAST for step in self.steps)
        """A plan is optimal when so many steps meet their bounds."""
        self.measures = sorted({step.measure for step in self.steps})
        self._charged_at: dict[tuple[int, Stage, Measure], int] = {}
        self._known: dict[int, tuple[Change, list[tuple[int, int]]]] = {}

    def charged(self, gang: GangData, measure: Measure) -> set[Stage]:
        """The stages in which a gang may add to a measure."""
        if measure == Measure.PREEMPTED_OWNERS:
            return {stage for stage in self._starting if stage.group == WITHIN_QUOTA}
        own = {gang.stage} if gang.spec else set()
        if measure == Measure.PREEMPTED:
            return own.union(self._starting)
        may_move = gang.full_spec and gang.state == "running"
        evicted = measure == Measure.LOST_WORK or (may_move and measure > Measure.EXTRAS)
        return own | {EVICTED} if evicted else own

    def costs_of(self, problem: ProblemData, gang: int, change: Change) -> list[tuple[int, int]]:
        """(position, cost) for one change, leaving out what depends on the others."""
        known = self._known.get(gang)
        if known is None or known[0] is not change:
            data, stage, costs = problem.gangs[gang], charged_to(problem, gang, change), []
            for measure in self._measures[gang]:
                objective = OBJECTIVES[measure]
                if cost := objective.cost(problem, data, change):
                    if (key := (self._twin[gang], stage, measure)) not in self._charged_at:
                        self._charged_at[key] = self.position[objective.step(stage, data)]
                    costs.append((self._charged_at[key], cost))
            known = self._known[gang] = change, costs
        return known[1]

    def costs(self, solution: Solution) -> Costs:
        costs, problem = [0] * len(self.steps), solution.problem
        for gang, change in solution.decisions.items():
            for position, cost in self.costs_of(problem, gang, change):
                costs[position] += cost
        for objective in map(OBJECTIVES.__getitem__, self.measures):
            for stage, cost in objective.total(solution) if objective.total else ():
                if cost:
                    costs[self.position[objective.step(stage)]] += cost
        return tuple(costs)

    def in_order(self, costs: Mapping[Step, int]) -> Costs:
        """The verifier's costs."""
        return tuple(costs.get(step, 0) for step in self.steps)

    def least(self, problem: ProblemData, gangs: Iterable[int]) -> dict[int, int]:
        """By position, the least that changes to these gangs can add up to."""
        least: dict[int, int] = defaultdict(int)
        by_moves: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for gang, count in Counter(map(self._twin.__getitem__, gangs)).items():
            data = problem.gangs[gang]
            for measure in self._measures[gang]:
                objective = OBJECTIVES[measure]
                if cost := objective.least_of(problem, data):
                    for step in {objective.step(stage, data) for stage in self.charged(data, measure)}:
                        if data.spec:
                            least[self.position[step]] += cost * count
                        else:
                            by_moves[self.position[step]].append((cost, data.milli or 1000))
        for position, moves in by_moves.items():  # the best for their size, as far as the budget goes
            budget = problem.move_budget
            for cost, milli in sorted(moves, key=lambda move: move[0] / move[1]):
                least[position] += cost * (budget > 0)
                budget -= milli
        return least

    def lower_bounds(self, costs: Costs, bounds: Iterable[Bound]) -> Costs:
        """For each step, the best bound that holds for plans as good as this on the earlier ones."""
        lower_bounds = [-UNBOUNDED] * len(self.steps)
        for position, least, given in bounds:
            if least > lower_bounds[position] and all(map(operator.le, costs, given)):
                lower_bounds[position] = least
        if self.steps and self.steps[-1].measure == Measure.POSTPONED:
            lower_bounds[-1] = costs[-1]  # no search goes on for the last tie alone, and no plan claims it
        return tuple(lower_bounds)

    def known_of_the_optimum(self, costs: Costs, bounds: Iterable[Bound]) -> Costs:
        """The most that an optimal plan costs at each step, as far as a plan with these costs shows.

        It is as good on the proven steps and the first open one. After that it may pay anything for its gain.
        """
        known = costs[: self.first_gap(costs, bounds) + 1]
        return (*known, *[UNBOUNDED] * (len(costs) - len(known)))

    def first_gap(self, costs: Costs, bounds: Iterable[Bound]) -> int:
        """The position of the first step that is not proven, or their number if all are."""
        return first_open(costs, self.lower_bounds(costs, bounds))
