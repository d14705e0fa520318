import pytest

from closeknit.adapters.kubernetes import Settings
from closeknit.adapters.kubernetes.volumes.claims import BIND_COMPLETED
from tests.adapters.kubernetes.builders import (
    NOW,
    RACK,
    ago,
    gang,
    holds,
    made,
    node,
    only,
    owned,
    places,
    pod,
    racks,
    snapshot_of,
    translated,
)

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
MAY_GO = {"volcano.sh/preemptable": "true"}


def cpu(amount, **more):
    return {"name": f"c{amount}", "resources": {"requests": {"cpu": amount}}, **more}


@pytest.mark.parametrize(
    ("spec", "wanted"),
    [
        ({"containers": [cpu(1), cpu("500m")]}, 1.5),
        ({"containers": [cpu(1)], "initContainers": [cpu(4)]}, 4),
        ({"containers": [cpu(1)], "initContainers": [cpu(2, restartPolicy="Always"), cpu(4)]}, 6),
        ({"containers": [cpu(3)], "initContainers": [cpu(4), cpu(2, restartPolicy="Always")]}, 5),
        ({"containers": [cpu(1)], "resources": {"requests": {"cpu": 7}}, "overhead": {"cpu": "250m"}}, 7.25),
        ({"containers": [{"resources": {"limits": {"cpu": 3}}}]}, 3),
        (
            {
                "containers": [cpu(1)],
                "status": {"containerStatuses": [{"name": "c1", "allocatedResources": {"cpu": 2}}]},
            },
            2,
        ),
    ],
)
def test_effective_requests(spec, wanted):
    assert only(translated(node("a"), pod("p", **spec)).round).roles[0].resources == {
        "cpu": wanted,
        "pods": 1,
    }


@pytest.mark.parametrize(
    ("old", "fits"),
    [
        (pod("old", on="a", status={"phase": "Succeeded"}), True),
        (pod("old", on="a", status={"phase": "Failed"}), True),
        (pod("old", on="a", metadata={"deletionTimestamp": ago(1)}), False),
        (pod("old", metadata={"deletionTimestamp": ago(1)}), True),
        (pod("old", 1, on="a", metadata=owned("DaemonSet")), False),
        (pod("old", on="a", tolerations="all of them"), False),
    ],
)
def test_who_takes_up_room(old, fits):
    assert places(node("a"), old, pod("new")) == ({"new": "a"} if fits else {})


def test_alike_running_pods_keep_their_own_names_nodes_and_volumes():
    def mounting(name):
        return [{"name": "v", "persistentVolumeClaim": {"claimName": name}}]

    pods = [pod(n, 1, on=n, labels={"n": n}, volumes=mounting(n)) for n in "ab"]
    snapshot = snapshot_of(node("a"), node("b"), pods)
    found = snapshot.translate(NOW, Settings())
    assert [(one.name, one.labels, one.placement[0].node) for one in found.round.gangs] == [
        ("default/a", {"n": "a"}, "a"),
        ("default/b", {"n": "b"}, "b"),
    ]
    assert found.pod("default/b", "main", 0).volumes == ("b",)
    assert found.gangs == {
        name: translated(node(name[-1]), one).gangs[name] for name, one in zip(found.gangs, pods, strict=True)
    }


def test_nodes_that_a_pod_may_not_use():
    taint = {"key": "mine", "effect": "NoSchedule", "timeAdded": ago(5)}
    nodes = [
        node("cordoned", unschedulable=True),
        node("down", ready={"status": "False", "lastTransitionTime": ago(5)}),
        node("full", allocatable={"pods": "1"}),
        node("amd", 0, allocatable={"amd.com/gpu": "8"}),
        node("tainted", taints=[taint]),
        pod("small", 0, on="full"),
    ]
    assert places(nodes, pod("p")) == {}
    assert places(nodes, pod("p", tolerations=[{"key": "mine", "operator": "Exists"}])) == {"p": "tainted"}
    assert places(nodes, pod("p", 0, requests={"amd.com/gpu": 8})) == {"p": "amd"}


def test_gpus_get_their_model_and_memory_from_labels():
    nvidia = node("a", labels={"nvidia.com/gpu.product": "H100", "nvidia.com/gpu.memory": "81920"})
    amd = node(
        "b",
        0,
        {"amd.com/gpu.product-name": "MI300X", "amd.com/gpu.vram": "192G"},
        allocatable={"amd.com/gpu": 8},
    )
    round = translated(nvidia, amd).round
    firsts = [round.machine_of(one).gpus[0] for one in round.nodes]
    assert [(one.model, one.memory / 2**30) for one in firsts] == [("H100", 80), ("MI300X", 192)]


def test_a_host_port_goes_to_one_pod_of_a_node():
    def serving(name, port, **fields):
        return pod(name, containers=[{"ports": [port]}], **fields)

    old = serving("old", {"containerPort": 80}, on="a", hostNetwork=True)
    assert places(node("a"), node("b"), old, serving("new", {"hostPort": 80})) == {"new": "b"}
    assert places(node("a"), old, serving("new", {"hostPort": 80, "protocol": "UDP"})) == {"new": "a"}


def term(field, key, namespaces=None, **labels):
    selector = {"matchExpressions": [{"key": k, "operator": "In", "values": [v]} for k, v in labels.items()]}
    return {field: {REQUIRED: [{"topologyKey": key, "labelSelector": selector, "namespaces": namespaces}]}}


def test_pod_affinity_and_anti_affinity():
    cluster, db = racks(2, 2), pod("db", on="r1n0", labels={"app": "db"})
    assert places(cluster, db, pod("p", affinity=term("podAffinity", RACK, app="db"))) == {"p": "r1n1"}
    assert places(cluster, db, pod("p", affinity=term("podAffinity", RACK, ["other"], app="db"))) == {}
    three = gang("g", 3, affinity=term("podAntiAffinity", RACK, app="db"))
    assert places(cluster, db, three) == {}
    own = gang("g", 2, gpus=1, labels={"app": "g"}, affinity=term("podAntiAffinity", RACK, app="g"))
    assert {name[:2] for name in places(cluster, own).values()} == {"r0", "r1"}


def test_the_anti_affinity_of_another_schedulers_pod_keeps_ours_away():
    wary = pod("wary", 1, on="r0n0", affinity=term("podAntiAffinity", RACK, app="x"))
    ours = pod("p", 1, labels={"app": "x"}, schedulerName="closeknit")
    assert places(racks(2, 1), wary, ours, schedulers=frozenset({"closeknit"})) == {"p": "r1n0"}


def test_a_spread_constraint_evens_out_just_the_pods_that_it_selects():
    spread = [{"maxSkew": 1, "topologyKey": RACK, "labelSelector": {"matchLabels": {"app": "x"}}}]
    workers = gang("g", 4, labels={"app": "x"}, topologySpreadConstraints=spread)
    launchers = [pod(f"g-l{n}", 0, labels={"scheduling.x-k8s.io/pod-group": "g"}) for n in range(2)]
    placed = places(racks(4, 4), workers, launchers)
    assert sorted(placed[f"g-{n}"][1] for n in range(4)) == list("0011")
    spread[0]["minDomains"] = 3
    assert not places(racks(4, 4), workers)


def test_a_constraint_on_a_label_that_no_node_has_is_named():
    lost = pod("lost", affinity=term("podAffinity", "example.com/row", app="x"))
    assert "podAffinity cannot be honoured" in holds(racks(2), lost, pod("p"))["default/lost"]
    assert set(places(racks(2), lost, pod("p"))) == {"p"}


def budget(name="b", **fields):
    return made("policy/v1", "PodDisruptionBudget", name, **({"spec": {"selector": {}}} | fields))


@pytest.mark.parametrize(
    ("more", "policy", "preempts"),
    [
        ([], None, True),
        ([], "Never", False),
        ([budget(status={"disruptionsAllowed": 0})], None, False),
        ([budget(status={"disruptionsAllowed": 1})], None, True),
        ([budget(spec={"selector": {}, "minAvailable": "100%"})], None, False),
        ([budget(spec={"selector": {}, "maxUnavailable": 2})], None, True),
        ([budget(name, status={"disruptionsAllowed": 1}) for name in "ab"], None, False),
    ],
)
def test_preemption_by_priority_class_within_budgets(more, policy, preempts):
    high = made("scheduling.k8s.io/v1", "PriorityClass", "high", value=10, preemptionPolicy=policy)
    old = pod("old", on="a", annotations=MAY_GO, metadata={"creationTimestamp": ago(9999)})
    assert bool(places(node("a"), high, old, more, pod("new", priorityClassName="high"))) == preempts


def test_a_budget_that_covers_no_gang_is_left_out():
    elsewhere = budget("web", spec={"selector": {"matchLabels": {"app": "web"}}, "maxUnavailable": 0})
    covering = budget(status={"disruptionsAllowed": 3})
    round = translated(node("a"), pod("old", on="a"), elsewhere, covering).round
    assert [one.pods for one in round.disruption_budgets] == [3]


def test_times_and_what_may_move():
    notes = {"closeknit.io/movable": "true", "closeknit.io/duration": "1h"}
    pods = pod("kept", 1, "a", None, notes, owned()), pod("bare", 1, "a", None, notes), pod("new")
    kept, bare, new = translated(node("a"), *pods).round.gangs
    assert (kept.movable, kept.ran_for, kept.duration, bare.movable, new.waited) == (
        True,
        60,
        3540,
        False,
        60,
    )


def test_volumes_decide_the_node_or_keep_the_pod_waiting():
    def volume_claim(**spec):
        return made("v1", "PersistentVolumeClaim", "data", None, {BIND_COMPLETED: "yes"}, spec=spec)

    user = pod("p", volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}])
    in_r1 = {"key": RACK, "values": ["r1"]}
    terms = {"nodeSelectorTerms": [{"matchExpressions": [in_r1 | {"operator": "In"}]}]}
    volume = made("v1", "PersistentVolume", "pv", spec={"nodeAffinity": {"required": terms}})
    late = made(
        "storage.k8s.io/v1",
        "StorageClass",
        "late",
        provisioner="disks.example.com",
        volumeBindingMode="WaitForFirstConsumer",
        allowedTopologies=[{"matchLabelExpressions": [in_r1]}],
    )
    assert places(racks(1, 1), user, volume_claim(volumeName="pv"), volume) == {"p": "r1n0"}
    assert places(racks(1, 1), user, volume_claim(storageClassName="late"), late) == {"p": "r1n0"}
    assert "data is not bound" in holds(racks(1), user, volume_claim())["default/p"]
    assert "data does not exist" in holds(racks(1), user)["default/p"]


def test_alike_waiting_pods_keep_their_own_names_waits_and_faults():
    pods = [pod(f"p{n}", metadata={"creationTimestamp": ago(n + 1)}) for n in range(2)]
    pods += [pod(f"bad{n}", tolerations=7) for n in range(2)]
    together = translated(node("a"), pods).round.gangs
    assert together == tuple(only(translated(node("a"), one).round) for one in pods)
    assert [(one.waited, bool(one.hold)) for one in together] == [
        (1, False),
        (2, False),
        (0, True),
        (0, True),
    ]


@pytest.mark.parametrize(
    ("stamp", "seconds", "warns"),
    [(None, 60, False), (ago(5), 0, False), (ago(3600), 60, False), ("noon", 60, True)],
)
def test_unsaved_work_counts_from_the_last_checkpoint_of_this_run(stamp, seconds, warns):
    notes = {"closeknit.io/preemptible": "true"} | ({"closeknit.io/checkpointed": stamp} if stamp else {})
    found = translated(node("a"), pod("kept", 1, "a", None, notes, owned()))
    (kept,) = found.round.gangs
    assert (kept.since_checkpoint, kept.hold) == (seconds, None)
    assert any("must be a time" in warning for warning in found.warnings) == warns
