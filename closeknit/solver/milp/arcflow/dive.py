"""Turn the relaxation into a plan: start what is whole in it, round the rest, and solve again."""

import math
from itertools import islice

import numpy as np

from closeknit.numerics.arrays import Floats
from closeknit.numerics.highs import Highs
from closeknit.solver.construct.best_fit import best_fit
from closeknit.solver.milp.arcflow.assignment import BinAssignment, BinLoad
from closeknit.solver.milp.arcflow.costs import LOSS, MEASURES, UNITS, WORK
from closeknit.solver.milp.arcflow.match import Matcher
from closeknit.solver.milp.arcflow.model import ArcFlowModel
from closeknit.solver.milp.arcflow.paths import ONE, Paths, Pattern, Turn
from closeknit.solver.milp.arcflow.single_piece import assign_single_piece
from closeknit.solver.problem.specs import GangSpec
from closeknit.solver.solution.incumbent import Incumbent
from closeknit.solver.solution.solution import Solution

_TRIES = 3
_SOME = 1e-3
"""Less flow than this is noise."""

Estimate = tuple[float, ...]
"""The best costs still within reach, rounded up on the objectives that count in whole numbers."""


class Dive:
    def __init__(
        self, model: ArcFlowModel, solution: Solution, best: Incumbent, gangs: list[int], seed: int
    ) -> None:
        self._model, self._solution, self._goal, self._budget = model, solution, best.goal, best.budget
        self._rng = np.random.default_rng(seed)
        self._assignment = BinAssignment(model, solution, gangs)
        self._matcher = Matcher(self._assignment, self._rng)
        self._highs = Highs.of(model.program, model.costs @ model.weights, seed)
        self._rows = np.array([*model.states, *model.spec_row.values(), *model.queues.rows, model.work_row])
        self._given_up: set[GangSpec] = set()
        self._spent: list[Floats] = [np.zeros(len(MEASURES))]
        """The costs of the first so many gangs started."""
        self._most_work = math.inf

    def run(self, whole: Floats | None = None) -> None:
        """Start gangs until the flow asks for no more. `whole` is an integer flow to follow."""
        estimate, paths = self._solve()
        if whole is not None:
            paths = Paths(self._model, whole)
        elif paths and any(pattern.turn == Turn.HUGE for pattern in paths.patterns):
            estimate, paths = self._settle_huge(paths)
        while paths and self._budget.left:
            turn = min((pattern.turn for pattern in paths.patterns if pattern.times > _SOME), default=None)
            if turn is None:
                return
            patterns = [pattern for pattern in paths.patterns if pattern.turn == turn]
            checkpoint = self._assignment.checkpoint()
            unmatched = None
            for pattern in patterns if turn == Turn.HUGE else ():
                self._highs.confine(pattern.entry.column, 0)
            if turn in (Turn.SPLIT, Turn.HUGE):
                unmatched = self._follow(patterns, paths)
            else:
                assign_single_piece(self._assignment, paths, upper=turn == Turn.UPPER)
            if unmatched is None and self._assignment.checkpoint() > checkpoint:
                estimate, paths = self._solve()
            else:
                patterns.sort(key=lambda pattern: -min(1, pattern.times) * self._rng.uniform(0.7, 1))
                estimate, paths = self._round(estimate, paths, [unmatched] if unmatched else patterns)

    def _settle_huge(self, paths: Paths) -> tuple[Estimate, Paths | None]:
        """The largest gangs are placed late, so decide now how many of them to keep room for."""
        for pattern in (pattern for pattern in paths.patterns if pattern.turn == Turn.HUGE):
            estimates = {}
            for count in {math.floor(pattern.times + _SOME), math.ceil(pattern.times - _SOME)}:
                self._most_work = math.inf
                self._highs.confine(pattern.entry.column, count, count)
                estimates[count] = self._solve()[0]
            count = min(estimates, key=estimates.__getitem__)
            self._highs.confine(pattern.entry.column, count, count)
        self._most_work = math.inf
        return self._solve()

    def _follow(self, patterns: list[Pattern], paths: Paths) -> Pattern | None:
        """Start gangs of several pieces just as the flow has them, until one finds no such bins."""
        for pattern in sorted(patterns, key=lambda one: -one.entry.mode.milli * self._rng.uniform(0.7, 1)):
            while pattern.times >= ONE and self._budget.left:
                self._budget.spend(0.3)
                loads = self._matcher.as_offered(pattern, paths) if pattern.entry.route.charged else None
                if not loads or not self._book(pattern, loads, paths):
                    return pattern
                pattern.times -= 1
        return None

    def _book(self, pattern: Pattern, loads: list[BinLoad], paths: Paths) -> bool:
        assignment, upper = self._assignment, pattern.entry.route.upper
        before = [assignment.state(upper, load.bin) for load in loads]
        if not assignment.start(pattern.entry, loads):
            return False
        for load, state in zip(loads, before, strict=True):
            paths.take(state, assignment.item(pattern.entry, load), assignment.state(upper, load.bin))
        return True

    def _start(self, pattern: Pattern, paths: Paths, noise: float = 1) -> bool:
        """Start one gang of a cut at the best price, or failing that wherever it fits."""
        entry = pattern.entry
        self._budget.spend(1)
        loads = self._matcher.by_price(pattern, paths, noise) if entry.route.charged else None
        if loads and self._book(pattern, loads, paths):
            return True
        waiting = self._assignment.waiting[entry.spec]
        allowed = self._solution.open_to(waiting[-1]) if waiting else None
        found = islice(best_fit(self._solution, entry.spec, entry.mode, allowed), _TRIES)
        return any(self._assignment.commit(entry.spec, pods) for pods in found)

    def _round(
        self, estimate: Estimate, paths: Paths, patterns: list[Pattern]
    ) -> tuple[Estimate, Paths | None]:
        """Try a few steps, and keep the first that costs the estimate nothing, or else the cheapest.

        A step starts one gang. The last that is tried starts none, and gives up a spec.
        """
        assignment, most_work = self._assignment, self._most_work
        checkpoint, prices = assignment.checkpoint(), assignment.prices
        tried = []
        for attempt in range(_TRIES + 1):
            pattern = patterns[attempt % _TRIES % len(patterns)]
            spec, started = pattern.entry.spec, attempt < _TRIES
            if not started:
                self._given_up.add(spec)
            elif not self._start(pattern, paths, noise=1 + 10 * attempt):
                self._highs.confine(pattern.entry.column, 0, 0)
                return self._solve()
            after, rest = self._solve()
            if after[:LOSS] <= estimate[:LOSS] or not self._budget.left:
                return after, rest
            pods = next((change.pods for change in assignment.since(checkpoint).values()), None)
            tried.append((after, attempt, spec, pods))
            assignment.rollback(checkpoint)
            del self._spent[checkpoint + 1 :]
            self._given_up.discard(spec)
            assignment.prices, self._most_work = prices, most_work
        _, _, spec, pods = min(tried)
        if pods is None or not assignment.commit(spec, pods):
            self._given_up.add(spec)
        return self._solve()

    def _spent_so_far(self) -> Floats:
        goal, new, spent = self._goal, self._assignment.since(len(self._spent) - 1), self._spent[-1].copy()
        for gang, change in new.items():
            for position, cost in goal.costs_of(self._solution.problem, gang, change):
                if goal.steps[position].measure in MEASURES:
                    spent[MEASURES.index(goal.steps[position].measure)] += cost
        self._spent += [spent] * len(new)
        return spent

    def _solve(self) -> tuple[Estimate, Paths | None]:
        model, assignment, spent = self._model, self._assignment, self._spent_so_far()
        waiting = [0 if spec in self._given_up else len(assignment.waiting[spec]) for spec in model.spec_row]
        supply = model.supply(self._solution, assignment.node_state)
        limits = [*supply, *waiting, *model.queues.limits(self._solution)]
        for again in (False, True):
            self._budget.spend(0.5 + len(model.costs) / 3000)
            self._highs.limit(self._rows, np.array([*limits, max(0, self._most_work + spent[WORK]) / 1000]))
            result = self._highs.relax()
            if result is None:
                return (math.inf,), None
            total = spent + result.values @ model.costs[:, : len(spent)]
            # A fraction of a gang is no work, so do not let the relaxation pay hops for one.
            self._most_work = math.floor(-total[WORK] / model.work_unit + 1e-4) * model.work_unit
            if again or -total[WORK] - self._most_work < 1:
                break
        assert result is not None
        assignment.prices = np.append(result.prices, 0)
        rounded = np.ceil(total[:LOSS] / UNITS[:LOSS] - _SOME).tolist()
        return (*rounded, float(total @ model.weights[: len(total)])), Paths(model, result.values)
