"""Held room, nodes that are down, `overdue`, and the allowance of evictions."""

import json

import pytest

import closeknit
from closeknit.models import InputError, Round
from closeknit.solver.api import Solver
from closeknit.state.cluster.tree import Cluster
from closeknit.state.free_gpus import free_gpus
from tests.check.samples import cluster, evicting, gang, plan, preempt, queue
from tests.solver.rounds import bugs, nodes

ONLY_A = {name: {"unschedulable": True} for name in "bcd"}
HIGH = gang("h", gpus=4, priority=1)
VICTIM = gang(replicas=2, on="a:0 a:1", preemptible=True)


def solved(round):
    found = closeknit.solve(round, 0)
    assert not bugs(found)
    return found


def broken_rules(round, planned):
    return [str(violation) for violation in closeknit.verify(round, planned).violations]


def test_a_round_that_states_none_of_them_is_written_without_them():
    written = cluster(gang()).model_dump_json()
    assert not [
        name for name in ("heldRoom", "down", "overdue", "evictionAllowance", "now") if f'"{name}"' in written
    ]


def test_held_room_is_taken_whatever_its_gang_allows():
    round = cluster(HIGH, gang("small", gpus=2), heldRoom=[VICTIM | {"movable": True}], nodes=ONLY_A)
    found = solved(round)
    assert [pod.gpus for one in found.placements for pod in one.pods] == [("2", "3")]
    assert not found.evictions and [one.gang for one in found.unplaced] == ["h"]
    assert broken_rules(round, plan(small="a:12")) == [
        "small breaks devices: w-0 gets 1 of a, which room 0 held for g holds"
    ]
    assert (
        "not preemptible" in broken_rules(round, evicting(preempt("room 0 held for g", "h"), h="a:0123"))[0]
    )
    assert free_gpus(round, Cluster(round)) == {"a": 2}


def test_room_may_be_held_for_a_gang_that_still_runs_elsewhere_and_counts_toward_its_queue():
    moving, waiting = gang(on="a:0", queue="q"), gang("next", queue="q")
    round = cluster(moving, waiting, heldRoom=[gang(on="b:0", queue="q")], queues=[queue("q", limit=2)])
    assert [(one.gang, one.reason) for one in solved(round).unplaced] == [("next", "quota")]


def test_room_for_part_of_a_gang_is_neither_mended_nor_released():
    round = cluster(heldRoom=[gang(replicas=2, on="a:0", waited=9000)])
    found = solved(round)
    assert (found.placements, found.evictions, found.unplaced) == ((), (), ())


def test_held_room_repels_as_its_pods_will():
    round = cluster(gang("other"), heldRoom=[gang(on="a:0", topology={"exclusive": "spine"})])
    assert nodes(solved(round), "other") == ["d"]


def test_a_pod_on_a_node_that_is_down_is_missing_without_a_warning():
    round = cluster(gang(replicas=2, on="a:0 d:0", queue="q"), queues=[queue("q", limit=2)])
    solver = Solver(round)
    assert not solver.solve(0).placements
    down = tuple(node.model_copy(update={"down": node.name == "d"}) for node in round.nodes)
    solver.follow(round.model_copy(update={"nodes": down}))
    found = solver.solve(0)
    assert nodes(found, "g") == ["a"] and not found.warnings
    assert broken_rules(solver.round, plan(g="- d:1")) == ["g breaks usable: w is on d, which is down"]


@pytest.mark.parametrize(
    ("waited", "overdue", "released"),
    [(599, None, False), (600, None, True), (9000, False, False), (0, True, True)],
)
def test_a_gang_may_state_whether_it_is_overdue(waited, overdue, released):
    round = cluster(gang(replicas=2, gpus=4, on="a:0123 z", waited=waited, overdue=overdue), nodes=ONLY_A)
    assert (
        bool(solved(round).evictions)
        == bool(closeknit.verify(round, evicting(preempt("g", "g"))))
        == released
    )


def test_a_plan_keeps_within_the_allowance():
    for left, evicts in (1, False), (2, True):
        round = cluster(HIGH, VICTIM, nodes=ONLY_A, evictionAllowance={"perHour": 9, "left": left})
        assert bool(solved(round).evictions) == evicts
        refusal = ["g breaks disruption: the plan evicts 2 pods under evictionAllowance, which allows 1"]
        assert broken_rules(round, evicting(preempt("g", "h"), h="a:0123")) == ([] if evicts else refusal)


SPENT = {"perHour": 9, "left": 0, "renewsIn": "20m"}


@pytest.mark.parametrize("limit", [0, 5])
@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"evictionAllowance": {"perHour": 0}}, "evictions are off"),
        ({"evictionAllowance": SPENT}, "the hour's evictions are spent for another 20m"),
        (
            {"evictionAllowance": SPENT, "now": "2026-03-01T13:00:00+01:00"},
            "the hour's evictions are spent until 2026-03-01T12:20:00Z",
        ),
    ],
)
def test_a_gang_that_only_the_allowance_holds_back_is_told_so(fields, why, limit):
    round = cluster(HIGH, VICTIM, gang("vast", gpus=8, priority=1), nodes=ONLY_A, **fields)
    unplaced = {one.gang: one for one in closeknit.solve(round, limit).unplaced}
    assert (unplaced["h"].reason, unplaced["vast"].reason) == ("evictions", "devices")
    assert unplaced["h"].message == f"it would start if 2 pods were evicted, but {why}"


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"now": "2026-03-01T12:00:00"}, "now: must have timezone info"),
        ({"now": "9999-12-31T23:59:59Z"}, "now: must be a time from 1970 to 8999"),
        ({"heldRoom": [gang(on="a:7")]}, 'heldRoom[0].placement[0].gpus: a has no GPU "7"'),
        (
            {"heldRoom": [gang(on="a:0", topology={"required": "rack"})]},
            "heldRoom[0].topology.required: no level",
        ),
        (
            {"heldRoom": [gang(on="a:0")], "gangs": [gang("room 0 held for g")]},
            "gangs[0].name: there is already",
        ),
        ({"evictionAllowance": {"left": 1}}, "evictionAllowance.perHour: is required"),
    ],
)
def test_what_cannot_be_meant_is_an_error(fields, error):
    with pytest.raises(InputError) as caught:
        cluster(**fields)
    assert str(caught.value).startswith(error)


def test_they_are_read_from_yaml_merged_and_written_back(tmp_path):
    (tmp_path / "a.json").write_text(
        cluster(heldRoom=[gang(on="a:0")], nodes={"d": {"down": True}}).model_dump_json()
    )
    held = json.dumps([gang(on="b:0")])
    (tmp_path / "b.yaml").write_text(
        f"now: 2026-03-01T12:00:00Z\nevictionAllowance: {{perHour: 3}}\nheldRoom: {held}\n"
    )
    round = closeknit.read(tmp_path / "a.json", tmp_path / "b.yaml")
    assert (len(round.held_room), round.now.hour, round.eviction_allowance.pods) == (2, 12, 3)
    assert Round.parse(json.loads(round.model_dump_json())) == round and round.nodes_up() == set("abc")
