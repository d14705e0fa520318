"""The binder is killed or freezes at an exact write, and its successor puts things right."""

import signal
import threading

import pytest

from closeknit.kube.client.resources import CLAIMS, NODES
from closeknit.kube.client.writing import patch
from deploy.local import objects
from deploy.local.control_plane import until
from deploy.local.objects import gang, job
from tests.binder.volumes import selected_node, volume, with_volume

pytestmark = pytest.mark.proof

SHORT_LEASE = "--lease=3s"


def killed_after(world, kind, nth, *flags):
    """A binder that dies with the write's answer unread, and whose other writes are still on their way."""
    proxy = world.proxy()
    doomed = world.binder(SHORT_LEASE, *flags, proxy=proxy)
    return proxy.once("after", kind, doomed.kill, nth)


@pytest.mark.parametrize(
    ("kind", "moments"),
    [
        ("journal", (2, 1, 3)),
        ("finalizer", (3, 1, 8)),
        ("allocation", (3, 1, 8)),
        ("bind", (1, 4, 8)),
        ("condition", (1, 2, 3)),
    ],
)
def test_killed_after_a_write(world, variant, kind, moments):
    world.nodes(3, 3, dra=True)
    world.submit(gang("whole", 4, dra=True), gang("halves", 4, 4, dra=True), gang("wide", 7, dra=True))
    assert killed_after(world, kind, moments[variant]).wait(120)
    world.binder()
    world.bound("whole", 4)
    world.bound("halves", 4)
    world.told("wide", "waits")
    world.settles()


def test_claims_are_taken_back_if_the_gang_cannot_start_after_the_crash(world, variant):
    world.nodes(4, dra=True)
    world.submit(gang("train", 4, dra=True))
    assert killed_after(world, *[("allocation", 2), ("finalizer", 2), ("allocation", 4)][variant]).wait(120)
    assert world.faults()
    world.delete(NODES, "a3")
    world.binder()
    world.told("train", "waits")
    world.settles()
    assert not any(claim["status"] for claim in world.all(CLAIMS))


def test_killed_after_an_eviction(world, variant):
    world.nodes(3)
    world.submit(job("low", 3, annotations={"closeknit.io/preemptible": "true"}))
    killed = killed_after(world, "evict", variant + 1, "--allow-evictions")
    world.bound("low", 3)
    world.submit(job("high", 2, priorityClassName="urgent"))
    assert killed.wait(120)
    world.binder("--allow-evictions")
    world.bound("high", 2)
    world.settles()
    assert not world.places("low")
    assert sum(pods for _, pods in world.journal().evictions) == 3


def test_killed_after_selecting_a_node_for_a_volume(world):
    world.nodes(3)
    pods = gang("train", 2)
    world.submit(with_volume(pods[0], "one"), with_volume(pods[1], "two"))
    world.submit(pods)
    assert killed_after(world, "volume", 1).wait(120)
    world.binder()
    nodes = [until(lambda name=name: selected_node(world, name)) for name in ("one", "two")]
    world.submit(volume("one", nodes[0], "one"), volume("two", nodes[1], "two"))
    assert world.bound("train", 2) == nodes
    world.settles()


def test_a_leader_that_froze_in_mid_bind_writes_nothing_once_it_is_replaced(world, variant):
    """Its writes were on their way, and arrive after the successor has given the room to another gang."""
    world.nodes(2, dra=True)
    world.submit(gang("first", 2, dra=True))
    kind, proxy, arrive = ["bind", "allocation", "finalizer"][variant], world.proxy(), threading.Event()
    proxy.before = lambda this, path: arrive.wait(120) and None if this == kind else None
    old = world.binder(SHORT_LEASE, proxy=proxy)
    until(lambda: proxy.seen.count(kind) >= 2)
    old.process.send_signal(signal.SIGSTOP)
    patch(world.api, NODES, world.get(NODES, "a1"), {"spec": {"unschedulable": True}})
    world.submit(gang("second", 1, dra=True))
    new = world.binder()
    assert world.bound("second", 1) == ["a0"]
    arrive.set()
    old.process.send_signal(signal.SIGCONT)
    until(lambda: old.logged("lost the lease") and old.get("/readyz"))
    assert (old.metric("leader"), new.metric("leader")) == (0, 1)
    assert not world.places("first")
    world.settles()

    new.process.terminate()
    assert new.process.wait(60) == 0
    world.submit(objects.node("b0", "b", dra=True), objects.node("b1", "b", dra=True))
    assert world.bound("first", 2) == ["b0", "b1"]
    world.settles()
