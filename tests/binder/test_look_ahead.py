"""The binder plans on a calendar with its default flags, from the limits that jobs state anyway."""

from closeknit.kube.client.resources import PODS
from deploy.local.control_plane import until
from deploy.local.objects import gang


def limited(name, size, seconds, on=None):
    """With `on`, another scheduler has put it there."""
    pods = gang(name, size, scheduler="other" if on else "closeknit")
    for pod, node in zip(pods, on or [None] * size, strict=True):
        pod["spec"] |= {"activeDeadlineSeconds": seconds} | ({"nodeName": node} if node else {})
    return pods


def test_it_keeps_a_leaf_for_a_large_gang_while_a_short_job_backfills_it(world):
    """Three nodes are free, in two leaves. The first is whole in half an hour, and the second in a day."""
    world.nodes(3, 3)
    world.submit(limited("soon", 1, 1800, ["a0"]), limited("late", 2, 86_400, ["b0", "b1"]))
    world.binder(quick=()).ready()
    world.submit(limited("large", 3, 36_000))
    assert "3 nodes reserved for it, expected free in" in world.told("large", "could start now")

    world.submit(limited("outside", 1, 36_000))
    assert world.bound("outside", 1) == ["b2"]
    world.submit(limited("long", 1, 36_000))
    world.told("long", "reserved for default/large")
    world.submit(limited("short", 1, 600))
    assert world.bound("short", 1)[0] in ("a1", "a2")
    assert not world.places("long") and not world.places("large")
    world.submit(limited("wide", 7, 600))
    world.told("wide", "")  # so a pass has seen "short" run. A gang that ends before one is not learnt

    world.delete(PODS, "short-0")
    world.delete(PODS, "soon-0")
    assert world.bound("large", 3) == ["a0", "a1", "a2"]
    learnt = until(lambda: len(history := world.memory().history) == 2 and history, "the history")
    assert sorted(one.estimate for one in learnt) == [600, 1800]
    assert all(one.ran < 600 and one.gpus == 8 for one in learnt)
