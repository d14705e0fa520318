"""Improve one stage at a time: take some of its gangs out, and let greedy put them back with a little noise.

Where evictions tie gangs together, a CP-SAT neighbourhood grows too large. This stays cheap.
"""

import random
from collections import defaultdict

from closeknit.models.steps import Stage
from closeknit.solver.greedy.filler import Filler
from closeknit.solver.incumbent import Incumbent
from closeknit.solver.ledger import Ledger
from closeknit.solver.shapes import Draft
from closeknit.solver.state.losses import stage_of


class Restarts:
    def __init__(self, best: Incumbent, seed: int) -> None:
        self._best, self._rng = best, random.Random(seed)
        self._ledger = Ledger(best.index)
        self._filler, self._noisy = Filler(self._ledger), Filler(self._ledger, rng=self._rng)
        self._gangs: dict[Stage, list[int]] = defaultdict(list)
        for gang in best.goal.gangs:
            self._gangs[best.index.gangs[gang].stage].append(gang)
        self._end = {step.stage: position + 1 for position, step in enumerate(best.goal.steps)}

    def run(self, seconds: float) -> None:
        """A better early stage upsets the later ones, so the stages are taken in order."""
        best, budget = self._best, self._best.budget
        end = budget.now() + min(seconds, budget.left)
        stages = [stage for stage in best.goal.stages if self._end.get(stage, 0) > best.gap()]
        for position, stage in enumerate(stages):
            if budget.now() < end and not best.proven:
                self._improve(stage, budget.now() + (end - budget.now()) / min(4, len(stages) - position))

    def _improve(self, stage: Stage, until: float) -> None:
        best, ledger, rng, gangs, end = (
            self._best,
            self._ledger,
            self._rng,
            self._gangs[stage],
            self._end[stage],
        )
        later = {gang: one for gang, one in best.draft.items() if stage_of(best.index, gang, one) > stage}
        ledger.remove(ledger.draft)
        if ledger.apply({gang: one for gang, one in best.draft.items() if gang not in later}):
            return  # it holds only together with a later stage
        first = costs = best.goal.costs(ledger)[:end]
        while best.budget.now() < until:
            mark, steps, ledger.wasted = ledger.mark(), ledger.steps, 0
            placed = [gang for gang in gangs if gang in ledger.draft]
            taken = rng.sample(placed, min(len(placed), rng.choice([1, 2, 3, 5, 8])))
            if (costly := self._costly(placed)) and rng.random() < 0.8:
                taken[0] = rng.choice(costly)
            lifted = ledger.entangled(taken)
            if all(
                stage_of(best.index, gang, ledger.draft[gang]) == stage
                for gang in lifted & ledger.draft.keys()
            ):
                ledger.remove(lifted)
                waiting = [gang for gang in gangs if gang not in ledger.draft and gang not in lifted]
                self._noisy.fill([*lifted.intersection(gangs), *rng.sample(waiting, min(len(waiting), 4))])
            best.budget.spend(0.5 + (ledger.steps - steps) / 120)
            tried = best.goal.costs(ledger)[:end]
            if tried <= costs and not ledger.audit(ledger.draft if ledger.watchers or ledger.holds else ()):
                costs = tried
            else:
                ledger.undo(mark)
        if costs < first:
            self._finish(stage, later)

    def _costly(self, placed: list[int]) -> list[int]:
        """Those that cost something or have evicted another, once for each such cost."""
        ledger, goal, among = self._ledger, self._best.goal, set(placed)
        return [
            cause
            for gang, change in ledger.draft.items()
            if (cause := ledger.cause_of(gang, change)) in among
            for position, cost in goal.costs_of(ledger.index, gang, change)
            if cost > 0 and position < goal.provable
        ]

    def _finish(self, stage: Stage, later: Draft) -> None:
        """Of the later stages, keep what still holds, and place the rest again."""
        best, ledger, steps = self._best, self._ledger, self._ledger.steps
        by_cause: dict[int, Draft] = defaultdict(dict)
        for gang, change in later.items():
            by_cause[ledger.cause_of(gang, change)][gang] = change
        for other in best.goal.stages:
            for gang in self._gangs[other] if other > stage else ():
                ledger.apply(by_cause[gang])
            if other >= stage:
                self._filler.fill(self._gangs[other])
        best.budget.spend((ledger.steps - steps) / 120)
        best.offer(ledger)
