"""With `invalidGangs: wait`, a bad waiting gang waits, and a bad running one frees nothing."""

import json

import pytest

import closeknit
from closeknit import InputError, Round
from closeknit.adapters.writers.documents import write_round

PODS = [{"role": "w", "index": 0, "node": "n1"}]


def gang(name, role=None, **fields):
    return {"name": name, "roles": [{"name": "w", "gpus": 8} | (role or {})]} | fields


def cluster(*gangs):
    nodes, queues = [{"name": "n1", "gpus": 8}], [{"name": "research"}]
    return {"nodes": nodes, "queues": queues, "gangs": list(gangs), "options": {"invalidGangs": "wait"}}


@pytest.mark.parametrize(
    ("bad", "errors"),
    [
        (gang("bad", {"gpus": -1}), [("invalidValue", "roles[0].gpus")]),
        (
            gang("bad", {"replica": 2}, owner="ann"),
            [("unknownField", "owner"), ("unknownField", "roles[0].replica")],
        ),
        (gang("bad", {"nodeSelecter": {}}), [("unknownField", "roles[0].nodeSelecter")]),
        (gang("bad", topology={"required": "rack"}, placement=[]), [("unknownName", "topology.required")]),
        (
            gang("bad", queue="sales", priority="high"),
            [("invalidValue", "priority"), ("unknownName", "queue")],
        ),
        (gang("bad", {"gpus": 0, "replicas": 30_000}), [("pastLimit", "roles[0].replicas")]),
        ({"name": "bad"}, [("missingField", "roles")]),
    ],
)
def test_it_waits_with_its_faults_in_this_round_and_the_next(bad, errors):
    round = Round.parse(cluster(bad, gang("good")))
    plan = closeknit.solve(round, 0)
    assert [one.gang for one in plan.placements] == ["good"] and closeknit.verify(round, plan)
    (waiting,) = plan.unplaced
    assert (waiting.gang, waiting.reason) == ("bad", "invalid")
    assert [(one.values["error"], one.values["path"]) for one in waiting.causes] == errors
    assert waiting.message.startswith(f"{errors[0][1]}: ")
    later = Round.parse(json.loads(write_round(closeknit.apply(round, plan, 60), "json")))
    assert closeknit.solve(later, 0).unplaced == plan.unplaced


@pytest.mark.parametrize(
    "running",
    [
        gang("bad", priority="high", placement=PODS),
        gang("bad", queue="sales", placement=PODS),
        gang("bad", placement=PODS[0]),
        gang("bad", placement="n1"),
        gang("bad", placment=PODS),
        gang("bad", Placement="n1"),
        gang("bad", runsOn=PODS),
        gang("bad", nodes=["n1"]),
        gang("bad", {"placement": PODS}),
        gang("bad", labels={"placement": PODS}),
    ],
)
def test_a_bad_gang_that_may_have_pods_refuses_the_round(running):
    with pytest.raises(InputError) as caught:
        Round.parse(cluster(gang("waiting", priority="high"), running, gang("good")))
    assert {one.place[:2] for one in caught.value.faults} == {("gangs", 1)}


@pytest.mark.parametrize("bad", [{"roles": []}, "a gang", gang("good", priority="high")])
def test_so_does_one_without_a_name_of_its_own(bad):
    with pytest.raises(InputError):
        Round.parse(cluster(gang("good"), bad))


def test_any_number_may_wait_also_those_that_arrive_later():
    round = Round.parse(cluster(*(gang(f"g{number}", queue="sales") for number in range(150))))
    round = round.with_gangs([gang("a", priority="high"), gang("b", queue="sales"), gang("good")])
    plan = closeknit.solve(round, 0)
    assert [one.reason for one in plan.unplaced] == ["invalid"] * 152 and plan.score.gpus == 8


def test_a_stand_in_whose_hold_is_lifted_never_starts():
    raw = json.loads(write_round(Round.parse(cluster(gang("bad", priority="high"))), "json"))
    del raw["gangs"][0]["hold"]
    assert not closeknit.solve(Round.parse(raw), 0).placements


@pytest.mark.parametrize("field", ["nodes", "pods"])
def test_a_count_of_nodes_is_no_sign_that_a_gang_runs(field):
    bad = {"name": "bad", field: 2, "roles": [{"name": "w", "gpu": 8}]}
    round = Round.parse({"gangs": [bad], "options": {"invalidGangs": "wait"}})
    (waits,) = closeknit.solve(round, 0).unplaced
    assert waits.reason == "invalid" and len(waits.causes) == 2 and "?," not in waits.message
