from random import Random

import pytest

import closeknit
from tests.check.samples import cluster, gang
from tests.solver.tenants import tenants

TWO_NODES = {"c": {"unschedulable": True}, "d": {"unschedulable": True}}


def low(name, node, **fields):
    return gang(name, gpus=4, on=f"{node}:0123", **{"preemptible": True} | fields)


def high(name="high", **fields):
    return gang(name, **{"gpus": 4, "priority": 1} | fields)


def told(*gangs, **fields):
    """By gang, the seconds after which it is told that it can start."""
    return promises(closeknit.solve(cluster(*gangs, nodes=TWO_NODES, **fields), 0))


def promises(plan):
    found = {}
    for one in plan.unplaced:
        waits = [cause.values["seconds"] for cause in one.causes if cause.code == "onlyMinRuntime"]
        assert bool(waits) == (one.reason == "minRuntime")
        found |= {one.gang: waits[0]} if waits else {}
    return found


YOUNG = low("x", "a", ranFor=100), low("y", "b", ranFor=500)


@pytest.mark.parametrize(
    ("gangs", "expected"),
    [
        pytest.param([*YOUNG, high()], {"high": 100}, id="the first victim to come of age"),
        pytest.param([*YOUNG, high(replicas=2)], {"high": 500}, id="the last of those that it needs"),
        pytest.param(
            [*YOUNG, high("third"), high("first", priority=3), high("second", priority=2)],
            {"first": 100, "second": 500},
            id="no room is promised twice",
        ),
        pytest.param([*YOUNG, high(replicas=3)], {}, id="it would not fit"),
        pytest.param([*YOUNG, high(priority=0)], {}, id="it does not outrank them"),
        pytest.param([*YOUNG, high(preempts=False)], {}, id="it preempts nobody"),
        pytest.param(
            [YOUNG[0], low("y", "b", preemptible=False), high(replicas=2)], {}, id="another is in the way too"
        ),
        pytest.param(
            [low("x", "a", ranFor=100, minRuntime="1h"), low("y", "b", preemptible=False), high()],
            {"high": 3500},
            id="its victim's own",
        ),
        pytest.param(
            [gang("x", on="a:0", movable=True, ranFor=40), gang("y", on="b:0"), high(priority=0)],
            {"high": 560},
            id="a move",
        ),
        pytest.param(
            [low("x", "a", ranFor=1, replicas=2, minReplicas=1), low("y", "b", preemptible=False), high()],
            {"high": 599},
            id="a victim that may grow",
        ),
    ],
)
def test_a_gang_is_told_when_only_min_runtime_holds_it_back(gangs, expected):
    assert told(*gangs) == expected


@pytest.mark.parametrize(
    "guard", [{"disruptionBudgets": [{"selector": {}, "pods": 0}]}, {"evictionAllowance": {"perHour": 0}}]
)
def test_it_is_not_told_so_where_evictions_are_forbidden_as_well(guard):
    assert told(*YOUNG, high(), **guard) == {}


def test_a_gang_that_needs_what_anothers_victim_leaves_waits_for_that_too():
    wide = gang("wide", replicas=2, gpus=4, on="a:0123 b:0123", preemptible=True, ranFor=100)
    first = high("first", priority=2, nodeSelector={"only": "a"})
    nodes = {"a": {"labels": {"only": "a"}}, "d": {"unschedulable": True}}
    round = cluster(wide, low("y", "c", ranFor=500), first, high(replicas=2), nodes=nodes)
    assert promises(closeknit.solve(round, 0)) == {"first": 500, "high": 500}


def test_the_message_says_when_and_that_an_age_is_unknown():
    gangs = low("x", "a"), low("y", "b", preemptible=False, ranFor=1), high()
    (plain,), (dated,) = (
        closeknit.solve(cluster(*gangs, nodes=TWO_NODES, now=now), 0).unplaced
        for now in (None, "2026-03-01T12:00:00Z")
    )
    assert plain.message.endswith(
        "Only minRuntime holds it back: x may be evicted for it in 10m."
        " With no ranFor, the age of x counts from now"
    )
    assert dated.causes[-2].values == {"gangs": ("x",), "seconds": 600, "until": "2026-03-01T12:10:00Z"}


def test_the_promise_is_kept_among_tenants():
    """With one gang waiting, since a rival whose own wait ends may take the room first."""
    kept = 0
    for seed in range(60):
        round, rng = tenants(seed, minRuntime=600), Random(seed)
        *others, last = round.gangs
        running = (one.replace(ran_for=rng.choice([0, 200, 400, 600])) for one in others if one.placement)
        round = round.replace(gangs=(*running, last))
        plan = closeknit.solve(round, 0)
        if (seconds := promises(plan).get(last.name)) and not plan.placements:
            later = (closeknit.solve(closeknit.apply(round, plan, at), 0) for at in (seconds - 1, seconds))
            assert [last.name in {one.gang for one in it.placements} for it in later] == [False, True]
            kept += 1
    assert kept >= 5
