"""KubeRay's clusters, and the jobs and services that become one."""

import pytest

from closeknit.adapters.read import InputWarning
from tests.adapters.kubernetes.builders import (
    RACK,
    from_files,
    holds,
    made,
    only,
    owned,
    places,
    pod,
    racks,
    spans,
    template,
    translated,
)

KUEUE = "kueue.x-k8s.io/"


def cluster(autoscaling=False, **group):
    workers = {"groupName": "w", "replicas": 3, "minReplicas": 1, "template": template()} | group
    head = {"template": template(0)}
    return {"headGroupSpec": head, "workerGroupSpecs": [workers], "enableInTreeAutoscaling": autoscaling}


def ray(kind="RayCluster", labels=None, status=None, **spec):
    return made("ray.io/v1", kind, "r", labels, spec=spec, status=status or {})


def members(workers, on=(), labels=None, **fields):
    own, nodes = {"ray.io/cluster": "r"} | (labels or {}), dict(enumerate(on))
    head = pod("head", 0, nodes.get(0), own | {"ray.io/node-type": "head"}, **fields)
    return [
        head,
        *(pod(f"w{n}", 8, nodes.get(n), own | {"ray.io/group": "w"}, **fields) for n in range(workers)),
    ]


def sizes(round):
    assert not only(round).hold
    return [(role.name, role.minimum, role.replicas) for role in only(round).roles]


@pytest.mark.parametrize(
    "manifest",
    [
        ray(**cluster()),
        ray("RayJob", rayClusterSpec=cluster()),
        ray("RayService", rayClusterConfig=cluster()),
    ],
)
def test_each_kind_is_one_gang_of_a_head_and_its_workers(manifest):
    assert sizes(from_files(racks(3), manifest)) == [("head", 1, 1), ("w", 3, 3)]


@pytest.mark.parametrize(
    ("spec", "workers"),
    [
        (cluster(autoscaling=True), [("w", 1, 3)]),
        (cluster(replicas=None, minReplicas=2), [("w", 2, 2)]),
        (cluster(maxReplicas=2), [("w", 2, 2)]),
        (cluster(autoscaling=True, numOfHosts=2), [("w", 2, 6)]),
        (cluster(suspend=True), []),
    ],
)
def test_the_size_of_a_worker_group(spec, workers):
    assert sizes(from_files(racks(6), ray(**spec)))[1:] == workers


def test_the_hosts_of_a_replica_start_together():
    assert len(spans(from_files(racks(5), ray(**cluster(autoscaling=True, numOfHosts=2))))["r"]) == 1 + 4


def test_a_cluster_waits_whole_on_its_queues_limit():
    queue = made("scheduling.run.ai/v2", "Queue", "q", spec={"resources": {"gpu": {"quota": 8, "limit": 8}}})
    stated = ray(labels={"kai.scheduler/queue": "q"}, **cluster(minReplicas=3))
    assert spans(from_files(racks(3), queue, stated)) == {}


def test_kais_topology_on_a_worker_group_is_kept():
    asking = template(
        annotations={"kai.scheduler/topology-required-placement": "cloud.provider.com/topology-rack"}
    )
    assert spans(from_files(racks(2, 2), ray(**cluster(template=asking)))) == {}


def test_a_job_whose_cluster_runs_makes_no_other():
    job = ray("RayJob", status={"rayClusterName": "r"}, rayClusterSpec=cluster())
    assert len(only(from_files(racks(3), job, members(3, on=["r0n0", "r0n1", "r0n2"]))).placement) == 4
    assert not from_files(racks(3), job | {"status": {"jobDeploymentStatus": "Complete"}}).gangs


def test_live_pods_wait_for_each_other_and_for_their_cluster():
    assert "only 3 of the 4 pods" in holds(racks(3), ray(**cluster()), members(2))["default/r"]
    assert "RayCluster r" in holds(racks(3), members(3))["default/r"]


def test_a_running_cluster_that_is_scaled_up_is_not_broken():
    round = translated(racks(1), ray(**cluster()), members(3, on=["r0n0"])).round
    assert sizes(round) == [("head", 1, 1), ("w", 1, 3)]


@pytest.mark.parametrize("live", [True, False])
def test_kueues_count_of_the_submitter_holds_nobody_up(live):
    counts = [{"name": name, "count": n} for name, n in {"head": 1, "w": 2, "submitter": 1}.items()]
    workload, notes = (
        made(KUEUE + "v1beta2", "Workload", "l", spec={"podSets": counts}),
        {KUEUE + "workload": "l"},
    )
    assert set(places(racks(2), workload, members(2, annotations=notes), live=live)) == {"head", "w0", "w1"}
    assert (
        "only 2 of the 3" in holds(racks(2), workload, members(1, annotations=notes), live=live)["default/r"]
    )
    submitter = pod("s", 0, None, {KUEUE + "podset": "submitter"}, notes, owned("Job", "r", "batch/v1"))
    running = members(2, on=["r0n0", "r0n1"], annotations=notes)
    assert set(places(racks(2), workload, running, submitter, live=live)) == {"s"}


@pytest.mark.parametrize(("sizes", "starts"), [((2, 2), False), ((1, 3), True)])
def test_volcanos_topology_in_kuberays_labels_is_kept(sizes, starts):
    labels = {"mode": "hard", "highest-tier-allowed": "1"}
    labels = {f"volcano.sh/network-topology-{key}": value for key, value in labels.items()}
    round = from_files(racks(*sizes), ray("RayJob", labels, rayClusterSpec=cluster()), levels=[RACK])
    assert not only(round).hold and spans(round) == ({"r": "1111"} if starts else {})


def test_worker_groups_are_told_apart_by_name():
    assert sizes(from_files(racks(3), ray(**cluster(groupName="head"))))[1] == ("head-workers", 3, 3)
    twice = cluster() | {"workerGroupSpecs": cluster()["workerGroupSpecs"] * 2}
    with pytest.warns(InputWarning, match="groupName of its own"):
        assert only(from_files(racks(6), ray(**twice))).hold
