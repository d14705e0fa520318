"""Improve one stage at a time: take some of its gangs out, and let greedy put them back with a little noise.

Where evictions tie gangs together, a CP-SAT neighbourhood grows too large. This stays cheap.
"""

import random
from collections import defaultdict

from closeknit.models.steps import EVICTED, Stage
from closeknit.solver.construct.insertion import GreedyInsertion
from closeknit.solver.problem.specs import Decisions
from closeknit.solver.solution.incumbent import Incumbent
from closeknit.solver.solution.objective import Costs
from closeknit.solver.solution.solution import Solution
from closeknit.solver.state.losses import stage_of


class RuinAndRecreate:
    def __init__(self, best: Incumbent, seed: int) -> None:
        self._best, self._rng = best, random.Random(seed)
        self._solution = Solution(best.problem)
        self._insertion = GreedyInsertion(self._solution)
        self._noisy = GreedyInsertion(self._solution, rng=self._rng)
        self._gangs: dict[Stage, list[int]] = defaultdict(list)
        for gang in best.goal.gangs:
            self._gangs[best.problem.gangs[gang].stage].append(gang)
        self._end = {step.stage: position + 1 for position, step in enumerate(best.goal.steps)}
        self._of_evicted = [at for at, step in enumerate(best.goal.steps) if step.stage == EVICTED]

    def run(self, seconds: float) -> None:
        """A better early stage upsets the later ones, so the stages are taken in order."""
        best, budget = self._best, self._best.budget
        end = budget.now() + min(seconds, budget.left)
        stages = [stage for stage in best.goal.stages if self._end.get(stage, 0) > best.gap()]
        stages = stages or best.goal.stages  # what is open is common to them all
        for position, stage in enumerate(stages):
            if budget.now() < end and not best.proven:
                self._improve(stage, budget.now() + (end - budget.now()) / min(4, len(stages) - position))

    def _improve(self, stage: Stage, until: float) -> None:
        best, solution, rng, problem = self._best, self._solution, self._rng, self._best.problem
        gangs = self._gangs[stage]
        later = {gang: one for gang, one in best.decisions.items() if stage_of(problem, gang, one) > stage}
        solution.remove(solution.decisions)
        if solution.apply({gang: one for gang, one in best.decisions.items() if gang not in later}):
            return  # it holds only together with a later stage
        first = costs = self._costs(stage)
        while best.budget.now() < until:
            checkpoint, steps, solution.wasted = solution.checkpoint(), solution.steps, 0
            placed = [gang for gang in gangs if gang in solution.decisions]
            taken = rng.sample(placed, min(len(placed), rng.choice([1, 2, 3, 5, 8])))
            if (costly := self._costly(placed)) and rng.random() < 0.8:
                taken[0] = rng.choice(costly)
            lifted = solution.entangled(taken)
            changed = lifted & solution.decisions.keys()
            if all(stage_of(problem, gang, solution.decisions[gang]) == stage for gang in changed):
                solution.remove(lifted)
                waiting = [gang for gang in gangs if gang not in solution.decisions and gang not in lifted]
                self._noisy.fill([*lifted.intersection(gangs), *rng.sample(waiting, min(len(waiting), 4))])
            best.budget.spend(0.5 + (solution.steps - steps) / 120)
            tried = self._costs(stage)
            interact = solution.constrained_gangs or solution.reservations
            if tried <= costs and not solution.audit(solution.decisions if interact else ()):
                costs = tried
            else:
                solution.rollback(checkpoint)
        if costs < first:
            self._finish(stage, later)

    def _costs(self, stage: Stage) -> Costs:
        """Up to a stage, and then of those evicted so far."""
        costs = self._best.goal.costs(self._solution)
        return (*costs[: self._end.get(stage, 0)], *(costs[at] for at in self._of_evicted))

    def _costly(self, placed: list[int]) -> list[int]:
        """Those that cost something or have evicted another, once for each such cost."""
        solution, goal, among = self._solution, self._best.goal, set(placed)
        return [
            cause
            for gang, change in solution.decisions.items()
            if (cause := solution.cause_of(gang, change)) in among
            for position, cost in goal.costs_of(solution.problem, gang, change)
            if cost > 0 and position < goal.provable
        ]

    def _finish(self, stage: Stage, later: Decisions) -> None:
        """Of the later stages, keep what still holds, and place the rest again."""
        best, solution, steps = self._best, self._solution, self._solution.steps
        by_cause: dict[int, Decisions] = defaultdict(dict)
        for gang, change in later.items():
            by_cause[solution.cause_of(gang, change)][gang] = change
        for other in best.goal.stages:
            for gang in self._gangs[other] if other > stage else ():
                solution.apply(by_cause[gang])
            if other >= stage:
                self._insertion.fill(self._gangs[other])
        best.budget.spend((solution.steps - steps) / 120)
        best.offer(solution)
