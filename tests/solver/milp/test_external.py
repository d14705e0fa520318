"""The arc-flow model in other solvers."""

from closeknit.planning.generated import generate
from closeknit.solver.api import Solver


def test_another_solver_runs_the_arc_flow_model():
    plan = Solver(generate("planted", "1k", 1)).solve(30, milp_solver="cbc")
    assert (plan.status, plan.unplaced, plan.warnings) == ("optimal", (), ())
