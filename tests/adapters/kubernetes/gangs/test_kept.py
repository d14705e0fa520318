"""What quotas, stages and groups state is kept, or its gang says why it waits."""

import pytest

from tests.adapters.kubernetes.builders import GPU, ago, from_files, made, node, pod, solved, template

pytestmark = pytest.mark.filterwarnings("ignore::closeknit.adapters.read.InputWarning")
KUEUE, QUEUED = "kueue.x-k8s.io/v1beta2", {"kueue.x-k8s.io/queue-name": "lq"}
NODES = [node("n1"), node("n2")]


def with_spec(version, kind, name, labels=None, metadata=None, **spec):
    return made(version, kind, name, labels, metadata=metadata, spec=spec)


def waits(*objects):
    plan = solved(from_files(*objects))
    return {one.gang.removeprefix("default/"): one.message for one in plan.unplaced}


def cluster_queue(name, gpus, flavors=("f",), **spec):
    quotas = [{"name": one, "resources": [{"name": GPU, "nominalQuota": gpus}]} for one in flavors]
    groups = [{"coveredResources": [GPU], "flavors": quotas}]
    return with_spec(KUEUE, "ClusterQueue", name, namespaceSelector={}, resourceGroups=groups, **spec)


def kueue(gpus, **spec):
    local = with_spec(KUEUE, "LocalQueue", "lq", clusterQueue="cq")
    return [*NODES, with_spec(KUEUE, "ResourceFlavor", "f"), cluster_queue("cq", gpus, **spec), local]


def job(name, pods, gpus=8, labels=None, age=0, **fields):
    stated = {"parallelism": pods, "completions": pods, "template": template(gpus, **fields)}
    return with_spec("batch/v1", "Job", name, labels, metadata={"creationTimestamp": ago(age)}, **stated)


def staged(first, labels=None):
    jobs = [{"name": "a", "template": {"spec": {"template": first}}}]
    after = [{"name": "a", "status": "Complete"}]
    jobs.append({"name": "b", "template": {"spec": {"template": template(8)}}, "dependsOn": after})
    return with_spec("jobset.x-k8s.io/v1alpha2", "JobSet", "j", labels, replicatedJobs=jobs)


@pytest.mark.parametrize(
    ("lender", "lends"), [({}, True), ({"stopPolicy": "Hold"}, False), ({"flavors": ("f", "gone")}, False)]
)
def test_only_an_active_cluster_queue_lends(lender, lends):
    other = cluster_queue("other", 8, cohortName="c", **lender)
    assert bool(waits(kueue(8, cohortName="c"), other, job("j", 2, labels=QUEUED))) != lends


@pytest.mark.parametrize(
    "first",
    [
        template(0, nodeSelector={"no": "where"}),
        template(1, requests={"cpu": 5000}),
        template(0, requests={"example.com/fpga": 1}),
    ],
)
def test_a_stage_that_suits_no_node_holds_its_job(first):
    assert "its stage a" in waits(NODES, staged(first))["j"]
    assert not waits(NODES, staged(template(1)))


def test_kueue_counts_all_stages():
    both = staged(template(4), QUEUED)
    assert "its stage a" in waits(kueue(11), both)["j"]
    assert not waits(kueue(12), both)
    assert len(waits(kueue(12), both, job("other", 1, 1, QUEUED))) == 1
    on_cpu = staged(template(0, requests={"cpu": 2}), QUEUED)
    assert "does not cover cpu, for its stage a" in waits(kueue(16), on_cpu)["j"]


def test_nobody_passes_the_head_of_a_strict_queue():
    big, small = job("big", 2, labels=QUEUED, age=60), job("small", 1, 4, QUEUED, age=30)
    assert list(waits(kueue(8), big, small)) == ["big"]
    assert (
        "StrictFIFO, and default/big" in waits(kueue(8, queueingStrategy="StrictFIFO"), big, small)["small"]
    )
    assert list(waits(kueue(16, queueingStrategy="StrictFIFO"), big, small)) == ["small"]
    older = job("older", 1, 1, QUEUED, age=90)
    assert set(waits(kueue(16, queueingStrategy="StrictFIFO"), big, small, older)) == {"big", "small"}
    uncovered = job("first", 1, 1, QUEUED, age=90, requests={"cpu": 1})
    assert "StrictFIFO" in waits(kueue(16, queueingStrategy="StrictFIFO"), uncovered, small)["small"]


@pytest.mark.parametrize(
    ("limit", "running", "starts"), [(2, 0, False), (3, 0, True), (5, 1, False), (6, 1, True)]
)
def test_kai_counts_a_mig_device_by_its_slices(limit, running, starts):
    mig, free = "nvidia.com/mig-3g.40gb", {"quota": -1, "limit": -1}
    amounts = {"gpu": {"quota": limit, "limit": limit}, "cpu": free, "memory": free}
    queue = with_spec("scheduling.run.ai/v2", "Queue", "team", resources=amounts)
    own = {"labels": {"kai.scheduler/queue": "team"}, "requests": {mig: 1}}
    pods = [pod("p", 0, **own), *[pod("old", 0, "n", **own)] * running]
    found = waits(node("n", 0, allocatable={mig: 2}), queue, pods)
    assert not found if starts else "MIG" in found["p"]


@pytest.mark.parametrize(("gpus", "starts"), [(4, True), (8, False)])
def test_yunikorn_s_placeholders_must_fit(gpus, starts):
    groups = f'[{{"name": "w", "minMember": 2, "minResource": {{"{GPU}": {gpus}}}}}]'
    notes = {"yunikorn.apache.org/task-group-name": "w", "yunikorn.apache.org/task-groups": groups}
    assert bool(waits(node("n"), job("j", 2, 1, annotations=notes))) != starts


@pytest.mark.parametrize(
    ("mode", "tier", "starts"), [("hard", 1, False), ("soft", 1, True), ("hard", 2, True)]
)
def test_a_hard_tier_keeps_a_job_inside_the_hypernodes(mode, tier, starts):
    members = [{"type": "Node", "selector": {"exactMatch": {"name": "in"}}}]
    leaf = with_spec("topology.volcano.sh/v1alpha1", "HyperNode", "s0", tier=1, members=members)
    tasks = [{"name": "w", "replicas": 2, "template": template(4)}]
    network = {"mode": mode, "highestTierAllowed": tier}
    own = with_spec("batch.volcano.sh/v1alpha1", "Job", "j", tasks=tasks, networkTopology=network)
    assert bool(waits(node("in", 4), node("out"), leaf, own)) != starts


def test_a_pod_names_the_claim_that_keeps_it_from_its_nodes():
    zone = "topology.kubernetes.io/zone"
    volume = with_spec("v1", "PersistentVolume", "v", {zone: "west"})
    claim = with_spec("v1", "PersistentVolumeClaim", "data", volumeName="v")
    own = pod("p", volumes=[{"name": "d", "persistentVolumeClaim": {"claimName": "data"}}])
    nodes = node("e", labels={zone: "east"}), node("w", 0, labels={zone: "west"})
    assert f"data can be used only where {zone} is west" in waits(*nodes, volume, claim, own)["p"]


def test_gpus_that_are_asked_for_in_the_wrong_place_are_named():
    assert "spec.resources" in waits(NODES, pod("p", 0, resources={"limits": {GPU: 8}}))["p"]
    assert "gpu-fraction" in waits(NODES, pod("p", 0, annotations={"gpu_fraction": "0.5"}))["p"]


@pytest.mark.parametrize(("least", "starts"), [(8, True), (9, False)])
def test_a_queue_must_have_room_for_min_resources(least, starts):
    version = "scheduling.volcano.sh/v1beta1"
    queue = with_spec(version, "Queue", "a", capability={GPU: 8})
    group = with_spec(version, "PodGroup", "g", minMember=1, queue="a", minResources={GPU: least})
    found = waits(NODES, queue, group, pod("p", 1, annotations={"scheduling.k8s.io/group-name": "g"}))
    assert not found if starts else "minResources" in found["g"]


@pytest.mark.parametrize(
    ("spec", "used", "started"),
    [
        ({"hard": {f"requests.{GPU}": 1}}, None, 0),
        ({"hard": {f"requests.{GPU}": 5}}, None, 2),
        ({"hard": {f"requests.{GPU}": 5}}, {f"requests.{GPU}": 2}, 1),
        ({"hard": {"pods": 1}}, None, 1),
        ({"hard": {"limits.cpu": 100}}, None, 0),
        ({"hard": {"pods": 0}, "scopes": ["Terminating"]}, None, 3),
        ({"hard": {"pods": 0}, "scopes": ["BestEffort"]}, None, 0),
        ({"hard": {"pods": "many"}}, None, 0),
    ],
)
def test_pods_are_made_as_far_as_a_resource_quota_allows(spec, used, started):
    quota = with_spec("v1", "ResourceQuota", "q", **spec) | {"status": {"used": used}}
    plan = solved(from_files(NODES, quota, job("j", 3, 2)))
    assert sum(len(one.pods) for one in plan.placements) == started
    assert all("ResourceQuota q" in one.message for one in plan.unplaced)


def test_a_share_of_a_card_that_is_not_known_waits():
    share = {"volcano.sh/vgpu-number": 1, "volcano.sh/vgpu-memory": 15000}
    assert "must fit one card" in waits(node("n", 0, allocatable=share), pod("p", 0, requests=share))["p"]
