from pathlib import Path

import pytest
from hypothesis import given

import closeknit
from closeknit.check import Verifier
from closeknit.models.steps import LAST, Measure
from closeknit.models.units import thousandths
from closeknit.solver.bounds.knapsack import KnapsackBounds
from closeknit.solver.bounds.single_gang import quick_bounds
from closeknit.solver.build.builder import ProblemBuilder
from closeknit.solver.milp.arcflow.bounds import DualBound
from closeknit.solver.milp.arcflow.levels import build
from closeknit.solver.milp.arcflow.model import modelled
from closeknit.solver.problem.cluster import ClusterData
from closeknit.solver.solution.objective import LexicographicObjective
from closeknit.solver.solution.relaxed import without_evictable
from closeknit.solver.solution.solution import Solution
from tests.reference.brute_force import best_plan, fits, searched
from tests.reference.neighbours import prefers_other_gangs
from tests.reference.tiny_rounds import tiny_rounds
from tests.solver.rounds import bugs, with_options

pytestmark = pytest.mark.proof


def left_out(round, plan):
    waiting = {gang.name for gang in round.gangs if not gang.placement}
    return [one.gang for one in plan.unplaced if one.gang in waiting and fits(round, plan, one.gang)]


def crosses(bound, costs):
    """The plan is one of those that the bound speaks of, and costs less than it allows."""
    meets_condition = all(cost <= most for cost, most in zip(costs, bound.given, strict=False))
    return meets_condition and costs[bound.position] < bound.least


@given(tiny_rounds(live=True))
def test_the_solver_finds_the_optimum_and_proves_it(round):
    check_the_optimum(round)


@given(tiny_rounds({"crossed_slices", "repair", "elastic"}))
def test_and_so_it_does_with_slices_in_both_trees(round):
    check_the_optimum(round)


def check_the_optimum(round):
    plan = closeknit.solve(with_options(round, effort=5000))
    verdict = closeknit.verify(round, plan)
    assert (
        verdict.ok and not bugs(plan) and not [warning for warning in verdict.warnings if "states" in warning]
    )
    assert (searched(verdict.costs), plan.status) == (
        searched(best_plan(round, plan.reservations)[0]),
        "optimal",
    )
    assert prefers_other_gangs(round) or not left_out(round, plan)


@pytest.mark.parametrize("limit", [None, 600])
def test_a_reservation_that_follows_from_the_search_is_searched_under(limit):
    """Greedy starts the starving gang. The best plan mends another instead, so the starving one reserves."""
    round = with_options(
        closeknit.read(Path(__file__).with_name("files") / "late_reservation.yaml"), effort=5000
    )
    plan, greedy = closeknit.solve(round, limit), closeknit.solve(round, 0)
    assert plan.reservations and not greedy.reservations and plan.greedy == greedy.score
    optimum = best_plan(round, plan.reservations)[0]
    assert (closeknit.verify(round, plan).costs, plan.status, bugs(plan)) == (optimum, "optimal", [])


@given(tiny_rounds(live=True))
def test_greedy_is_valid_and_claims_nothing_false(round):
    plan = closeknit.solve(round, time_limit=0)
    verdict = closeknit.verify(round, plan)
    assert verdict.ok and not bugs(plan) and plan.score.gpus <= plan.bounds.gpus
    if plan.status == "optimal":
        optimum = best_plan(round, plan.reservations)[0]
        settled = [
            {step: cost for step, cost in costs.items() if step.stage != LAST}
            for costs in (verdict.costs, optimum)
        ]
        assert settled[0] == settled[1]


@given(tiny_rounds(live=True))
def test_no_bound_crosses_the_optimum(round):
    problem = ProblemBuilder(Verifier(round).standing, ClusterData(round)).problem
    goal, empty, (optimum, plan) = LexicographicObjective(problem), Solution(problem), best_plan(round)
    assert optimum.keys() <= set(goal.steps)
    costs = tuple(optimum.get(step, 0) for step in goal.steps)
    candidates, bounds, _ = quick_bounds(empty, goal, {}, ())
    knapsack, score = KnapsackBounds(empty, goal, candidates), closeknit.verify(round, plan).score
    bounds += knapsack.bounds(costs, (-(10**12),) * len(costs))
    most = knapsack.most_gpus_for(thousandths(score.preempted_gpus))
    assert most is None or most >= thousandths(score.gpus)
    for stage in goal.stages:
        gangs = [
            gang
            for gang in goal.gangs
            if problem.gangs[gang].stage == stage and modelled(problem.gangs[gang])
        ]
        outside = goal.least(problem, set(candidates) - set(gangs))
        for depth in [None, *range(1, problem.tree.node)]:
            if model := build(without_evictable(empty, stage), gangs, depth):
                prover = DualBound(model, goal, stage, outside)
                relaxed = list(prover.relaxed(costs, (-(10**12),) * len(costs)))
                assert len(relaxed) == len(prover.columns)
                bounds += relaxed + [
                    bound for at in prover.columns for bound in prover.whole(costs, at, 60, 100)[0]
                ]
    plans = [costs]
    if any(step.measure == Measure.MOVED for step in optimum):  # some bounds speak of plans that move nothing
        plans.append(goal.in_order(best_plan(with_options(round, move_budget=0))[0]))
    assert [bound for bound in bounds if any(crosses(bound, plan) for plan in plans)] == []
