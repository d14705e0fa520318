"""Gangs that restart, on the real control plane. Tests stand in for the controllers that it lacks."""

import pytest

from closeknit.kube.client.resources import JOBS, NODES, PODS
from closeknit.kube.client.writing import STRATEGIC, delete, patch
from deploy.local import objects
from deploy.local.control_plane import until
from tests.binder.world import SLICES

HELD = "which is restarting"


def remove(world, job):
    options = {"gracePeriodSeconds": 0, "propagationPolicy": "Foreground"}
    world.api.call("DELETE", f"{JOBS.path('default')}/{job}", options)
    until(lambda: not world.get(JOBS, job), f"{job} to go")


def test_a_job_made_again_gets_its_nodes_back_from_the_next_leader(world):
    """Left alone, the small gang would take two of them, and the ranks would close up."""
    world.nodes(4, 1)
    first = world.binder("--lease=2s").ready()
    world.submit(objects.job("big", 4))
    assert world.bound("big", 4) == ["a0", "a1", "a2", "a3"]
    world.submit(objects.gang("small", 2))
    world.told("small", "waits")
    world.set_ready("a1", "Unknown")
    remove(world, "big")
    world.told("small", f"its room is held for default/big, {HELD}")
    first.kill()
    world.binder("--lease=2s").ready()
    world.submit(objects.job("big", 4))
    assert world.bound("big", 4) == ["a0", "b0", "a2", "a3"]
    assert not world.places("small")
    world.settles()


def test_the_hold_lapses_and_a_job_that_has_finished_has_none(world):
    world.nodes(2)
    world.binder("--restart-hold=6s").ready()
    world.submit(objects.job("cancelled", 2))
    world.bound("cancelled", 2)
    remove(world, "cancelled")
    world.submit(objects.job("done", 2))
    world.bound("done", 2)
    for pod in world.pods("done"):
        world.set_status(PODS, pod["metadata"]["name"], phase="Succeeded")
    until(lambda: not world.memory().seatings, "the seats to be forgotten")


def test_a_gang_keeps_its_spare_from_all_but_a_preemptible_class_and_takes_it_back(world):
    marked = objects.made("scheduling.k8s.io/v1", "PriorityClass", "spot", value=0)
    marked["metadata"]["annotations"] = {"closeknit.io/preemptible": "true"}
    world.nodes(3)
    (marked,) = world.submit(marked)
    try:
        world.binder("--allow-evictions", "--min-runtime=1h").ready()
        world.submit(objects.job("big", 2, annotations={"closeknit.io/spares": "leaf=1"}))
        assert world.bound("big", 2) == ["a0", "a1"]
        world.submit(objects.gang("firm", 1))
        world.told("firm", "1 spare node")
        (pod,) = objects.gang("spot", 1)
        world.submit(pod | {"spec": pod["spec"] | {"priorityClassName": "spot"}})
        assert world.bound("spot", 1) == ["a2"]
        world.set_ready("a0", "Unknown")
        remove(world, "big")
        world.submit(objects.job("big", 2, annotations={"closeknit.io/spares": "leaf=1"}))
        assert world.bound("big", 2) == ["a2", "a1"]
        assert not world.pods("spot")
    finally:
        delete(world.api, objects.resource_of(marked), marked)


def _reported(world, pod):
    health = {"name": objects.GPU, "resources": [{"resourceID": "GPU-1f", "health": "Unhealthy"}]}
    status = {"name": "main", "image": "trainer", "imageID": "", "ready": True, "restartCount": 0}
    statuses = [status | {"allocatedResourcesStatus": [health]}]
    world.set_status(PODS, pod["metadata"]["name"], containerStatuses=statuses)
    return "GPU-1f of a0 is unhealthy"


def _withheld(world, pod):
    patch(
        world.api,
        NODES,
        world.get(NODES, "a0"),
        {"status": {"allocatable": {objects.GPU: "7"}}},
        "status",
        style=STRATEGIC,
    )
    return "a0 has only 7 of its 8 GPUs"


@pytest.mark.parametrize("fault", [_reported, _withheld])
def test_an_unhealthy_gpu_is_reported_and_its_node_avoided(world, fault):
    """A pod of 5 GPUs would still fit there."""
    world.nodes(3)
    world.binder().ready()
    world.submit(objects.job("g", 2, gpus=5))
    assert world.bound("g", 2) == ["a0", "a1"]
    words = fault(world, world.pods("g")[0])
    until(lambda: any(words in one for one in world.events("UnhealthyGPU")), "the event")
    remove(world, "g")
    world.submit(objects.job("g", 2, gpus=5))
    assert world.bound("g", 2) == ["a2", "a1"]


def test_a_tainted_device_is_reported_to_the_pod_that_has_it(world):
    world.nodes(1, dra=True)
    binder = world.binder().ready()
    world.submit(objects.gang("g", 1, dra=True))
    world.bound("g", 1)
    (published,) = world.api.call("GET", SLICES.path())["items"]
    published["spec"]["devices"][0]["taints"] = [{"key": "example.com/xid", "effect": "NoSchedule"}]
    world.api.call("PUT", f"{SLICES.path()}/{published['metadata']['name']}", published)
    until(lambda: world.events("UnhealthyGPU"), "the event")
    assert [line["node"] for line in binder.logged("unhealthy GPU")] == ["a0"]
