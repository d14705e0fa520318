"""A search gives up where it finds nothing. Each of these would otherwise run for ten minutes."""

import math
from types import SimpleNamespace

import pytest

import closeknit
from closeknit.planning.generated import generate
from closeknit.solver import session
from closeknit.solver.api import Solver
from closeknit.solver.cpsat.solving import solver_for
from closeknit.solver.search.stopping import lull
from closeknit.solver.solution.budget import Budget
from closeknit.solver.solution.incumbent import Incumbent
from closeknit.solver.solution.objective import LexicographicObjective
from closeknit.solver.solution.solution import Solution
from tests.solver.rounds import bugs, greedy_misses


@pytest.mark.parametrize(
    ("limit", "changes", "nodes", "seconds"),
    [
        pytest.param(1, 3, 128, 33 / 384, id="a few changes"),
        pytest.param(1, 0, 1280, 0.015, id="no less than the operators need"),
        pytest.param(1, 20, 128, math.inf, id="a backlog"),
        pytest.param(1, 0, 8, math.inf, id="a small cluster"),
        pytest.param(12, 3, 128, math.inf, id="a long limit"),
    ],
)
def test_lull(limit, changes, nodes, seconds):
    assert lull(limit, changes, 0, nodes, construction=0.01, is_sequel=False) == pytest.approx(seconds)


def test_a_plan_that_preempts_is_searched_for_longer():
    assert lull(1, 3, 64, 128, construction=0.01, is_sequel=False) == pytest.approx((33 + 64) / 384)


def test_a_search_ends_after_its_lull_with_no_proof(monkeypatch):
    monkeypatch.setattr(session, "lull", lambda *_: 0.001)
    plan = closeknit.solve(generate("tenants", "10k", 1), 600)
    assert plan.status == "feasible" and not bugs(plan)


def test_a_model_that_is_ready_too_late_gets_no_time_and_is_not_refused():
    assert solver_for(Budget(1), -0.01, seed=0, workers=1).parameters.max_time_in_seconds == 0


@pytest.mark.parametrize(("seconds", "gives_up"), [(5, True), (20, False)])
def test_a_quiet_round_ends_once_its_eviction_model_is_played_out(monkeypatch, seconds, gives_up):
    """No plan is proven here, and no lull runs out by itself, since CPU time stands still."""
    ended = []
    monkeypatch.setattr(Incumbent, "proven", False)
    monkeypatch.setattr("closeknit.solver.search.context._SHORT_LULL", 10)
    monkeypatch.setattr("closeknit.solver.solution.budget.time", SimpleNamespace(process_time=lambda: 0))
    monkeypatch.setattr(session.SolveSession, "_lull", lambda *_: seconds)
    monkeypatch.setattr("closeknit.solver.search.loop.CLOSING", [ended.append])
    round = generate("tenants", "1k", 2)
    waiting = [gang.name for gang in round.gangs if not gang.placement]
    plan = closeknit.solve(round.without_gangs(waiting[2:]).with_options(effort=500))
    assert (ended[0].budget.lull == 0) == gives_up and not bugs(plan)


def test_only_a_better_plan_earns_more_time():
    problem, budget = Solver(greedy_misses()).builder().problem, Budget(600)
    best = Incumbent(problem, LexicographicObjective(problem), budget, lambda found: None)
    budget.give_up_after(50)
    for _ in range(3):
        best.offer(Solution(problem))
    assert 50 < budget.left <= 100


def test_only_a_new_round_that_follows_soon_is_a_sequel(monkeypatch):
    monkeypatch.setattr("closeknit.solver.api._AFRESH", 3600)
    solver, sequels = Solver(greedy_misses()), []
    for round in (solver.round, second := greedy_misses(), second, greedy_misses().replace(boundary="leaf")):
        solver.follow(round)
        solver.solve(0.01)
        sequels.append(solver.is_sequel)
    assert sequels == [False, True, False, False]


def test_a_sequel_is_brief_only_if_it_changes_little():
    lulls = [lull(1, changes, 0, 1280, construction=0.1, is_sequel=True) for changes in (1, 5, 10, 12)]
    assert lulls == pytest.approx([0.015, 0.0375, 0.15, 0.15])
