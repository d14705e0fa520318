"""The arc-flow model in other solvers."""

import highspy
import pytest

from closeknit.planning.generated import generate
from closeknit.solver.api import Solver
from tests.solver.rounds import greedy_misses


@pytest.mark.parametrize("suffix", [".mps", ".lp"])
def test_an_exported_model_has_the_same_optimum(tmp_path, suffix):
    Solver(greedy_misses()).export_model(tmp_path / f"model{suffix}")
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.readModel(str(tmp_path / f"model{suffix}"))
    highs.run()
    assert highs.getObjectiveValue() == pytest.approx(-50 * 120)


def test_another_solver_runs_the_arc_flow_model():
    plan = Solver(generate("planted", "1k", 1)).solve(30, milp_solver="cbc")
    assert (plan.status, plan.unplaced, plan.warnings) == ("optimal", (), ())
