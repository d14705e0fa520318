"""Hand an integer program to other solvers through PuLP."""

import math
from collections import defaultdict
from typing import Any

import numpy as np
import pulp

from closeknit.models.errors import InputError, unknown
from closeknit.numerics.arrays import Floats
from closeknit.numerics.highs import LinearProgram

_SHORT_NAMES = {
    "cbc": ["PULP_CBC_CMD", "COIN_CMD"],
    "cplex": ["CPLEX_PY", "CPLEX_CMD"],
    "glpk": ["GLPK_CMD", "PYGLPK"],
    "gurobi": ["GUROBI", "GUROBI_CMD"],
    "scip": ["SCIP_PY", "SCIP_CMD"],
}


def find_solver(name: str) -> str:
    """PuLP's name for an installed solver, from that name in any case or from a short one."""
    names = {full.lower(): [full] for full in pulp.listSolvers()} | _SHORT_NAMES
    if name.lower() not in names:
        raise InputError(unknown("solver", name, [*_SHORT_NAMES, "highs"]), ("--solver",), code="unknownName")
    for full in names[name.lower()]:
        if pulp.getSolver(full, msg=False).available():
            return str(full)
    raise InputError(f"{name} is not installed, or PuLP cannot find it", ("--solver",))


def _problem(program: LinearProgram, costs: Floats) -> tuple[Any, list[Any]]:
    problem = pulp.LpProblem("closeknit", pulp.LpMinimize)
    columns = [problem.add_variable(f"x{at}", lowBound=0, cat=pulp.LpInteger) for at in range(len(costs))]
    problem += pulp.LpAffineExpression(list(zip(columns, costs.tolist(), strict=True)))
    rows = defaultdict(list)
    for column, start, end in zip(columns, program.starts, program.starts[1:], strict=False):
        for row, value in zip(program.rows[start:end], program.values[start:end], strict=True):
            rows[row].append((column, value))
    for row, terms in sorted(rows.items()):
        total, upper = pulp.LpAffineExpression(terms), program.upper[row]
        if math.isfinite(upper):
            problem += total == upper if program.lower[row] == upper else total <= upper, f"r{row}"
    return problem, columns


def solve_with(solver: str, program: LinearProgram, costs: Floats, seconds: float) -> Floats | None:
    """The solver's flow, if it has one. Its status is not asked: PuLP reports some timeouts as optimal."""
    problem, columns = _problem(program, costs)
    problem.solve(pulp.getSolver(solver, msg=False, timeLimit=seconds))
    values = np.array([column.varValue or 0 for column in columns], float)
    return np.round(values) if values.any() else None
