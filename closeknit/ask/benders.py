"""A search in which a small model proposes, and the solver decides.

The model counts GPUs and leaves out most rules, so no valid answer costs less than its optimum. The solver
then tries the proposal under every rule. One that fails is cut from the model, which proposes again.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from ortools.sat.python import cp_model
from ortools.sat.python.cp_model import CpSolver, IntVar

from closeknit.ask.answers import Progress
from closeknit.solver.cpsat.builder import Amount, CpModelBuilder
from closeknit.solver.cpsat.solving import solver_for
from closeknit.solver.solution.budget import Budget

TRIES = 40
"""Proposals, after which the gap is stated."""

Found = TypeVar("Found")


@dataclass(frozen=True)
class SubproblemResult(Generic[Found]):
    """What came of a proposal."""

    found: tuple[int, Found] | None
    """A valid answer and its cost. After a failure, it may be a lesser one."""
    cut: Callable[[], object] | None = None
    """After a failure, it takes the proposal out of the model."""
    proven: bool = True
    """That the cut loses no valid answer."""
    suspects: Sequence[IntVar] = ()
    """Flags that the next proposals had better leave at 0."""


@dataclass
class BendersSearch(Generic[Found]):
    """For the least cost."""

    effort: int
    seed: int
    progress: Progress | None
    bound: float
    """No answer costs less. It is infinite if there is none."""
    best: tuple[int, Found] | None = None
    interrupted: bool = False
    _suspects: list[IntVar] = field(default_factory=list)

    @property
    def proven(self) -> bool:
        return self.bound >= (self.best[0] if self.best else math.inf)

    def offer(self, found: tuple[int, Found] | None) -> None:
        if found and (self.best is None or found[0] < self.best[0]):
            self.best = found

    def run(
        self,
        model: CpModelBuilder,
        cost: Amount,
        tie: tuple[Amount, int],
        attempt: Callable[[CpSolver], SubproblemResult[Found]],
    ) -> None:
        """`tie` is what decides among equal costs, and the most that it can be. Ctrl-C ends it."""
        weight, sound = tie[1] + 1, True
        model.cp.minimize(model.sum([weight * cost, tie[0]]))
        try:
            for done in range(TRIES):
                if self.proven:
                    return
                if self.progress:
                    self.progress(done, TRIES, "proposals")
                if self.best:
                    model.cp.add(model.sum([cost]) <= self.best[0] - 1)
                diving = bool(self._suspects)
                solver, status = self._propose(model)
                if sound and not diving:
                    self._note_bound(solver, status, weight)
                if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
                    if not diving:
                        return
                    self._suspects.clear()
                    continue
                result = attempt(solver)
                self.offer(result.found)
                if result.cut:
                    result.cut()
                    sound &= result.proven
                    self._suspects += result.suspects
                elif status != cp_model.OPTIMAL:  # the model has had its effort
                    return
        except KeyboardInterrupt:
            self.interrupted = True

    def _propose(self, model: CpModelBuilder) -> tuple[CpSolver, cp_model.CpSolverStatus]:
        cp = model.cp
        if self._suspects:
            cp = cp.clone()
            cp.add_bool_and([~cp.get_bool_var_from_proto_index(flag.index) for flag in self._suspects])
        solver = lp_solver(self.effort, self.seed)
        return solver, solver.solve(cp)

    def _note_bound(self, solver: CpSolver, status: cp_model.CpSolverStatus, weight: int) -> None:
        ceiling = self.best[0] if self.best else math.inf  # the model holds only the answers below it
        if status == cp_model.INFEASIBLE:
            self.bound = ceiling
        elif status != cp_model.UNKNOWN:
            self.bound = max(self.bound, min(ceiling, least(solver) // weight))


def lp_solver(effort: int, seed: int) -> CpSolver:
    """These models are nearly linear programs, and are best solved as such."""
    solver = solver_for(Budget(effort=effort), effort / 1000, seed, 1)
    solver.parameters.linearization_level = 2
    solver.parameters.cp_model_probing_level = 0
    solver.parameters.symmetry_level = 0
    return solver


def least(solver: CpSolver) -> int:
    return math.ceil(solver.best_objective_bound - 1e-6)
