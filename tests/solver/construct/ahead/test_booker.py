"""In a round with times in it: who books what, who backfills, and who waits for a tighter place."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import closeknit
from closeknit.models import EvictionAllowance, FinishedGang, Maintenance
from closeknit.models.limits import MAX_SECONDS
from closeknit.planning.explain import explain
from closeknit.solver.api import Solver
from closeknit.solver.construct.greedy import fill_up, greedy
from closeknit.solver.solution.objective import LexicographicObjective
from closeknit.solver.solution.solution import Solution
from closeknit.state.transition import advance, apply
from tests.reference.brute_force import best_plan, searched
from tests.reference.tiny_rounds import tiny_round
from tests.solver.rounds import bugs, cluster, gang, nodes, round_of

SEARCHES = pytest.mark.parametrize("limit", [0, None])
HOUR = 3600


def on(node, duration, gpus=8, **fields):
    placement = [{"role": "worker", "index": 0, "node": node}]
    return gang(f"on-{node}", 1, gpus) | {"placement": placement, "duration": duration} | fields


def waiting(name, replicas, duration, gpus=8, required=None, **fields):
    return gang(name, replicas, gpus, required) | {"duration": duration} | fields


def solved(round, limit):
    plan = closeknit.solve(round, limit)
    assert closeknit.verify(round, plan).ok and not bugs(plan)
    return plan


def booked(plan):
    return {one.gang: (sorted(one.nodes), one.starts_in) for one in plan.reservations if one.nodes}


def leaf(number, size=4):
    return [f"l{number}n{node}" for node in range(size)]


def draining(*gangs, **options):
    """The first leaf has two free nodes, and is whole in an hour. The second is busy for a day."""
    running = [on("l0n0", "1h"), on("l0n1", "30m"), *(on(node, "1d") for node in leaf(1))]
    return round_of(cluster(4, 4), *running, *gangs, effort=2000, **options)


BIG = waiting("big", 4, "10h", required="leaf", waited="5m")


@SEARCHES
def test_a_short_gang_backfills_the_leaf_that_is_kept_for_a_large_one(limit):
    others = waiting("long", 1, "5h"), waiting("short", 1, "50m"), waiting("vague", 1, None)
    plan = solved(draining(BIG, *others), limit)
    assert [one.gang for one in plan.placements] == ["short"]
    assert booked(plan) == {"big": (leaf(0), HOUR)}
    said = {one.gang: one for one in plan.unplaced}
    assert said["long"].reason == said["vague"].reason == "reservation"
    assert said["big"].message.endswith("4 nodes reserved for it, expected free in 1h")


@SEARCHES
def test_many_gangs_book_at_once_one_after_another(limit):
    later = [waiting(f"g{n}", 4, "10h", required="leaf", waited=60 * (3 - n)) for n in range(3)]
    assert booked(solved(draining(BIG, *later), limit)) == {
        "big": (leaf(0), HOUR),
        "g0": (leaf(0), 11 * HOUR),
        "g1": (leaf(0), 21 * HOUR),
        "g2": (leaf(1), 24 * HOUR),
    }


def test_two_neighbours_change_places_if_both_together_gain_much():
    brief = waiting("brief", 4, "10m", required="leaf")
    assert booked(solved(draining(BIG, brief), 0)) == {"brief": (leaf(0), HOUR), "big": (leaf(0), HOUR + 600)}


@pytest.mark.parametrize(
    ("fields", "admitted"), [({}, False), ({"priority": 1}, True), ({"duration": "1h"}, True)]
)
@pytest.mark.parametrize("carried", [False, True])
def test_the_verifier_lets_nothing_of_lower_rank_delay_a_reservation(fields, admitted, carried):
    held = solved(draining(BIG), 0).reservations
    round = draining(BIG, waiting("other", 1, "61m") | fields).replace(reservations=held if carried else ())
    pod = {"role": "worker", "index": 0, "node": "l0n2", "gpus": [f"gpu-{n}" for n in range(8)]}
    plan = closeknit.Plan.parse({"placements": [{"gang": "other", "pods": [pod]}]})
    verdict = closeknit.verify(round, plan.replace(reservations=() if carried else held))
    assert [one.rule for one in verdict.violations] == ([] if admitted else ["reservations"])


def test_a_plan_lifts_a_tentative_reservation_that_it_does_not_renew():
    round = draining(BIG, waiting("long", 1, "5h"))
    after = advance(apply(round, solved(round, 0)), 600)
    assert [one.starts_in for one in after.reservations] == [3000]
    held = after.replace(gangs=tuple(g.replace(duration=None) if g.placement else g for g in after.gangs))
    plan = solved(held, 0)
    assert ([one.gang for one in plan.placements], booked(plan)) == (["long"], {})


@pytest.mark.parametrize(("other_leaf", "starts"), [("70m", True), ("3h", False)])
def test_a_booking_gives_way_to_a_gang_of_one_node_if_another_place_comes_nearly_as_soon(other_leaf, starts):
    running = [on("l0n0", "1h"), *(on(node, other_leaf) for node in leaf(1))]
    plan = solved(round_of(cluster(4, 4), *running, BIG, waiting("long", 1, "9h")), 0)
    assert bool(plan.placements) == starts
    assert booked(plan) == {"big": (leaf(1), 4200) if starts else (leaf(0), HOUR)}


def test_it_gives_way_to_no_lower_priority():
    running = [on("l0n0", "1h"), *(on(node, "70m") for node in leaf(1))]
    plan = solved(round_of(cluster(4, 4), *running, BIG, waiting("long", 1, "9h", priority=-1)), 0)
    assert (plan.placements, booked(plan)) == ((), {"big": (leaf(0), HOUR)})


def scattered(*gangs, **options):
    """Four nodes are free, in two leaves. The first is whole in an hour."""
    running = [on("l0n0", "1h"), on("l0n1", "1h"), on("l1n0", "1d"), on("l1n1", "1d")]
    return round_of(cluster(4, 4), *running, *gangs, effort=2000, starvation_after="8h", **options)


@SEARCHES
@pytest.mark.parametrize(
    ("options", "fields", "waits"),
    [
        ({}, {}, True),
        ({}, {"duration": "2h"}, False),
        ({"slowdown": "10%"}, {"duration": "2h"}, True),
        ({"slowdown": "10%"}, {"duration": "2h", "waited": "1h"}, False),
        ({"slowdown": 0}, {}, False),
        ({"slowdown": {"node": "50%"}}, {}, False),
        ({"slowdown": 0}, {"slowdown": {"leaf": 0.1}}, True),
        ({"slowdown": "10%"}, {"slowdown": 0}, False),
        ({"patience": 0}, {}, False),
        ({}, {"topology": {"patience": 0}}, False),
        ({"slowdown": "100%"}, {"waited": "8h"}, False),
    ],
)
def test_a_gang_waits_for_a_tight_place_only_while_that_pays(limit, options, fields, waits):
    plan = solved(scattered(waiting("wide", 4, "10h") | fields, **options), limit)
    assert (len(nodes(plan, "wide")), booked(plan)) == ((0, {"wide": (leaf(0), HOUR)}) if waits else (4, {}))
    assert [one.reason for one in plan.unplaced] == ["patience"] * waits
    assert limit == 0 or plan.status == "optimal"


def test_a_stated_patience_is_kept_where_waiting_would_not_pay():
    plan = solved(scattered(waiting("wide", 4, "1m", topology={"patience": "2h"}), slowdown=0), 0)
    assert (plan.placements, booked(plan)) == ((), {"wide": (leaf(0), HOUR)})


@SEARCHES
def test_a_gang_that_holds_out_loses_no_room_to_a_lower_priority_and_preempts_nobody(limit):
    round = scattered(waiting("wide", 4, "10h", priority=5), waiting("low", 2, "9h", preemptible=True))
    round = round.replace(gangs=tuple(one.replace(preemptible=True) for one in round.gangs))
    plan = solved(round, limit)
    assert (plan.placements, plan.evictions, len(plan.reservations[0].fallback)) == ((), (), 4)


def test_explain_says_that_it_holds_out():
    explanation = explain(scattered(waiting("wide", 4, "10h")), "wide")
    assert "tighter place" in explanation.summary and "expected free in 1h" in explanation.notes[0]
    assert [one.change for one in explanation.remedies] == ["set its patience to 0"]


def test_a_round_with_no_times_books_nothing():
    running = [on("l0n0", None, ranFor="1h"), on("l1n0", None, ranFor="1h")]
    round = round_of(cluster(4, 4), *running, BIG, waiting("long", 2, "9h"))
    plan = solved(round, 0)
    assert ([one.gang for one in plan.placements], plan.reservations) == (["long"], ())
    assert booked(solved(round.replace(history=()), 0))["big"][1] == 0.4 * HOUR + 900


@SEARCHES
@pytest.mark.parametrize(("duration", "node"), [("50m", "l0n0"), ("20h", "l1n0")])
def test_small_pods_go_to_the_node_that_they_keep_busy_no_longer(limit, duration, node):
    running = [on("l0n0", "1h", gpus=6), on("l1n0", "1d", gpus=2)]
    round = round_of(cluster(2, 2), *running, waiting("small", 1, duration, gpus=1), effort=2000)
    assert nodes(solved(round, limit), "small") == [node]


@SEARCHES
@pytest.mark.parametrize(("duration", "at"), [("50m", "l0"), ("20h", "l1")])
@pytest.mark.parametrize("replicas", [1, 2])
def test_a_long_gang_leaves_alone_the_leaf_that_is_about_to_empty(limit, duration, at, replicas):
    running = [on("l0n0", "1h"), on("l0n1", "1h"), on("l1n0", "1d")]
    round = round_of(cluster(4, 4), *running, waiting("new", replicas, duration), effort=2000)
    assert {node[:2] for node in nodes(solved(round, limit), "new")} == {at}


@pytest.mark.parametrize(("history", "started", "in_turn"), [(None, "young", False), ((), "old", True)])
def test_from_round_to_round_a_gang_keeps_its_turn_though_another_would_start_more(history, started, in_turn):
    gangs = on("l0n0", "1h"), waiting("old", 2, "5m", waited="20m"), waiting("young", 3, "9h")
    plan = solved(round_of(cluster(4), *gangs, effort=2000).replace(history=history), None)
    assert ([(one.gang, one.in_turn) for one in plan.placements], plan.status) == (
        [(started, in_turn)],
        "optimal",
    )


def test_a_gang_in_its_turn_is_started_again_if_a_search_has_left_it_out():
    gangs = on("l0n0", "1h"), waiting("old", 2, "5m", waited="20m"), waiting("young", 3, "9h")
    problem = Solver(round_of(cluster(4), *gangs).replace(history=())).builder().problem
    goal = LexicographicObjective(problem)
    left_out = Solution(greedy(problem, goal, {})[1].problem)
    fill_up(left_out, goal.gangs)
    assert [problem.gangs[gang].name for gang in left_out.decisions] == ["old"]


def timed(round, rng):
    def with_times(one):
        duration = rng.choice([None, 60, 300, 3600, 36_000] if one.placement else [None, 300, 3600, 360_000])
        return one.replace(duration=duration, slowdown=rng.choice([None, 0.5]))

    return round.replace(gangs=tuple(map(with_times, round.gangs)), history=()).with_options(effort=5000)


@pytest.mark.proof
@given(st.integers(0, 2**32))
def test_the_plan_is_the_best_given_its_reservations(seed):
    round = timed(tiny_round(seed), random.Random(seed))
    plan = solved(round, None)
    optimum = best_plan(round, plan.reservations, plan.placements)[0]
    assert (searched(closeknit.verify(round, plan).costs), plan.status) == (searched(optimum), "optimal")


def two_models(*gangs, **fields):
    """Each leaf has two nodes of its own model."""
    hardware = cluster(2, 2)
    for node in hardware["nodes"]:
        node["gpus"] = {"count": 8, "model": node["topology"]["leaf"]}
    return round_of(hardware | fields, *gangs)


def test_a_gang_books_nodes_of_one_model():
    running = on("l0n0", "3h"), on("l1n0", "1h")
    plan = solved(two_models(*running, waiting("wide", 2, "9h"), waiting("long", 1, "2h")), 0)
    assert (booked(plan), nodes(plan, "long")) == ({"wide": (leaf(1, 2), HOUR)}, ["l0n1"])


def test_a_gang_books_no_model_that_its_queue_may_not_use():
    gangs = on("l0n0", "3h"), on("l1n0", "1h"), waiting("wide", 2, "9h", queue="q")
    gangs = (one | {"queue": one.get("queue", "other")} for one in gangs)
    queues = [{"name": "q", "limit": {"l0": 16, "l1": 8}}, {"name": "other"}]
    assert booked(solved(two_models(*gangs, queues=queues), 0)) == {"wide": (leaf(0, 2), 3 * HOUR)}


@pytest.mark.parametrize(
    "roles",
    [
        [{"name": "worker", "replicas": 3, "gpus": 8}],
        [
            {"name": "launcher", "resources": {"cpu": 65}},
            {"name": "worker", "replicas": 4, "gpus": 8, "mixModels": True},
        ],
    ],
)
def test_a_gang_that_can_never_start_books_nothing(roles):
    never = {"name": "never", "roles": roles}
    plan = solved(two_models(on("l0n0", "1h"), on("l1n0", "1h"), never, waiting("long", 1, "9h")), 0)
    assert ([one.gang for one in plan.placements], booked(plan)) == (["long"], {})


@SEARCHES
def test_a_gang_keeps_its_turn_though_another_would_use_more_of_their_quota(limit):
    gangs = waiting("old", 2, "5h", waited="20m", queue="q"), waiting("young", 3, "9h", queue="q")
    limited = cluster(8) | {"queues": [{"name": "q", "limit": 24}], "history": []}
    plan = solved(round_of(limited, *gangs, effort=2000), limit)
    assert ([one.gang for one in plan.placements], booked(plan)) == (["old"], {})


@SEARCHES
@pytest.mark.parametrize(("per_hour", "started"), [(0, []), (8, ["low"])])
def test_a_preemptible_gang_borrows_booked_nodes_only_if_evictions_are_on(limit, per_hour, started):
    round = draining(BIG | {"priority": 5}, waiting("low", 1, "9h", preemptible=True))
    plan = solved(round.replace(eviction_allowance=EvictionAllowance(per_hour=per_hour)), limit)
    assert [one.gang for one in plan.placements] == started


@pytest.mark.parametrize(("window", "at", "start"), [("11h", 0, HOUR), ("10h59m", 1, 24 * HOUR)])
def test_a_gang_books_no_nodes_that_maintenance_would_close_before_it_ends(window, at, start):
    round = draining(BIG).replace(maintenance=(Maintenance(nodes="l0n3", starts_in=window),))
    assert booked(solved(round, 0)) == {"big": (leaf(at), start)}


@pytest.mark.parametrize("estimate", [1, 1e-305])
def test_a_forecast_is_no_longer_than_a_plan_can_state(estimate):
    round = draining(BIG, waiting("other", 1, "50m"))
    plan = solved(round.replace(history=(FinishedGang(ran=1e8, estimate=estimate),) * 20), 0)
    assert booked(plan)["big"][1] == MAX_SECONDS


@SEARCHES
@pytest.mark.parametrize(("waited", "first"), [("3d", "brief"), ("60d", "long")])
def test_among_the_starving_a_gang_that_history_shows_to_be_brief_goes_sooner(limit, waited, first):
    history = [{"ran": "30m", "gpus": 1}] * 20 + [{"ran": "1d", "gpus": 8}] * 20
    gangs = waiting("long", 1, None, waited=waited), waiting("brief", 1, None, gpus=1, waited="9h")
    assert [
        one.gang for one in solved(round_of(cluster(1) | {"history": history}, *gangs), limit).placements
    ] == [first]
    assert [one.gang for one in solved(round_of(cluster(1), *gangs), limit).placements] == ["long"]
