import json
import subprocess
import sys

import pytest

import closeknit
from benchmarks.variations import varied
from closeknit.adapters.writers.documents import write_round
from closeknit.models.steps import better
from closeknit.planning.generated import generate
from closeknit.solver.api import Solver
from closeknit.state.transition import apply
from tests.reference.tiny_rounds import tiny_round
from tests.solver.rounds import bugs, cluster, gang, greedy_misses, round_of, with_options


def test_the_solver_starts_what_greedy_misses():
    plan = closeknit.solve(greedy_misses(), time_limit=30)
    assert (plan.status, plan.score.gpus, plan.greedy.gpus, plan.bounds.gpus) == ("optimal", 120, 96, 120)


def test_a_limit_of_zero_is_greedy_alone():
    plan = closeknit.solve(greedy_misses(), time_limit=0)
    assert (plan.status, plan.score.gpus, plan.bounds.gpus) == ("fallback", 96, 120)


@pytest.mark.parametrize("document", [{}, cluster(2), {"gangs": [gang("a", 1)]}, {"levels": ["leaf"]}])
def test_a_round_without_nodes_or_gangs_has_a_plan(document):
    plan = closeknit.solve(closeknit.Round.parse(document))
    assert (plan.status, plan.placements, len(plan.unplaced)) == (
        "optimal",
        (),
        len(document.get("gangs", [])),
    )


def test_effort_gives_one_plan():
    round = with_options(generate("busy", "1k", 3), effort=300)
    assert closeknit.solve(round) == closeknit.solve(round)


@pytest.mark.parametrize("variation", [None, "launcher", "uneven", "core", "preferred"])
def test_a_planted_round_is_solved_whatever_its_dress(variation):
    document = varied("planted", "10k", 7, [variation] if variation else [])
    plan = closeknit.solve(with_options(closeknit.Round.parse(document), effort=400))
    assert (plan.status, plan.unplaced, plan.score.excess_hops) == ("optimal", (), 0)


def test_nvl72_reaches_its_known_optimum():
    plan = closeknit.solve(with_options(generate("nvl72", "10k", 1), effort=3000))
    assert (plan.status, plan.score.gpus, plan.score.excess_hops) == ("optimal", 6496, 116)


@pytest.mark.parametrize(
    ("waiting", "reason", "words"),
    [
        (gang("g", 4, required="leaf"), "topology", "in one leaf; the best, l0, has room for 3"),
        (gang("g", 6), "capacity", "room for 5"),
        (gang("g", 1, gpus=9), "devices", "9 GPUs in one node"),
        (gang("g", 1, gpuModels=["B200"]), "devices", "of model B200"),
        (gang("g", 1, resources={"cpu": 65}), "resources", "at most 64"),
        (gang("g", 6, gpus=1, resources={"cpu": 64}), "resources", "the free cpu leaves room for 5"),
        (gang("g", 1, nodeSelector={"a": "b"}), "nodes", "5 outside its node selector"),
        (
            gang("g", 4, slices=[{"size": 4, "required": "leaf"}]),
            "topology",
            "1 slice of 4 pods, each in one leaf",
        ),
    ],
)
def test_a_waiting_gang_is_told_why(waiting, reason, words):
    (unplaced,) = closeknit.solve(round_of(cluster(3, 2), waiting), 0).unplaced
    assert unplaced.reason == reason and words in unplaced.message


def test_following_a_cluster_equals_starting_afresh():
    solver = Solver(greedy_misses(effort=1000))
    started = apply(solver.round, solver.solve())
    late = round_of(cluster(1), gang("late", 2, gpus=4)).gangs
    added = started.nodes[0].model_copy(update={"name": "new"})
    for fields in ({"gangs": started.gangs[1:] + late}, {"nodes": (*started.nodes, added)}):
        solver.follow(solver.round.model_copy(update=fields))
        afresh = closeknit.Round.parse(json.loads(write_round(solver.round, "json")))
        assert solver.solve().score == closeknit.solve(afresh).score


def test_following_a_round_heeds_the_nodes_that_were_cordoned_since():
    round = round_of(cluster(2), gang("pair", 2))
    solver = Solver(round)
    assert solver.solve(0).placements
    closed = round.nodes[0].model_copy(update={"unschedulable": True})
    solver.follow(round.model_copy(update={"nodes": (closed, round.nodes[1])}))
    plan = solver.solve(0)
    assert not plan.placements and not plan.warnings
    solver.follow(round)
    assert solver.solve(0).placements


@pytest.mark.parametrize("seed", range(40))
def test_greedy_keeps_a_hint_with_its_evictions(seed):
    round = with_options(tiny_round(seed, {"moves", "preemption", "repair"}), effort=500)
    best = closeknit.solve(round)
    plan = Solver(round).solve(0, hint=best)
    costs = closeknit.verify(round, plan).costs
    assert not bugs(plan) and not better(closeknit.verify(round, best).costs, costs)
    assert dict(term.step_and_cost() for term in plan.score.objectives) == costs


@pytest.mark.parametrize(
    "order", ["highspy, ortools.sat.python.cp_model", "ortools.sat.python.cp_model, highspy"]
)
def test_both_solvers_live_in_one_process(order):
    solve = (
        "import tests.solver.rounds as r; assert r.closeknit.solve(r.greedy_misses(effort=500)).placements[3]"
    )
    subprocess.run([sys.executable, "-c", f"import {order}; {solve}"], check=True)
