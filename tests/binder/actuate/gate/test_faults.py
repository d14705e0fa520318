"""Whatever happens in gate mode, no gang is left half started, and no pod gated that could start."""

import signal
import threading
from threading import Event

import pytest

from closeknit.kube.client.resources import JOBS, NODES, PODS
from closeknit.kube.client.writing import patch
from deploy.local import objects
from deploy.local.control_plane import until
from deploy.local.objects import plain_job
from tests.binder.steered import GATE, bare, gated_job
from tests.sampling import is_whole

pytestmark = pytest.mark.proof

SHORT_LEASE = "--lease=3s"


def test_killed_after_each_kind_of_write(world, variant):
    """One binder after another dies, each a step further on, with its other writes still on their way."""
    world.nodes(4, 4, dra=True)
    world.submit(gated_job("train", 8, template="gpus-8"))
    until(lambda: len(world.gated()) == 8)
    shared_with_bind_mode = {"journal": (2, 1, 2), "condition": (2, 1, 8), "finalizer": (3, 1, 8)}
    moments = shared_with_bind_mode if is_whole() else {}
    for kind, nth in (moments | {"allocation": (3, 1, 8), "pin": (1, 4, 7)}).items():
        proxy = world.proxy()
        if kind == "pin":  # the others never arrive, so the gang is half pinned
            count = iter(range(1, 99))
            proxy.before = lambda this, _, count=count, nth=nth: (
                503 if this == "pin" and next(count) > nth[variant] else None
            )
        doomed = world.binder(SHORT_LEASE, proxy=proxy)
        assert proxy.once("after", kind, doomed.kill, nth[variant]).wait(120)
    assert world.gated() and world.pins("train")
    world.binder()
    assert world.bound("train", 8) == ["a0", "a1", "a2", "a3", "b0", "b1", "b2", "b3"]
    world.settles()


def test_room_is_held_against_kube_scheduler_from_before_the_first_pin_and_given_back_after_a_crash(world):
    world.nodes(2)
    world.submit(gated_job("train", 2))
    proxy, pinning = world.proxy(), Event()

    def die_before_any_pin(kind, _):
        if kind == "pin":
            doomed.kill()
            pinning.set()
        return 503 if pinning.is_set() else None

    proxy.before = die_before_any_pin
    doomed = world.binder(SHORT_LEASE, proxy=proxy)
    assert pinning.wait(120)
    world.submit(bare("rival", 1))  # the webhook is down, so it passes ungated
    world.told("rival", "Insufficient nvidia.com/gpu")
    patch(world.api, NODES, world.get(NODES, "a1"), {"spec": {"unschedulable": True}})
    world.binder()
    world.delete(PODS, "rival-0")
    until(lambda: not any("nominatedNodeName" in pod["status"] for pod in world.pods("train")))
    world.submit(bare("next", 1))
    assert world.bound("next", 1) == ["a0"]
    assert len(world.gated("train")) == 2
    world.settles()


def test_the_api_server_restarts_in_mid_commit(world, variant):
    world.nodes(4, 4, dra=True)
    world.submit(gated_job("first", 4, template="gpus-8"))
    proxy = world.proxy()
    kind = ["pin", "allocation", "condition"][variant]
    stopped = proxy.once("after", kind, lambda _: world.plane.stop("kube-apiserver"))
    world.binder(proxy=proxy)
    try:
        assert stopped.wait(120)
    finally:
        world.plane.stop("kube-apiserver")
        world.plane.start_api_server()
    world.bound("first", 4)
    world.submit(plain_job("second", 4, template="gpus-8"))
    assert world.bound("second", 4) == world.pins("second")
    world.settles()


def test_a_leader_that_froze_pins_nothing_once_it_is_replaced(world, variant):
    """Its writes were on their way, and arrive after the successor has given the room to another gang."""
    world.nodes(2, dra=True)
    world.submit(bare("first", 2, dra=True, schedulingGates=[GATE]))
    kind, proxy, arrive = ["pin", "allocation", "condition"][variant], world.proxy(), threading.Event()
    proxy.before = lambda this, path: arrive.wait(120) and None if this == kind else None
    old = world.binder(SHORT_LEASE, proxy=proxy)
    until(lambda: proxy.seen.count(kind) >= 2)
    old.process.send_signal(signal.SIGSTOP)
    patch(world.api, NODES, world.get(NODES, "a1"), {"spec": {"unschedulable": True}})
    world.steering()
    world.submit(plain_job("second", 1, template="gpus-8"))
    assert world.bound("second", 1) == world.pins("second") == ["a0"]
    arrive.set()
    old.process.send_signal(signal.SIGCONT)
    until(lambda: old.logged("lost the lease") and old.get("/readyz"))
    assert len(world.gated("first")) == 2
    world.submit(objects.node("b0", "b", dra=True), objects.node("b1", "b", dra=True))
    assert world.bound("first", 2) == ["b0", "b1"]
    world.settles()


def test_pinned_nodes_are_taken_or_die(world):
    """Each gang fills a leaf. `tight` and `cornered` may use no other node, so they cannot be mended."""
    world.nodes(2, 3, 4, 5, 3, 2)
    binder = world.steering("--bind-timeout=3s")
    tight = plain_job("tight", 2)
    tight["spec"]["template"]["spec"]["nodeSelector"] = {objects.LEAF: "a"}
    with world.scheduler_down():
        world.submit(bare("cornered", 2, nodeSelector={objects.LEAF: "f"}))
        until(lambda: not world.gated())
        for job, size in (tight, 2), (plain_job("robbed", 3), 3), (plain_job("bereft", 4), 4):
            world.submit(job)
            until(lambda job=job, size=size: len(world.pins(job["metadata"]["name"])) == size)
        world.submit(bare("bare", 5))
        until(lambda: not world.gated())
        uids = [pod["metadata"]["uid"] for pod in world.pods("bare")]
        robbed = world.pins("robbed")[1]
        world.occupy("a1", robbed, "d2", "f1")
        world.delete(NODES, "c3")
        until(lambda: len(pins := world.pins("robbed")) == 3 and robbed not in pins)
    world.bound("robbed", 3)
    world.bound("bereft", 4)
    world.bound("bare", 5)
    assert [pod["metadata"]["uid"] for pod in world.pods("bare")] == uids  # no pod of it was lost
    until(lambda: len(world.gated("tight")) == 2)
    assert not world.places("tight")
    until(lambda: not world.pods("cornered"))
    world.delete(PODS, "on-a1-0")
    assert sorted(world.bound("tight", 2)) == ["a0", "a1"]
    world.occupy("a0")  # as if it had been chosen at the same moment
    until(lambda: len(world.gated("tight")) == 2)
    world.delete(PODS, "on-a0-0")
    world.bound("tight", 2)
    world.settles(raced=True)
    assert not any(job["status"].get("failed") for job in world.all(JOBS))
    assert not world.gated() and not binder.logged("let go")
