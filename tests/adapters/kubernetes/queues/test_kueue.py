"""Kueue's queues in files. Nodes have 8 GPUs, and so has each pod unless it says otherwise."""

import random

import pytest

from tests.adapters.kubernetes.builders import (
    GPU,
    HOST,
    from_files,
    made,
    node,
    owned,
    pod,
    racks,
    solved,
    template,
)

KUEUE, QUEUE = "kueue.x-k8s.io/v1beta2", "kueue.x-k8s.io/queue-name"


def flavor(name, **spec):
    return made(KUEUE, "ResourceFlavor", name, spec=spec)


def group(resource=GPU, **flavors):
    """Each flavor has a nominal quota, or all of its fields."""
    quotas = {name: own if isinstance(own, dict) else {"nominalQuota": own} for name, own in flavors.items()}
    listed = [{"name": name, "resources": [{"name": resource, **own}]} for name, own in quotas.items()]
    return {"coveredResources": [resource], "flavors": listed}


def queue(name, *groups, local=None, status=None, **spec):
    spec = {"namespaceSelector": {}, "resourceGroups": list(groups)} | spec
    return [
        made(KUEUE, "ClusterQueue", name, spec=spec, status=status or {}),
        made(KUEUE, "LocalQueue", name, spec={"clusterQueue": name} | (local or {})),
    ]


def job(name, into="a", pods=1, labels=None, **fields):
    spec = {"parallelism": pods, "completions": pods, "suspend": bool(into), "template": template(**fields)}
    return made("batch/v1", "Job", name, ({QUEUE: into} if into else {}) | (labels or {}), spec=spec)


def jobs(count, into="a", **fields):
    return [job(f"{into}{n}", into, **fields) for n in range(count)]


def nodes_of(*objects):
    plan = solved(from_files(*objects))
    return sorted(pod.node for one in plan.placements for pod in one.pods)


def refusal(*objects):
    plan = solved(from_files(*objects))
    assert not plan.placements
    return plan.unplaced[0].message


def kinds_of_node(**counts):
    return [node(f"{name}{n}", labels={"pay": name}) for name, count in counts.items() for n in range(count)]


F = flavor("f")
SPOT, OWNED = flavor("spot", nodeLabels={"pay": "spot"}), flavor("owned", nodeLabels={"pay": "owned"})
TAINT = {"key": "spot", "value": "true", "effect": "NoSchedule"}


@pytest.mark.parametrize(
    ("cohort", "borrowing", "lending", "started"),
    [(None, None, None, 1), ("c", None, None, 3), ("c", 8, None, 2), ("c", 0, None, 1), ("c", None, 8, 2)],
)
def test_borrowing_and_lending(cohort, borrowing, lending, started):
    own = queue("a", group(f={"nominalQuota": 8, "borrowingLimit": borrowing}), cohortName=cohort)
    other = queue("b", group(f={"nominalQuota": 16, "lendingLimit": lending}), cohortName="c")
    assert len(nodes_of(racks(5), F, own, other, jobs(5))) == started


@pytest.mark.parametrize("seed", range(25))
def test_a_queue_gets_what_kueue_calls_available(seed):
    """Kueue counts only lendable quota toward a cohort, and only usage beyond what a member keeps."""
    dice = random.Random(seed)
    parents = {"top": None, "left": "top", "a": "left", "b": "left", "c": "top"}
    quotas = {name: {"nominalQuota": dice.randint(0, 6)} for name in parents}
    for name in ("left", "a", "b", "c"):
        quotas[name]["borrowingLimit"] = dice.choice([None, None, 1, 3])
        quotas[name]["lendingLimit"] = dice.choice([None, dice.randint(0, quotas[name]["nominalQuota"])])
    used = {name: dice.randint(0, quotas[name]["nominalQuota"]) for name in "bc"}

    def below(name):
        return [child for child, parent in parents.items() if parent == name]

    def subtree(name):
        return quotas[name]["nominalQuota"] + sum(subtree(one) - kept(one) for one in below(name))

    def kept(name):
        lends = quotas[name].get("lendingLimit")
        return 0 if lends is None else max(0, subtree(name) - lends)

    def usage(name):
        return used.get(name, 0) + sum(max(0, usage(one) - kept(one)) for one in below(name))

    def available(name):
        if not parents[name]:
            return subtree(name) - usage(name)
        above, borrows = available(parents[name]), quotas[name]["borrowingLimit"]
        if borrows is not None:
            above = min(above, subtree(name) - max(kept(name), usage(name)) + borrows)
        return max(0, kept(name) - usage(name)) + above

    objects = [racks(4), F, jobs(31, gpus=1)]
    for name, parent in parents.items():
        own = group(f=quotas[name])
        if below(name):
            objects.append(made(KUEUE, "Cohort", name, spec={"parentName": parent, "resourceGroups": [own]}))
        else:
            objects += queue(name, own, cohortName=parent, status=reserving(f=used.get(name, 0)))
    assert len(nodes_of(objects)) == available("a")


def reserving(**flavors):
    listed = [{"name": name, "resources": [{"name": GPU, "total": total}]} for name, total in flavors.items()]
    return {"flavorsReservation": listed}


def test_quota_of_one_flavor_is_not_borrowed_as_another():
    queues = queue("a", group(spot=8), cohortName="c"), queue("b", group(owned=16), cohortName="c")
    assert nodes_of(kinds_of_node(spot=2, owned=2), SPOT, OWNED, *queues, jobs(4)) in (["spot0"], ["spot1"])


def test_a_pod_set_has_one_flavor():
    cluster = [kinds_of_node(spot=2, owned=2), SPOT, OWNED]
    assert "flavor" in refusal(cluster, queue("a", group(spot=8, owned=8)), job("j", pods=2))
    assert nodes_of(cluster, queue("a", group(spot=8, owned=16)), job("j", pods=2)) == ["owned0", "owned1"]


@pytest.mark.parametrize(("together", "started"), [({}, 2), ({"kueue.x-k8s.io/podset-group-name": "g"}, 0)])
def test_each_pod_set_has_its_own_unless_they_are_grouped(together, started):
    own = {"spec": {"template": template(annotations=together)}}
    spec = {"replicatedJobs": [{"name": name, "template": own} for name in ("x", "y")]}
    job_set = made("jobset.x-k8s.io/v1alpha2", "JobSet", "j", {QUEUE: "a"}, spec=spec)
    cluster = [kinds_of_node(spot=2, owned=2), SPOT, OWNED, queue("a", group(spot=8, owned=8))]
    assert len(nodes_of(cluster, job_set)) == started


@pytest.mark.parametrize(
    ("resource", "quota", "each"), [("cpu", 5, 2), ("memory", "5Gi", "2Gi"), ("pods", 2, 0)]
)
def test_other_resources_have_quotas(resource, quota, each):
    own = queue("a", group(f=64), group(resource, g=quota))
    asked = jobs(4, requests={resource: each} if each else {})
    assert len(nodes_of(racks(4), F, flavor("g"), own, asked)) == 2


def test_each_make_of_gpu_has_its_own_quota():
    amd = [node(f"amd{n}", 0, allocatable={"amd.com/gpu": "8"}) for n in range(3)]
    quotas = [{"name": GPU, "nominalQuota": 8}, {"name": "amd.com/gpu", "nominalQuota": 16}]
    both = {"coveredResources": [GPU, "amd.com/gpu"], "flavors": [{"name": "f", "resources": quotas}]}
    others = [job(f"other{n}", gpus=0, requests={"amd.com/gpu": 8}) for n in range(3)]
    assert [name[0] for name in nodes_of(racks(3), amd, F, queue("a", both), jobs(3), others)] == [*"aar"]


def test_a_flavor_with_taints_is_for_pods_that_tolerate_them():
    cluster = [racks(1), flavor("f", nodeTaints=[TAINT]), queue("a", group(f=8))]
    assert "f has the taint spot" in refusal(cluster, job("j"))
    assert nodes_of(cluster, job("j", tolerations=[TAINT]))


def test_a_pod_gets_the_tolerations_of_its_own_flavor_alone():
    nodes = [node(f"n{n}", taints=[TAINT]) for n in range(3)]
    cluster = [nodes, F, flavor("g", tolerations=[TAINT]), queue("a", group(f=16, g=8))]
    assert len(nodes_of(cluster, jobs(3))) == 1


def selecting(**labels):
    return {"namespaceSelector": {"matchLabels": labels}}


TEAM = made("v1", "Namespace", "default", {"team": "vision"})
INACTIVE = {"conditions": [{"type": "Active", "status": "False", "message": "a check is missing"}]}
CHECKS = {"admissionChecks": [{"name": "provision"}]}


@pytest.mark.parametrize(
    ("objects", "cause"),
    [
        ([], "its LocalQueue a (kueue.x-k8s.io) is not in the files"),
        (queue("a")[1:], "its ClusterQueue a (kueue.x-k8s.io) is not in the files"),
        (queue("a", group(gone=8)), "its ResourceFlavor gone (kueue.x-k8s.io) is not in the files"),
        (queue("a", group(f=8), local={"stopPolicy": "Hold"}), "its LocalQueue a is stopped"),
        (queue("a", group(f=8), stopPolicy="HoldAndDrain"), "its ClusterQueue a is stopped"),
        (queue("a", group(f=8), status=INACTIVE), "is not active: a check is missing"),
        (queue("a", group(f=8), namespaceSelector=None), "has no namespaceSelector"),
        (queue("a", group(f=8), **selecting(**{"kubernetes.io/metadata.name": "x"})), "leaves out default"),
        (queue("a", group(f=8), **selecting(team="vision")), "its Namespace default"),
        ([TEAM, queue("a", group(f=8), **selecting(team="speech"))], "leaves out default"),
        (queue("a", group("cpu", f=100)), "does not cover nvidia.com/gpu"),
        (queue("a", group(f=8), admissionChecksStrategy=CHECKS), "needs the AdmissionCheck provision"),
        (queue("a", group(f={"nominalQuota": 8, "borrowLimit": 0})), "Did you mean 'borrowingLimit'"),
    ],
)
def test_it_waits_and_says_why(objects, cause):
    assert cause in refusal(racks(1), F, objects, job("j")).replace('"', "'")


def test_a_queue_that_cannot_be_read_admits_nothing():
    with pytest.warns(match="ClusterQueue a cannot be read: .*nominalQuota"):
        assert "cannot be read" in refusal(racks(1), F, queue("a", group(f="lots")), job("j"))


def test_a_namespace_that_is_selected_is_admitted():
    assert nodes_of(racks(1), F, TEAM, queue("a", group(f=8), **selecting(team="vision")), job("j"))


def test_a_job_that_names_no_queue_gets_the_default_one():
    assert len(nodes_of(racks(2), F, queue("default", group(f=8)), job("j", None), job("k", None))) == 1


def test_a_topology_needs_a_flavor_that_has_it():
    levels = made(KUEUE, "Topology", "t", spec={"levels": [{"nodeLabel": HOST}]})
    flavors = [SPOT, flavor("owned", nodeLabels={"pay": "owned"}, topologyName="t")]
    cluster = [kinds_of_node(spot=1, owned=1), levels, flavors, queue("a", group(spot=16, owned=16))]
    asking = jobs(2, annotations={"kueue.x-k8s.io/podset-required-topology": HOST})
    assert nodes_of(cluster, asking) == ["owned0"]
    assert nodes_of(cluster, jobs(2)) == ["spot0"]


def test_what_is_admitted_already_starts_whatever_its_queue_says_now():
    made_by_job = owned("Job", "j", "batch/v1")
    made_by_job["ownerReferences"][0]["uid"] = "u"
    admitted = pod("p", labels={QUEUE: "a"}, metadata=made_by_job)
    full = queue("a", group(f=8), stopPolicy="Hold", status=reserving(f=8))
    assert nodes_of(racks(1), admitted) == nodes_of(racks(1), F, full, admitted) == ["r0n0"]


@pytest.mark.parametrize(("status", "started"), [({}, 2), (reserving(spot=8), 2), (reserving(spot=16), 1)])
def test_running_pods_count_once_under_their_flavor(status, started):
    running = pod("p", on="spot0", labels={QUEUE: "a"}, nodeSelector={"pay": "spot"})
    own = queue("a", group(owned=8, spot=16), status=status)
    assert len(nodes_of(kinds_of_node(spot=3, owned=3), SPOT, OWNED, own, running, jobs(4))) == started


def test_a_queue_of_volcano_with_the_same_name_is_another_queue():
    namesake = made("scheduling.volcano.sh/v1beta1", "Queue", "a", spec={})
    assert len(nodes_of(racks(2), F, namesake, queue("a", group(f=8)), jobs(2))) == 1


def test_a_spread_leaves_out_the_nodes_of_no_flavor():
    own = {"matchLabels": {"batch.kubernetes.io/job-name": "j"}}
    rule = {"maxSkew": 1, "topologyKey": HOST, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": own}
    spread = job("j", pods=4, gpus=1, topologySpreadConstraints=[rule])
    found = nodes_of(kinds_of_node(spot=2, owned=1), SPOT, queue("a", group(spot=8)), spread)
    assert found == ["spot0", "spot0", "spot1", "spot1"]


BORROWING = {"reclaimWithinCohort": "Any", "borrowWithinCohort": {"policy": "LowerPriority"}}
UP_TO_4 = BORROWING | {"borrowWithinCohort": {"policy": "LowerPriority", "maxPriorityThreshold": 4}}


@pytest.mark.parametrize(
    ("policy", "quota", "victim_in", "priority", "evicts"),
    [
        ({}, 8, "a", 9, False),
        ({"withinClusterQueue": "LowerPriority"}, 8, "a", 9, True),
        ({"withinClusterQueue": "LowerPriority"}, 8, "b", 9, False),
        ({"reclaimWithinCohort": "LowerPriority"}, 8, "b", 9, True),
        ({"reclaimWithinCohort": "LowerPriority"}, 8, "b", 5, False),
        ({"reclaimWithinCohort": "Any"}, 8, "b", 1, True),
        ({"reclaimWithinCohort": "Any"}, 8, "stranger", 9, False),
        ({"reclaimWithinCohort": "Any"}, 0, "b", 9, False),
        (BORROWING, 0, "b", 9, True),
        (UP_TO_4, 0, "b", 9, False),
    ],
)
def test_a_queue_preempts_only_as_its_policy_says(policy, quota, victim_in, priority, evicts):
    queues = [
        queue("a", group(f=quota), cohortName="c", preemption=policy),
        queue("b", group(f=0), cohortName="c"),
        queue("lender", group(f=8), cohortName="c"),
        queue("stranger", group(f=0), cohortName="far"),
    ]
    notes = {"closeknit.io/preemptible": "true"}
    victim = pod("victim", on="r0n0", labels={QUEUE: victim_in}, annotations=notes, priority=5)
    plan = solved(from_files(racks(1), F, queues, victim, job("j", priority=priority)))
    assert bool(plan.evictions) == evicts


def test_a_quota_counts_the_replicas_of_a_time_sliced_gpu():
    sliced = node("n", labels={"nvidia.com/gpu.count": "2", "nvidia.com/gpu.replicas": "4"})
    assert len(nodes_of(sliced, F, queue("a", group(f=3)), jobs(8, gpus=1))) == 3
