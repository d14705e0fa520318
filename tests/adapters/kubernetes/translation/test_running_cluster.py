"""What a cluster that is already running has: nominations, finished pods, admitted gangs, unread kinds."""

import pytest

from closeknit import solve
from closeknit.adapters.kubernetes import Settings
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.models import Options
from tests.adapters.kubernetes.builders import (
    NOW,
    ago,
    claim,
    claiming,
    device_class,
    dra_node,
    from_files,
    gang,
    holds,
    made,
    node,
    only,
    owned,
    places,
    pod,
    racks,
    request,
    snapshot_of,
    spans,
    template,
    translated,
)

OURS = {"schedulers": frozenset({"closeknit"})}
INDEX = "batch.kubernetes.io/job-completion-index"


def nominee(gpus):
    return pod("vip", gpus, priority=100, status={"nominatedNodeName": "n0"})


def ours(name, gpus, priority):
    return pod(name, gpus, priority=priority, schedulerName="closeknit")


@pytest.mark.parametrize(
    ("rivals", "placed"),
    [
        ([ours("lower", 4, 10)], set()),
        ([ours("equal", 4, 100)], set()),
        ([ours("beside", 2, 10)], {"beside"}),
        ([ours("higher", 4, 101), ours("lower", 4, 10)], {"higher"}),
    ],
)
def test_nominated_room_is_taken_for_all_but_higher_priorities(rivals, placed):
    assert set(places(node("n0"), nominee(6), rivals, **OURS)) == placed


def test_a_nominee_whose_devices_are_yet_to_be_chosen_keeps_claims_off_its_node():
    vip = claiming("vip", priority=100, status={"nominatedNodeName": "n0"})
    claims = claim("vip", request(count=8)), claim("lower", request())
    rivals = claiming("lower", schedulerName="closeknit"), ours("plain", 0, 0)
    assert set(places(dra_node("n0"), device_class(), *claims, vip, *rivals, **OURS)) == {"plain"}


def test_in_files_a_nominee_waits_for_its_victims_and_then_gets_its_room():
    victim = pod("victim", 4, on="n0", metadata={"deletionTimestamp": ago(1)})
    older = pod("older", 4, priority=100, metadata={"creationTimestamp": ago(9000)})
    plan = solve(from_files(node("n0"), victim, nominee(8), older))
    assert not plan.placements
    assert "n0 is nominated" in next(one.message for one in plan.unplaced if one.gang == "default/vip")
    assert [one.gang for one in solve(from_files(node("n0"), nominee(6), older)).placements] == [
        "default/vip"
    ]


def job(size, succeeded=0, mode="Indexed", **spec):
    counts = {"parallelism": size, "completions": size, "completionMode": mode}
    return made(
        "batch/v1", "Job", "j", spec=counts | {"template": template(**spec)}, status={"succeeded": succeeded}
    )


def member(index, labels=None, **fields):
    own = {INDEX: str(index)} | (labels or {})
    return pod(f"j-{index}", labels=own, metadata=owned("Job", "j", "batch/v1"), **fields)


@pytest.mark.parametrize(
    ("mode", "spec", "minimum"),
    [("Indexed", {"subdomain": "j"}, 3), ("Indexed", {}, 1), ("NonIndexed", {"subdomain": "j"}, 1)],
)
def test_a_job_whose_pods_address_each_other_is_a_gang(mode, spec, minimum):
    assert only(from_files(node("n0"), job(3, mode=mode, **spec))).roles[0].minimum == minimum


def test_the_indexes_of_a_job_that_is_no_gang_follow_the_network():
    assert spans(from_files(racks(3, 2, 3, 2), job(10))) == {"j": "0001122233"}


@pytest.mark.parametrize(
    "labels",
    [
        {"pod-group.scheduling.sigs.k8s.io/name": "j", "pod-group.scheduling.sigs.k8s.io/min-available": "4"},
        {"kueue.x-k8s.io/pod-group-name": "j", "kueue.x-k8s.io/pod-group-total-count": "4"},
    ],
)
def test_pods_that_a_job_has_counted_as_succeeded_need_not_exist(labels):
    nodes, pods = [node("n0"), node("n1")], [member(2, labels, on="n0"), member(3, labels)]
    assert places(nodes, job(4, succeeded=2), pods) == {"j-3": "n1"}
    assert "only 2 of the 3" in holds(nodes, job(4, succeeded=1), pods)["default/j"]


@pytest.mark.parametrize(("labels", "placed"), [({}, 0), ({"kueue.x-k8s.io/queue-name": "team"}, 2)])
def test_a_gang_that_kueue_has_admitted_is_not_patient(labels, placed):
    busy = [pod("x", on="r0n0"), pod("y", on="r1n0")]
    assert (
        len(places(racks(2, 2), busy, gang("g", 2, labels=labels), options=Options(patience=1200))) == placed
    )


@pytest.mark.parametrize(
    ("kind", "waiting"),
    [
        (kinds.COSCHEDULING_GROUP, {"pair"}),
        (kinds.CONFIG_MAP, {"pair", "claiming"}),
        (kinds.HYPER_NODE, {"pair"}),
        (kinds.KUEUE_WORKLOAD, {"admitted"}),
        (kinds.VOLCANO_QUEUE, {"queued"}),
        (kinds.VOLUME, {"stateful"}),
        (kinds.TAINT_RULE, {"claiming"}),
        (kinds.BUDGET, set()),
    ],
)
def test_only_the_gangs_that_an_unread_kind_bears_on_wait_for_it(kind, waiting):
    snapshot = snapshot_of(
        dra_node("n0"),
        device_class(),
        pod("plain", 0),
        gang("pair", 2),
        pod("admitted", 0, labels={"kueue.x-k8s.io/pod-group-name": "admitted"}),
        pod("queued", 0, annotations={"scheduling.volcano.sh/queue-name": "team"}),
        pod("stateful", 0, volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "v"}}]),
        claim("c", request()),
        claiming("claiming", "c"),
    )
    snapshot.unread = {kind: "forbidden"}
    gangs = snapshot.translate(NOW, Settings()).round.gangs
    assert {one.name[8:] for one in gangs if "cannot be read: forbidden" in (one.hold or "")} == waiting


def test_nothing_is_evicted_past_budgets_that_cannot_be_read():
    objects = node("n0"), pod("low", on="n0", annotations={"closeknit.io/preemptible": "true"})
    assert only(translated(*objects).round).preemptible
    snapshot = snapshot_of(*objects)
    snapshot.unread = {kinds.BUDGET: "forbidden"}
    assert not only(snapshot.translate(NOW, Settings()).round).preemptible
