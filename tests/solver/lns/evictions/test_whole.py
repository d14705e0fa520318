"""The eviction model of a whole round, against the brute force."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import closeknit
from closeknit.check import Verifier
from closeknit.planning.generated import generate
from closeknit.solver.build.builder import ProblemBuilder
from closeknit.solver.cpsat.linear import Limit, LinearSolver
from closeknit.solver.lns.evictions.whole import can_prove, solve_all_stages
from closeknit.solver.milp.eviction.bins import Bins
from closeknit.solver.milp.eviction.formulation import formulate
from closeknit.solver.milp.eviction.model import Scope
from closeknit.solver.problem.cluster import ClusterData
from closeknit.solver.solution.budget import Budget
from closeknit.solver.solution.incumbent import Incumbent
from closeknit.solver.solution.objective import LexicographicObjective
from tests.reference.brute_force import best_plan
from tests.reference.tiny_rounds import tiny_rounds
from tests.solver.lns.evictions.shared_rounds import shared_round
from tests.solver.rounds import bugs, with_options

pytestmark = pytest.mark.proof


def with_no_plan(round):
    problem = ProblemBuilder(Verifier(round).standing, ClusterData(round)).problem
    best = Incumbent(problem, LexicographicObjective(problem), Budget(effort=60_000), lambda found: None)
    best.offer(best.empty)
    return best


@given(st.integers(0, 10**6))
def test_the_model_alone_finds_the_optimum_and_proves_it(seed):
    round = shared_round(seed)
    best = with_no_plan(round)
    solve_all_stages(best, Bins(best.empty), 60, seed=0)
    optimum = best.goal.in_order(best_plan(round)[0])[: best.goal.provable]
    assert best.costs[: len(optimum)] == optimum == best.lower_bounds()[: len(optimum)]


@given(tiny_rounds(live=True) | tiny_rounds({"reclaim", "moves", "elastic"}, live=True))
def test_the_model_admits_the_best_plan_of_any_round(round):
    """At no more than its cost at each step. So no bound of the model can pass it."""
    best = with_no_plan(round)
    bins, goal = Bins(best.empty), best.goal
    if not goal.gangs or not can_prove(best, bins, 60):
        return
    model = formulate(best.empty, goal, bins, Scope(list(goal.gangs), proves=True, packs=True))
    solver = LinearSolver(model.program, best.budget, seed=0)
    for position, cost in enumerate(goal.in_order(best_plan(round)[0])[: goal.provable]):
        solver.hold(model.costs[position], cost)
    assert solver.minimise([], {}, Limit()).values is not None


def test_a_shared_cluster_of_a_thousand_gpus_is_proven():
    """The bound on its GPUs is then what it starts."""
    plan = closeknit.solve(with_options(generate("tenants", "1k", 1), effort=10_000))
    assert (plan.status, plan.score.gpus, plan.bounds.gpus, bugs(plan)) == ("optimal", 168, 168, [])
