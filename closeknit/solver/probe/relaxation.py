"""A small CP-SAT model of a planner's own, which is nearly a linear program and is solved as one."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ortools.sat.python import cp_model
from ortools.sat.python.cp_model import IntVar

from closeknit.solver.cpsat.builder import Amount, CpModelBuilder
from closeknit.solver.cpsat.solving import solver_for
from closeknit.solver.solution.budget import Budget

__all__ = ["Amount", "Relaxation", "Values"]

Values = Callable[[IntVar], int]


class RelaxedSolution(NamedTuple):
    value: Values | None
    """None if no solution was found."""
    bound: float
    """On the least cost. It is infinite if there is no solution."""
    is_optimal: bool = False


class Relaxation(CpModelBuilder):
    def __init__(self, effort: int, seed: int) -> None:
        super().__init__()
        self._effort, self._seed = effort, seed

    def solve(self, unset: Sequence[IntVar] = ()) -> RelaxedSolution:
        """The flags in `unset` are 0, in this solve only."""
        cp = self.cp.clone() if unset else self.cp
        if unset:
            cp.add_bool_and([~cp.get_bool_var_from_proto_index(flag.index) for flag in unset])
        solver = solver_for(Budget(effort=self._effort), self._effort / 1000, self._seed, 1)
        solver.parameters.linearization_level = 2
        solver.parameters.cp_model_probing_level = solver.parameters.symmetry_level = 0
        status = solver.solve(cp)
        if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
            return RelaxedSolution(None, math.inf if status == cp_model.INFEASIBLE else -math.inf)
        bound = math.ceil(solver.best_objective_bound - 1e-6)
        return RelaxedSolution(solver.value, bound, status == cp_model.OPTIMAL)
