"""Improve a plan by solving neighbourhoods of it again, one on each core."""

import math
import random
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from functools import cache

from ortools.sat.python import cp_model

from closeknit.solver.construct.best_fit import complete
from closeknit.solver.cpsat.formulation import formulate, seek_improvement
from closeknit.solver.cpsat.model import RoundModel
from closeknit.solver.cpsat.reading import read
from closeknit.solver.cpsat.solving import charge, hint, solve, solver_for
from closeknit.solver.lns.neighbourhoods import Neighbourhood, Neighbourhoods
from closeknit.solver.problem.modes import modes
from closeknit.solver.problem.specs import Change, Decisions, GangSpec, Pods
from closeknit.solver.solution.incumbent import Incumbent
from closeknit.solver.solution.solution import Solution

_SECONDS = 0.08
_TRIES = 3
"""Neighbourhoods for each gang that is changed, once only fit is left to improve."""


@dataclass
class _Subproblem:
    neighbourhood: Neighbourhood
    model: RoundModel
    solver: cp_model.CpSolver
    before: Decisions

    @property
    def gangs(self) -> set[int]:
        return {*self.neighbourhood.asking, *self.neighbourhood.victims}


def _core(spec: GangSpec) -> GangSpec:
    """Pods without GPUs would make every node a group of its own. They follow their gang afterwards."""
    core = len(spec.networked)
    rest = spec.pod_sets[core:]
    if not spec.plain or spec.inter_gang or any(one.count < one.most or one.tallies for one in rest):
        return spec
    return replace(
        spec,
        pod_sets=spec.pod_sets[:core],
        base=spec.base - sum(pod_set.count for pod_set in rest),
        same_domains=tuple(one._replace(pod_sets=spec.networked) for one in spec.same_domains),
        slices=tuple(one for one in spec.slices if one.pod_set < core),
        node_preferences=tuple(one for one in spec.node_preferences if one.pod_sets <= spec.networked),
    )


class LargeNeighbourhoodSearch:
    def __init__(self, best: Incumbent, seed: int, workers: int) -> None:
        self._best, self._budget = best, best.budget
        self._workers = 1 if best.budget.counted else workers
        self._rng = random.Random(seed)
        self._solution = Solution(best.problem)
        self._neighbourhoods = Neighbourhoods(self._solution, best, self._rng)
        self._core: Callable[[GangSpec], GangSpec] = cache(_core)

    def run(self, seconds: float) -> bool:
        """Go on for so long, or until the first open step is settled. Says whether the plan improved."""
        best, solution, budget = self._best, self._solution, self._budget
        end, gap, costs = budget.now() + seconds, best.gap(), best.costs
        if solution.decisions != best.decisions:
            solution.remove(solution.decisions)
            solution.apply(best.decisions)
        tries = _TRIES * len(best.decisions) if best.proven else math.inf
        running: dict[Future[cp_model.CpSolverStatus], _Subproblem] = {}
        with ThreadPoolExecutor(self._workers) as pool:
            while True:
                left = min(budget.left, end - budget.now())
                wanted = tries > 0 and left > 0.005 and best.gap() == gap and len(running) < self._workers
                if wanted and (subproblem := self._prepare(gap, min(left, _SECONDS))):
                    running[pool.submit(solve, subproblem.solver, subproblem.model)] = subproblem
                    tries -= 1
                    continue
                if not running:
                    return best.costs < costs
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    self._conclude(running.pop(future), future.result())

    def _prepare(self, gap: int, seconds: float) -> _Subproblem | None:
        solution, goal, problem = self._solution, self._best.goal, self._best.problem
        chosen = self._neighbourhoods.pick(gap)
        if chosen is None:
            return None
        checkpoint, with_them = solution.checkpoint(), goal.costs(solution)
        lifted = (*chosen.asking, *chosen.victims)
        before = {gang: solution.decisions[gang] for gang in lifted if gang in solution.decisions}
        solution.remove(before)
        now = [whole - rest for whole, rest in zip(with_them, goal.costs(solution), strict=True)]
        pending = {gang: self._core(problem.spec_of(gang)) for gang in chosen.asking}
        model = formulate(solution, pending, chosen.victims, chosen.nodes)
        seek_improvement(model, goal, now, gap)
        hint(model, before)
        solution.rollback(checkpoint)
        seed = self._rng.getrandbits(31)
        solver = solver_for(self._budget, min(seconds, self._budget.left), seed, workers=1)
        solver.parameters.cp_model_probing_level = 0
        solver.parameters.symmetry_level = 0
        solver.parameters.max_presolve_iterations = 1
        return _Subproblem(chosen, model, solver, before)

    def _conclude(self, subproblem: _Subproblem, status: cp_model.CpSolverStatus) -> None:
        solution, gangs = self._solution, subproblem.gangs
        charge(self._budget, subproblem.model, subproblem.solver)
        solved = status in (cp_model.OPTIMAL, cp_model.FEASIBLE)
        finished = status in (cp_model.OPTIMAL, cp_model.INFEASIBLE)
        self._neighbourhoods.adapt(subproblem.neighbourhood.kind, finished)
        after = read(subproblem.model, subproblem.solver) if solved else None
        if after is None or any(solution.decisions.get(one) != subproblem.before.get(one) for one in gangs):
            return
        if not solution.entangled(subproblem.before) <= gangs:
            return  # another core has built on these gangs since
        checkpoint = solution.checkpoint()
        solution.remove(subproblem.before)
        refusal = solution.apply(self._completed(after))
        has_holder = any(reservation.gang in gangs for reservation in solution.reservations)
        if not refusal and (solution.constrained_gangs or has_holder):
            refusal = solution.audit(solution.decisions)
        if not refusal:
            best = self._best.costs
            if self._best.offer(solution) <= best:
                return
        solution.rollback(checkpoint)

    def _completed(self, cores: Decisions) -> Decisions:
        """Add the pods that the model left out."""
        solution, problem, checkpoint = self._solution, self._best.problem, self._solution.checkpoint()
        specs = {gang: problem.spec_of(gang) for gang, change in cores.items() if not change.stopped}
        short = [gang for gang, spec in specs.items() if len(self._core(spec).pod_sets) < len(spec.pod_sets)]
        for gang, change in cores.items() if short else ():
            if change.stopped:
                solution.stop(gang, change.stopped, change.cause)
        held = {gang: change for gang, change in cores.items() if change.pods} if short else {}
        for gang, change in held.items():
            solution.occupy(solution.spec(gang, change), change.pods)
        try:
            for gang in short:
                spec, pods = specs[gang], cores[gang].pods
                solution.release(spec, pods)
                held[gang] = cores[gang]._replace(pods=self._with_the_rest(spec, cores[gang]))
                solution.occupy(spec, held[gang].pods)
            return cores | held
        finally:
            for gang, change in held.items():
                solution.release(solution.spec(gang, change), change.pods)
            solution.rollback(checkpoint)

    def _with_the_rest(self, spec: GangSpec, core: Change) -> Pods:
        tree, pods = self._solution.tree, core.pods
        for mode in modes(tree, spec, tuple(map(max, spec.counts_of(pods), spec.least))):
            if tree.spanned(core.nodes, mode.within) == 1:
                rest, home = range(mode.networked, len(mode.demands)), (mode.within, pods[0][1])
                if found := complete(self._solution, spec, mode, pods, rest, home):
                    return found
        return pods
