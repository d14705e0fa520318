"""Volcano's and KAI's queues. Nodes have 8 GPUs and 64 CPUs, and pods 8 GPUs unless they say otherwise."""

import pytest

from closeknit.binder.plan.timers import next_deadline
from closeknit.models import Options
from tests.adapters.kubernetes.builders import (
    GPU,
    NOW,
    ago,
    from_files,
    holds,
    made,
    node,
    only,
    places,
    pod,
    racks,
    solved,
    translated,
)

UNLIMITED = {"quota": -1, "limit": -1}


def volcano(name, status=None, annotations=None, **spec):
    return made(
        "scheduling.volcano.sh/v1beta1", "Queue", name, None, annotations, spec=spec, status=status or {}
    )


def kai(name, gpu=UNLIMITED, cpu=UNLIMITED, memory=UNLIMITED, **spec):
    resources = {"gpu": gpu, "cpu": cpu, "memory": memory}
    return made("scheduling.run.ai/v2", "Queue", name, spec={"resources": resources} | spec)


def in_volcano(queue, count=1, **fields):
    notes = {"scheduling.volcano.sh/queue-name": queue, "volcano.sh/preemptable": "true"}
    return [pod(f"{queue}{n}", annotations=notes, **fields) for n in range(count)]


def in_kai(queue, count=1, name=None, priority=50, **fields):
    labels = {"kai.scheduler/queue": queue}
    return [pod(f"{name or queue}{n}", labels=labels, priority=priority, **fields) for n in range(count)]


def stated(round):
    return {queue.name: queue.model_dump(exclude_defaults=True, exclude={"name"}) for queue in round.queues}


def test_volcano_and_kai():
    found = translated(
        volcano("v", weight=3, parent="root", capability={GPU: "16"}, deserved={GPU: 8}),
        kai("loop", {"quota": 4, "limit": -1, "overQuotaWeight": 2}, parentQueue="loop"),
    )
    assert stated(found.round) == {
        "v": {"parent": "root", "weight": 3, "quota": 8, "limit": 16, "borrowing": "any"},
        "loop": {"weight": 2, "quota": 4},
        "root": {},
    }
    assert "cycle" in found.warnings[0]


@pytest.mark.parametrize(
    ("queues", "member", "started"),
    [
        ([volcano("q", capability={"cpu": 5})], in_volcano, 2),
        ([volcano("q", capability={"memory": "3G", "cpu": 0})], in_volcano, 3),
        ([volcano("top", capability={"cpu": "2500m"}), volcano("q", parent="top")], in_volcano, 1),
        ([kai("q", cpu={"quota": 0, "limit": 5000})], in_kai, 2),
        ([kai("q", memory={"quota": 0, "limit": 3000})], in_kai, 3),
    ],
)
def test_cpu_and_memory_are_limited(queues, member, started):
    assert len(places(racks(4), queues, member("q", 4, requests={"cpu": 2, "memory": "1G"}))) == started


def test_only_preemptible_gangs_of_kai_pass_a_quota_of_cpu():
    queue = kai("q", cpu={"quota": 2000, "limit": -1})
    assert len(places(racks(3), queue, in_kai("q", 3, requests={"cpu": 2}, priority=100))) == 1
    assert len(places(racks(3), queue, in_kai("q", 3, requests={"cpu": 2}))) == 3


def test_a_limit_that_kai_is_not_given_is_zero():
    objects = [racks(1), kai("q", cpu=None), in_kai("q", requests={"cpu": 1})]
    assert not places(objects)
    assert "resources.cpu.limit is not set" in translated(objects).warnings[0]
    assert places(racks(1), kai("q", cpu=None), in_kai("q"))


@pytest.mark.parametrize(("kept", "asked"), [({GPU: 8}, {}), ({"cpu": 64}, {"cpu": 60})])
def test_a_guarantee_of_volcano_is_not_lent(kept, asked):
    queues = [volcano(name, guarantee={"resource": kept}) for name in ("red", "blue")]
    assert len(places(racks(2), queues, in_volcano("red", 2, requests=asked))) == 1
    both = in_volcano("red", requests=asked) + in_volcano("blue", requests=asked)
    assert len(places(racks(2), queues, both)) == 2


def test_half_a_gpu_of_quota_starts_one_half():
    halves = in_kai("team", 2, gpus=0, annotations={"gpu-fraction": "0.5"})
    round = from_files(node("n"), kai("team", {"quota": 0.5, "limit": 0.5}), halves)
    assert stated(round)["team"] == {"quota": 0.5, "limit": 0.5}
    assert len(solved(round).placements) == 1


def test_a_queue_of_volcano_and_those_below_it_keep_to_their_node_groups():
    nodes = [node(name, labels={"volcano.sh/nodegroup-name": name}) for name in "abc"]
    required = "requiredDuringSchedulingIgnoredDuringExecution"
    affinity = {"nodeGroupAffinity": {required: ["a", "b"]}, "nodeGroupAntiAffinity": {required: ["a"]}}
    queues = [volcano("top", affinity=affinity), volcano("q", parent="top")]
    assert list(places(nodes, node("d"), queues, in_volcano("q", 4)).values()) == ["b"]


@pytest.mark.parametrize(
    ("queues", "member", "cause"),
    [
        ([], in_volcano, "its Queue q (scheduling.volcano.sh) does not exist"),
        ([], in_kai, "its Queue q (scheduling.run.ai) does not exist"),
        ([kai("q", parentQueue="top")], in_kai, "its Queue top (scheduling.run.ai) does not exist"),
        ([kai("q", parentQueue="q")], in_kai, "form a cycle"),
        ([kai("q"), kai("team", parentQueue="q")], in_kai, "has queues below it"),
        ([kai("q", {"quota": "four"})], in_kai, "cannot be read: resources.gpu.quota must be a number"),
        ([volcano("q", capability={GPU: "lots"})], in_volcano, "cannot be read: capability.nvidia.com/gpu"),
        ([volcano("q", {"state": "Closed"})], in_volcano, "its queue q is closed"),
        ([volcano("q", extendClusters=[{"name": "far"}])], in_volcano, "spec.extendClusters"),
        ([volcano("q", None, {"volcano.sh/nodegroup-resource-limits": "{}"})], in_volcano, "resource-limits"),
    ],
)
def test_it_waits_and_says_why(queues, member, cause):
    assert cause in holds(node("a"), queues, member("q"))["default/q0"]


def test_a_gang_whose_queue_is_not_known_is_not_evicted():
    assert not only(from_files(node("a"), in_kai("q", on="a"))).preemptible
    assert only(from_files(node("a"), kai("q"), in_kai("q", on="a"))).preemptible


def test_a_queue_needs_no_object_if_its_scheduler_or_a_round_brings_it():
    assert len(places(racks(2), in_volcano("default"), in_kai("default-queue"))) == 2
    round = from_files(racks(3), in_volcano("q", 3), own="queues: [{name: q, limit: 16}]")
    assert len(solved(round).placements) == 2


def evicts(*objects):
    return bool(solved(translated(node("a"), *objects).round).evictions)


def since(seconds):
    return {"on": "a", "metadata": {"creationTimestamp": ago(seconds)}}


@pytest.mark.parametrize(("reclaimable", "expected"), [(True, True), (False, False)])
def test_a_queue_of_volcano_that_is_not_reclaimable_keeps_what_it_borrows(reclaimable, expected):
    queues = volcano("guest", deserved={GPU: 1}, reclaimable=reclaimable), volcano("owner", deserved={GPU: 8})
    assert evicts(*queues, in_volcano("guest", **since(9000)), in_volcano("owner")) == expected


@pytest.mark.parametrize(("quota", "expected"), [(0, True), (8, False), (-1, False)])
def test_nothing_is_reclaimed_from_within_a_quota_of_kai(quota, expected):
    queues = kai("guest", {"quota": quota, "limit": -1}), kai("owner", {"quota": 8, "limit": -1})
    assert evicts(*queues, in_kai("guest", **since(9000)), in_kai("owner")) == expected


@pytest.mark.parametrize(("ran", "expected"), [(500, False), (700, True)])
def test_files_that_tell_an_age_keep_the_default_minimum_runtime(ran, expected):
    urgent = in_kai("q", name="urgent", priority=90, metadata={"creationTimestamp": ago(0)})
    plan = solved(from_files(node("a"), kai("q"), in_kai("q", **since(ran)), urgent))
    assert bool(plan.evictions) == expected


@pytest.mark.parametrize("field", ["preemptMinRuntime", "reclaimMinRuntime"])
@pytest.mark.parametrize(("ran", "expected"), [(3500, False), (3700, True)])
def test_kai_protects_a_gang_for_its_minimum_runtime(field, ran, expected):
    queues = kai("top", **{field: "1h0m0s"}), kai("q", parentQueue="top")
    gangs = (
        in_kai("q", **since(ran)),
        in_kai("q", name="urgent", priority=90, metadata={"creationTimestamp": ago(0)}),
    )
    assert evicts(*queues, *gangs) == expected
    plan = solved(from_files(node("a"), *queues, *gangs))
    assert plan.evictions if expected else "within minRuntime, 1h" in plan.unplaced[0].message


@pytest.mark.parametrize(("priority", "expected"), [(None, True), (101, False)])
def test_a_borrower_does_not_preempt_in_a_queue_of_higher_priority(priority, expected):
    borrowing = {"quota": 0, "limit": -1}
    queues = kai("first", borrowing, priority=priority), kai("other", borrowing)
    assert evicts(*queues, in_kai("first", **since(9000)), in_kai("other", priority=90)) == expected


def test_a_queue_of_higher_priority_gets_what_lies_beyond_quotas():
    queues = volcano("a", deserved={GPU: 8}), volcano("b", priority=1)
    started = places(racks(4), *queues, in_volcano("a", 4), in_volcano("b", 4))
    assert sorted(name[0] for name in started) == [*"abbb"]


@pytest.mark.parametrize(("delay", "expected", "stale_at"), [("30s", True, None), ("5m", False, NOW + 240)])
def test_a_gang_of_kai_preempts_only_after_its_delay(delay, expected, stale_at):
    """It has waited for a minute."""
    urgent = in_kai("q", name="urgent", priority=90, annotations={"kai.scheduler/preemption-delay": delay})
    assert evicts(kai("q"), in_kai("q", **since(9000)), urgent) == expected
    assert translated(node("a"), kai("q"), urgent).stale_at == stale_at


def test_the_binder_solves_again_when_a_queue_stops_protecting_a_gang():
    found = translated(node("a"), kai("q", preemptMinRuntime="2h"), in_kai("q", **since(3600)), pod("next"))
    patient = found.round.model_copy(update={"options": Options(starvation_after=10**6)})
    assert next_deadline(patient, NOW) == NOW + 3601
