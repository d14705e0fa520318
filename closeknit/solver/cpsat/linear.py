"""Solve an integer program by CP-SAT, whose arithmetic is exact, under one objective after another."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from ortools.sat.python import cp_model

from closeknit.numerics.integer_program import IntegerProgram, Terms, merged
from closeknit.solver.cpsat.solving import WORK_PER_SECOND, solver_for
from closeknit.solver.solution.budget import Budget

_NO_LIMIT = 1 << 60


class Limit(NamedTuple):
    until: float = math.inf
    """By the budget's clock."""
    work: float = math.inf
    """Of each solve, in counted seconds, so that a busy machine makes it no shallower."""


class Answer(NamedTuple):
    values: list[int] | None
    least: float
    """No solution costs less. It is infinite if there is none."""


class LinearSolver:
    def __init__(self, program: IntegerProgram, budget: Budget, seed: int) -> None:
        self._budget, self._seed, self._model = budget, seed, cp_model.CpModel()
        self._proto, self._width = self._model.proto, len(program.limits)
        for limit in program.limits:
            self._proto.variables.add().domain.extend((0, limit))
        rows = zip(program.starts, program.starts[1:], program.lower, program.upper, strict=False)
        for start, end, lower, upper in rows:
            self._row(program.columns[start:end], program.values[start:end], max(lower, -_NO_LIMIT), upper)
        budget.spend(len(program.columns) / 250)

    def _row(self, columns: list[int], values: list[int], lower: float, upper: float) -> None:
        row = self._proto.constraints.add().linear
        row.vars.extend(columns)
        row.coeffs.extend(values)
        row.domain.extend((int(lower), int(upper)))

    def hold(self, terms: Terms, at_most: int) -> None:
        sums = merged(terms)
        unit = math.gcd(*sums.values()) or 1
        self._row(list(sums), [value // unit for value in sums.values()], -_NO_LIMIT, at_most // unit)

    def minimise(self, terms: Terms, hint: Mapping[int, int], limit: Limit, fixed: bool = False) -> Answer:
        """With `fixed`, the columns of the hint keep their values."""
        sums = merged(terms)
        unit = math.gcd(*sums.values()) or 1
        self._model.clear_objective()  # type: ignore[no-untyped-call]
        self._model.clear_hints()  # type: ignore[no-untyped-call]
        if sums:
            self._proto.objective.vars.extend(list(sums))
            self._proto.objective.coeffs.extend([value // unit for value in sums.values()])
        self._proto.solution_hint.vars.extend(list(hint))
        self._proto.solution_hint.values.extend(list(hint.values()))
        seconds = min(limit.until - self._budget.now(), self._budget.left)
        solver = solver_for(self._budget, seconds, self._seed, workers=1)
        work = min(solver.parameters.max_deterministic_time, limit.work * WORK_PER_SECOND)
        solver.parameters.max_deterministic_time = work
        solver.parameters.fix_variables_to_their_hinted_value = fixed
        solver.parameters.linearization_level = 2
        solver.parameters.cp_model_probing_level = 0
        solver.parameters.symmetry_level = 0
        solver.parameters.cut_level = 0
        solver.parameters.max_presolve_iterations = 1
        status = solver.solve(self._model)
        self._budget.spend(1 + self._width / 100 + 1000 * solver.deterministic_time / WORK_PER_SECOND)
        if status == cp_model.MODEL_INVALID:
            raise RuntimeError(f"CP-SAT refused its model: {self._model.validate()[:200]}")
        if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
            return Answer(None, math.inf if status == cp_model.INFEASIBLE else -math.inf)
        response = solver.response_proto
        return Answer(list(response.solution), response.inner_objective_lower_bound * unit if sums else 0)
