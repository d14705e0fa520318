"""Improve a plan by solving neighbourhoods of it again, one on each core."""

import math
import random
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from functools import cache

from ortools.sat.python import cp_model

from closeknit.solver.cpsat.formulation import formulate
from closeknit.solver.cpsat.improvement import seek_improvement
from closeknit.solver.cpsat.model import RoundModel
from closeknit.solver.cpsat.neighbourhoods import Neighbourhood, Neighbourhoods
from closeknit.solver.cpsat.solution import charge, hint, read, solve, solver_for
from closeknit.solver.greedy.best_fit import complete
from closeknit.solver.greedy.place import counts_of
from closeknit.solver.incumbent import Incumbent
from closeknit.solver.ledger import Ledger
from closeknit.solver.shapes import Draft, Shape
from closeknit.solver.ways import ways

_SECONDS = 0.08
_TRIES = 3
"""Neighbourhoods for each gang that is changed, once only fit is left to improve."""


@dataclass
class _Attempt:
    neighbourhood: Neighbourhood
    model: RoundModel
    solver: cp_model.CpSolver
    before: Draft

    @property
    def gangs(self) -> set[int]:
        return {*self.neighbourhood.asking, *self.neighbourhood.victims}


def _core(shape: Shape) -> Shape:
    """Pods without GPUs would make every node a site of its own. They follow their gang afterwards."""
    walked = len(shape.walked)
    if (
        not shape.plain
        or shape.watches
        or any(part.count < part.most or part.marks for part in shape.parts[walked:])
    ):
        return shape
    return replace(
        shape,
        parts=shape.parts[:walked],
        base=shape.base - sum(part.count for part in shape.parts[walked:]),
        ties=tuple(tie._replace(parts=shape.walked) for tie in shape.ties),
        runs=tuple(run for run in shape.runs if run.part < walked),
        avoids=tuple(avoid for avoid in shape.avoids if avoid.parts <= shape.walked),
    )


class Refiner:
    def __init__(self, best: Incumbent, seed: int, workers: int) -> None:
        self._best, self._budget = best, best.budget
        self._workers = 1 if best.budget.counted else workers
        self._rng = random.Random(seed)
        self._ledger = Ledger(best.index)
        self._neighbourhoods = Neighbourhoods(self._ledger, best, self._rng)
        self._core: Callable[[Shape], Shape] = cache(_core)

    def run(self, seconds: float) -> bool:
        """Go on for so long, or until the first open step is settled. Says whether the plan improved."""
        best, ledger, budget = self._best, self._ledger, self._budget
        end, gap, costs = budget.now() + seconds, best.gap(), best.costs
        if ledger.draft != best.draft:
            ledger.remove(ledger.draft)
            ledger.apply(best.draft)
        tries = _TRIES * len(best.draft) if best.proven else math.inf
        running: dict[Future[cp_model.CpSolverStatus], _Attempt] = {}
        with ThreadPoolExecutor(self._workers) as pool:
            while True:
                left = min(budget.left, end - budget.now())
                wanted = tries > 0 and left > 0.005 and best.gap() == gap and len(running) < self._workers
                if wanted and (attempt := self._prepare(gap, min(left, _SECONDS))):
                    running[pool.submit(solve, attempt.solver, attempt.model)] = attempt
                    tries -= 1
                    continue
                if not running:
                    return best.costs < costs
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    self._conclude(running.pop(future), future.result())

    def _prepare(self, gap: int, seconds: float) -> _Attempt | None:
        ledger, goal, index = self._ledger, self._best.goal, self._best.index
        chosen = self._neighbourhoods.pick(gap)
        if chosen is None:
            return None
        mark, with_them = ledger.mark(), goal.costs(ledger)
        before = {
            gang: ledger.draft[gang] for gang in (*chosen.asking, *chosen.victims) if gang in ledger.draft
        }
        ledger.remove(before)
        now = [whole - rest for whole, rest in zip(with_them, goal.costs(ledger), strict=True)]
        asks = {gang: self._core(index.asks(gang)) for gang in chosen.asking}
        model = formulate(ledger, asks, chosen.victims, chosen.nodes)
        seek_improvement(model, goal, now, gap)
        hint(model, before)
        ledger.undo(mark)
        solver = solver_for(
            self._budget, min(seconds, self._budget.left), self._rng.getrandbits(31), workers=1
        )
        solver.parameters.cp_model_probing_level = 0
        solver.parameters.symmetry_level = 0
        solver.parameters.max_presolve_iterations = 1
        return _Attempt(chosen, model, solver, before)

    def _conclude(self, attempt: _Attempt, status: cp_model.CpSolverStatus) -> None:
        ledger, gangs = self._ledger, attempt.gangs
        charge(self._budget, attempt.model, attempt.solver)
        self._neighbourhoods.adapt(
            attempt.neighbourhood.sort, status in (cp_model.OPTIMAL, cp_model.INFEASIBLE)
        )
        after = (
            read(attempt.model, attempt.solver) if status in (cp_model.OPTIMAL, cp_model.FEASIBLE) else None
        )
        if after is None or any(ledger.draft.get(gang) != attempt.before.get(gang) for gang in gangs):
            return
        if not ledger.entangled(attempt.before) <= gangs:
            return  # another core has built on these gangs since
        mark = ledger.mark()
        ledger.remove(attempt.before)
        whole = self._completed(after)
        holders = {held.gang for held in ledger.holds}
        valid = whole is not None and not ledger.apply(whole)
        if valid and not ((ledger.watchers or holders & gangs) and ledger.audit(ledger.draft)):
            best = self._best.costs
            if self._best.offer(ledger) <= best:
                return
        ledger.undo(mark)

    def _completed(self, cores: Draft) -> Draft | None:
        """Add the pods that the model left out."""
        ledger, index, mark = self._ledger, self._best.index, self._ledger.mark()
        short = [
            gang
            for gang, change in cores.items()
            if not change.stopped and len(self._core(index.asks(gang)).parts) < len(index.asks(gang).parts)
        ]
        for gang, change in cores.items() if short else ():
            if change.stopped:
                ledger.stop(gang, change.stopped, change.cause)
        held = {gang: change for gang, change in cores.items() if change.pods} if short else {}
        for gang, change in held.items():
            ledger.hold(ledger.shape(gang, change), change.pods)
        try:
            for gang in short:
                shape, pods = index.asks(gang), cores[gang].pods
                counts = tuple(map(max, counts_of(shape, pods), shape.least))
                nodes = {node for _, node, _ in pods}
                ledger.release(shape, pods)
                fitting = (
                    way
                    for way in ways(ledger.tree, shape, counts)
                    if ledger.tree.spanned(nodes, way.within) == 1
                )
                tries = (
                    complete(ledger, shape, w, pods, range(w.walked, len(w.lots)), (w.within, pods[0][1]))
                    for w in fitting
                )
                held[gang] = cores[gang]._replace(pods=next(filter(None, tries), pods))
                ledger.hold(shape, held[gang].pods)
            return cores | held
        finally:
            for gang, change in held.items():
                ledger.release(ledger.shape(gang, change), change.pods)
            ledger.undo(mark)
