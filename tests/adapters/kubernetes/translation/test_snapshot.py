import copy
import random

from closeknit import solve
from closeknit.adapters.kubernetes import Settings
from closeknit.adapters.kubernetes.objects import kinds
from tests.adapters.kubernetes.builders import (
    NOW,
    RACK,
    ago,
    allocations,
    claim,
    claiming,
    device_class,
    dra_node,
    flat,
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
    translated,
)

IN_A_RACK = {"kueue.x-k8s.io/podset-required-topology": RACK}


def test_a_pod_group_lands_in_the_rack_that_holds_it():
    placed = places(racks(2, 3), gang("g", 3, annotations=IN_A_RACK))
    assert placed == {"g-0": "r1n0", "g-1": "r1n1", "g-2": "r1n2"}


def test_claims_get_the_devices_that_no_other_claim_has():
    taken = claim("old", on="a", has=[f"gpu-{n}" for n in range(6)], users=["old"])
    objects = dra_node("a"), device_class(), taken, claiming("old", on="a"), claim("new", request(count=2))
    assert allocations(*objects, claiming("new")) == {"new": ["gpus=a/gpu-6", "gpus=a/gpu-7"]}


def test_only_the_named_schedulers_pods_are_placed_and_the_others_take_room():
    objects = racks(2), pod("theirs", on="r0n0"), pod("waiting"), pod("ours", schedulerName="closeknit")
    assert places(*objects, schedulers=frozenset({"closeknit"})) == {"ours": "r0n1"}
    found = translated(*objects, schedulers=frozenset({"closeknit"}))
    assert {name: one.ours for name, one in found.gangs.items()} == {
        "default/ours": True,
        "default/theirs": False,
    }


def test_a_gang_waits_for_its_group_its_pods_and_its_gates():
    group, *pods = gang("g", 3)
    assert "PodGroup g" in holds(racks(3), pods)["default/g"]
    assert "only 2 of the 3 pods" in holds(racks(3), group, pods[:2])["default/g"]
    pods[2]["spec"]["schedulingGates"] = [{"name": "kueue.x-k8s.io/admission"}]
    assert "g-2 has the scheduling gate kueue" in holds(racks(3), group, pods)["default/g"]
    group["spec"]["minMember"] = 2
    assert set(places(racks(3), group, pods)) == {"g-0", "g-1"}


def test_a_node_that_is_not_ready_is_closed_and_after_its_grace_gone():
    down = node("a", ready={"status": "Unknown", "lastTransitionTime": ago(100)})
    snapshot = snapshot_of(down, node("b"), node("c"), gang("g", 2, on=["a", "b"], metadata=owned()))
    found = snapshot.translate(NOW, Settings())
    assert found.round.nodes[0].unschedulable and found.stale_at == NOW + 200
    found = snapshot.translate(NOW + 230, Settings())
    assert [one.name for one in found.round.nodes] == ["b", "c"] and only(found.round).waited == 30

    (mended,) = solve(found.round, 0).placements[0].pods
    origin = found.pod("default/g", mended.role, mended.index)
    assert (mended.node, origin.name, origin.node, origin.recreated) == ("c", "g-0", "a", True)


def test_put_says_whether_a_round_could_differ():
    waiting = pod("p")
    snapshot = snapshot_of(node("a"), waiting)
    explained = waiting | {"status": {"conditions": [{"type": "PodScheduled", "status": "False"}]}}
    assert not snapshot.put(explained) and snapshot.get(kinds.POD, "default", "p") is explained
    assert not snapshot.put(made("v1", "Secret", "s"))
    assert snapshot.put(pod("p", on="a")) and snapshot.drop(waiting) and not snapshot.drop(waiting)


def test_what_has_not_changed_comes_out_as_the_same_objects():
    snapshot = snapshot_of(racks(2, 2), gang("g", 2, on=["r0n0", "r0n1"]), pod("p", on="r1n0"))
    before = snapshot.translate(NOW, Settings()).round
    snapshot.put(pod("new"))
    after = snapshot.translate(NOW + 5, Settings()).round
    assert after.nodes is before.nodes
    assert all(one is other for one, other in zip(before.gangs, after.gangs[:2], strict=True))
    cordoned = racks(2, 2)[3]
    cordoned["spec"] = {
        "unschedulable": True,
        "taints": [{"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}],
    }
    snapshot.put(cordoned)
    last = snapshot.translate(NOW + 5, Settings()).round
    assert [one is other for one, other in zip(before.nodes, last.nodes, strict=True)] == [True] * 3 + [False]
    assert last.nodes[3] == before.nodes[3].model_copy(update={"unschedulable": True})


def test_any_history_of_changes_gives_the_round_of_a_fresh_snapshot():
    zone = {"topologyKey": "zone", "labelSelector": {"matchLabels": {"app": "x"}}}
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [zone]}}
    budget = made(
        "policy/v1", "PodDisruptionBudget", "b", spec={"selector": {}}, status={"disruptionsAllowed": 1}
    )
    pool = flat(
        [
            *(
                racks(2, 2),
                dra_node("d", labels={"zone": "1"}),
                node("e", labels={"zone": "1"}),
                node("d", 4),
            ),
            *(gang("g", 3, annotations=IN_A_RACK), gang("g", 2, on=["r0n0"]), device_class(), budget),
            *(
                claim("c"),
                claim("c", on="d", has=["gpu-1"], users=["c"]),
                claiming("c"),
                claiming("c", on="d"),
            ),
            *(pod("x", labels={"app": "x"}, affinity=apart), pod("y", labels={"app": "x"}, on="e")),
            *(
                pod("z", priorityClassName="high"),
                made("scheduling.k8s.io/v1", "PriorityClass", "high", value=7),
            ),
        ]
    )
    chance, snapshot = random.Random(1), snapshot_of()
    for _ in range(400):
        for raw in chance.sample(pool, 2):
            (snapshot.put if chance.random() < 0.7 else snapshot.drop)(copy.deepcopy(raw))
        followed = snapshot.translate(NOW, Settings())
        fresh = translated([raw for kind in kinds.KINDS for raw in snapshot.all(kind).values()])
        assert {one.name: one for one in followed.round.gangs} == {one.name: one for one in fresh.round.gangs}
        assert followed.gangs == fresh.gangs
        assert [one.topology for one in followed.round.nodes] == [one.topology for one in fresh.round.nodes]
