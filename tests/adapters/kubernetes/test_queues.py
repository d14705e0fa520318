import pytest

from .objects import (
    GPU,
    from_files,
    holds,
    made,
    node,
    pod,
    racks,
    solved,
    spans,
    translated,
)

KUEUE = "kueue.x-k8s.io/v1beta2"


def stated(round):
    return {queue.name: queue.model_dump(exclude_defaults=True, exclude={"name"}) for queue in round.queues}


def test_volcano_and_kai():
    volcano = {"weight": 3, "parent": "root", "capability": {GPU: "16"}, "deserved": {GPU: 8}}
    kai = {"parentQueue": "loop", "resources": {"gpu": {"quota": 4, "limit": -1, "overQuotaWeight": 2}}}
    found = translated(
        made("scheduling.volcano.sh/v1beta1", "Queue", "v", spec=volcano),
        made("scheduling.run.ai/v2", "Queue", "loop", spec=kai),
    )
    assert stated(found.round) == {
        "v": {"parent": "root", "weight": 3, "quota": 8, "limit": 16, "borrowing": "any"},
        "loop": {"weight": 2, "quota": 4},
        "root": {},
    }
    assert "cycle" in found.warnings[0]


def test_a_closed_queue_admits_nothing():
    closed = made("scheduling.volcano.sh/v1beta1", "Queue", "v", status={"state": "Closed"})
    waiting = pod("p", annotations={"scheduling.volcano.sh/queue-name": "v"})
    assert holds(node("a"), closed, waiting) == {"default/p": "its queue v is closed"}


def cluster_queue(name, cohort=None, **flavors):
    quotas = [{"name": flavor, "resources": [{"name": GPU, **quota}]} for flavor, quota in flavors.items()]
    spec = {"cohortName": cohort, "resourceGroups": [{"coveredResources": [GPU], "flavors": quotas}]}
    return [
        made(KUEUE, "ClusterQueue", name, spec=spec),
        made(KUEUE, "LocalQueue", f"to-{name}", spec={"clusterQueue": name}),
    ]


def queued(count):
    return [pod(f"p{n}", labels={"kueue.x-k8s.io/queue-name": "to-a"}) for n in range(count)]


@pytest.mark.parametrize(
    ("cohort", "borrowing", "started"), [(None, None, 1), ("c", None, 3), ("c", 8, 2), ("c", 0, 1)]
)
def test_a_cluster_queue_borrows_from_its_cohort_within_its_limit(cohort, borrowing, started):
    own = cluster_queue("a", cohort, f={"nominalQuota": 8, "borrowingLimit": borrowing})
    assert (
        len(spans(from_files(racks(5), own, cluster_queue("b", "c", f={"nominalQuota": 16}), queued(5))))
        == started
    )


def test_flavors_choose_the_nodes_and_have_quotas_of_their_own():
    taint = {"key": "gpu", "effect": "NoSchedule"}
    nodes = [
        node(f"{model}-{n}", labels={"nvidia.com/gpu.product": model}, taints=[taint])
        for model in ("H100", "A100", "T4")
        for n in range(3)
    ]
    flavors = [
        made(
            KUEUE,
            "ResourceFlavor",
            model,
            spec={"nodeLabels": {"nvidia.com/gpu.product": model}, "tolerations": [taint]},
        )
        for model in ("H100", "A100")
    ]
    round = from_files(
        nodes, flavors, cluster_queue("a", H100={"nominalQuota": 8}, A100={"nominalQuota": 16}), queued(6)
    )
    assert sorted(one.pods[0].node[:4] for one in solved(round).placements) == ["A100", "A100", "H100"]


def test_half_a_gpu_of_quota_starts_one_half():
    spec = {"resources": {"gpu": {"quota": 0.5, "limit": 0.5}}}
    marks = {"annotations": {"gpu-fraction": "0.5"}, "labels": {"kai.scheduler/queue": "team"}}
    halves = [pod(name, gpus=0, **marks) for name in "ab"]
    round = from_files(node("n"), made("scheduling.run.ai/v2", "Queue", "team", spec=spec), halves)
    assert stated(round)["team"] == {"quota": 0.5, "limit": 0.5}
    assert len(solved(round).placements) == 1
