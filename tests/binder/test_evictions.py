"""Preemption, moves and lost nodes."""

import pytest

from closeknit.adapters.kubernetes import Settings
from closeknit.binder.snapshot import take
from closeknit.kube.client.events import timestamp
from closeknit.kube.client.resources import NODES, PODS
from closeknit.kube.client.writing import delete, patch
from closeknit.planning.explain import explain
from deploy.local import objects
from deploy.local.control_plane import until
from deploy.local.objects import gang, job, made
from tests.binder.world import BUDGETS
from tests.sampling import is_whole

PREEMPTIBLE = {"closeknit.io/preemptible": "true"}
MOVABLE = {"closeknit.io/movable": "true", "closeknit.io/preemptible": "false"}
ONE_LEAF = {"kueue.x-k8s.io/podset-required-topology": objects.LEAF}


def urgent(name, size):
    return job(name, size, priorityClassName="urgent")


def leaving(world):
    return [pod for pod in world.all(PODS) if "deletionTimestamp" in pod["metadata"]]


def explained(world, name):
    return explain(take(world.api, Settings(), None, False)[0], f"default/{name}").model_dump_json()


def test_nothing_is_evicted_unless_that_is_allowed(world):
    world.nodes(2)
    world.submit(job("low", 2, annotations=PREEMPTIBLE))
    binder = world.binder("--restart-hold=0")
    world.bound("low", 2)
    world.submit(urgent("high", 2))
    world.told("high", "evictions are off")
    assert "evictions are off" in explained(world, "high")
    assert len(world.places("low")) == 2
    assert not binder.metric("evicted_pods_total")
    world.clear_pods()
    world.submit(job("firm", 2))
    world.bound("firm", 2)
    world.submit(urgent("next", 2))
    assert "evictions are off" not in world.told("next", "not preemptible")


def test_freed_room_is_held_for_its_gang_and_the_hourly_budget_outlasts_a_restart(world):
    world.nodes(3)
    slow = {"terminationGracePeriodSeconds": 600}
    world.submit(job("low", 2, annotations=PREEMPTIBLE, **slow))
    flags = ("--allow-evictions", "--evictions-per-hour=2")
    binder = world.binder(*flags)
    world.bound("low", 2)
    world.submit(urgent("high", 3))
    first, second = until(lambda: len(pods := leaving(world)) == 2 and pods)
    assert "DisruptionTarget" in [one["type"] for one in first["status"]["conditions"]]
    delete(world.api, PODS, first, grace=0)
    world.submit(gang("small", 1))
    world.told("small", "waits")  # though two nodes are empty
    world.told("high", "held")

    binder.process.terminate()
    world.binder(*flags)
    delete(world.api, PODS, second, grace=0)
    world.bound("high", 3)
    world.settles()

    world.submit(objects.node("b0", "b"))
    world.bound("small", 1)
    world.delete(PODS, "small-0")
    world.submit(job("next", 1, annotations=PREEMPTIBLE))
    world.bound("next", 1)
    world.submit(urgent("higher", 1))
    world.told("higher", "evictions are spent")


@pytest.mark.proof
def test_a_victim_larger_than_the_hourly_budget_is_preempted_and_paid_off(world):
    """124 pods at the default of 100 an hour take 74 minutes. `make test` has 12 pods at 10 an hour."""
    size, per_hour, flags = (124, 100, ()) if is_whole() else (12, 10, ("--evictions-per-hour=10",))
    world.nodes(*[size // 4] * 8)
    for name, leaves in ("one", "abcd"), ("two", "efgh"):
        nodes = (f"{leaf}{index}" for leaf in leaves for index in range(size // 4))
        pods = gang(name, size)
        for pod, node in zip(pods, nodes, strict=True):
            pod["metadata"]["annotations"], pod["spec"]["nodeName"] = PREEMPTIBLE, node
        world.submit(pods)
    world.submit(urgent("high", 4))
    world.binder("--allow-evictions", *flags)
    world.bound("high", 4)
    assert sorted(len(world.places(name)) for name in ("one", "two")) == [0, size]
    [(when, count)] = world.journal().evictions
    world.submit(urgent("next", size - 3))
    assert count == size
    paid_off = timestamp(when + size / per_hour * 3600 + 1)
    assert paid_off in world.told("next", "evictions are spent until")
    assert f"spent until {paid_off}" in explained(world, "next")


def test_a_victim_evicts_nobody_at_once_though_its_pods_come_back_to_another_leader(world):
    world.nodes(1, 1)
    [low], [middle] = gang("low", 1), gang("middle", 1)
    for pod, node in (low, "b0"), (middle, "a0"):
        pod["metadata"]["annotations"], pod["spec"]["nodeName"] = PREEMPTIBLE, node
    middle["spec"]["priorityClassName"] = "pressing"
    world.submit(low, middle, job("high", 1, priorityClassName="urgent", nodeSelector={objects.LEAF: "a"}))
    flags = ("--allow-evictions", "--min-runtime=4s")
    first = world.binder(*flags)
    world.bound("high", 1)
    first.process.terminate()
    second = world.binder(*flags)
    until(lambda: second.logged("leading"))
    del middle["spec"]["nodeName"]
    world.submit(middle)
    world.told("middle", "evicts nobody yet")
    assert world.places("low") == ["b0"]
    assert world.bound("middle", 1) == ["b0"]


def test_a_starving_gang_reserves_the_idle_nodes_and_as_few_busy_ones_as_it_can(world):
    world.nodes(8, 8, 8, 8)
    idle = {f"{leaf}{index}" for leaf in "bcd" for index in (6, 7)}
    world.occupy(*{f"{leaf}{index}" for leaf in "abcd" for index in range(8)} - idle)
    world.submit(gang("starving", 8))
    world.binder("--starvation-after=1s")
    [reservation] = until(lambda: world.journal().reservations)
    assert len(reservation.nodes) == 8 and idle < set(reservation.nodes)
    world.submit(gang("later", 1))
    world.told("later", "reserved for default/starving")
    assert take(world.api, Settings(), None, False)[0].reservations == (reservation,)


def test_neither_a_gang_under_a_disruption_budget_nor_one_of_kueue_is_preempted(world):
    world.nodes(3)
    [admitted] = gang("admitted", 1)
    admitted["metadata"]["annotations"] = PREEMPTIBLE
    admitted["metadata"]["labels"]["kueue.x-k8s.io/queue-name"] = "team"
    world.submit(
        admitted, job("guarded", 1, annotations=PREEMPTIBLE), job("open", 1, annotations=PREEMPTIBLE)
    )
    binder = world.binder("--allow-evictions")
    world.bound("guarded", 1)
    world.bound("admitted", 1)
    place = world.bound("open", 1)
    running = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    world.set_status(PODS, world.pods("guarded")[0]["metadata"]["name"], **running)
    spec = {"minAvailable": 1, "selector": {"matchLabels": {f"{objects.GROUP}/name": "guarded"}}}
    world.submit(made("policy/v1", "PodDisruptionBudget", "guarded", "default", spec=spec))
    until(lambda: world.get(BUDGETS, "guarded")["status"].get("currentHealthy"))
    world.submit(urgent("high", 1))
    assert world.bound("high", 1) == place
    world.submit(urgent("second", 1))
    world.told("second", "waits")
    assert binder.metric("evicted_pods_total") == 1


def test_a_moved_gang_gets_its_planned_place_and_a_bare_pod_is_never_moved(world):
    world.nodes(2, 2)
    for node in ("a1", "b0", "b1"):
        patch(world.api, NODES, world.get(NODES, node), {"spec": {"unschedulable": True}})
    [bare] = gang("bare", 1)
    bare["metadata"]["annotations"], bare["spec"]["nodeName"] = MOVABLE, "b0"
    world.submit(bare, job("small", 1, annotations=MOVABLE))
    world.binder("--allow-evictions")
    assert world.bound("small", 1) == ["a0"]
    for node in ("a1", "b0", "b1"):
        patch(world.api, NODES, world.get(NODES, node), {"spec": {"unschedulable": False}})
    world.submit(job("pair", 2, annotations=ONE_LEAF))
    assert world.bound("pair", 2) == ["a0", "a1"]
    world.submit(gang("rival", 1))
    assert world.bound("small", 1) == ["b1"]
    assert world.places("bare") == ["b0"]
    assert not world.places("rival")
    world.settles()


def test_a_gang_is_mended_once_its_node_has_not_been_ready_for_the_grace_period(world):
    world.nodes(3)
    world.submit(job("train", 2))
    kept, lost = "a0", "a1"
    # Bound by the test: the binder follows its own bindings for 10 s, and would release the pod sooner.
    for pod, node in zip(
        until(lambda: len(pods := world.pods("train")) == 2 and pods), (kept, lost), strict=True
    ):
        binding = {"metadata": {"name": pod["metadata"]["name"]}, "target": {"name": node}}
        world.api.call("POST", PODS.path_of(pod, "binding"), binding)
    binder = world.binder("--allow-evictions", "--not-ready-grace=3s").ready()
    until(lambda: binder.logged("leading"))
    world.set_status(
        NODES, lost, conditions=[{"type": "Ready", "status": "Unknown", "lastTransitionTime": timestamp()}]
    )
    until(lambda: len(places := world.places("train")) == 2 and lost not in places)
    assert world.places("train")[0] == kept
    assert until(lambda: world.events("Evicted")) == [f"Evicted because {lost} is gone"]
    world.settles()
