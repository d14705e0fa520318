"""Nodes have 8 GPUs. Two nodes of one leaf are 2 hops apart, and of two leaves 4."""

import random
from collections import Counter

import pytest
from pytest import approx

from closeknit.binder.shadow.once import compare_all
from deploy.local import objects
from tests.binder.filled_cache import placed
from tests.binder.shadow.watching import Watching


@pytest.fixture
def watch(tmp_path):
    def begin(*leaves, running=(), **options):
        cluster = Watching(tmp_path, *leaves, **options)
        cluster.look(*running)
        return cluster

    return begin


def both(totals, field):
    return getattr(totals.figures.theirs, field), getattr(totals.figures.ours, field)


def in_zone(pods, cluster, leaf):
    """Each pod mounts a volume that only this leaf can reach."""
    reach = {
        "nodeSelectorTerms": [{"matchExpressions": [{"key": objects.LEAF, "operator": "In", "values": leaf}]}]
    }
    spec = {"accessModes": ["ReadWriteMany"], "nodeAffinity": {"required": reach}}
    volume = objects.made("v1", "PersistentVolume", "disk", spec=spec, status={"phase": "Bound"})
    claim = objects.made("v1", "PersistentVolumeClaim", "data", "default", spec={"volumeName": "disk"})
    claim["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    cluster.put(volume, claim | {"status": {"phase": "Bound"}})
    for pod in pods:
        pod["spec"]["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    return pods


def test_a_split_gang_costs_hops_gpu_hours_and_whole_leaves(watch):
    report = watch(2, 2).look(placed("split", ["a0", "b0"]), seconds=3600)
    assert both(report.gangs, "hops") == (4, 2)
    assert both(report.gangs, "spread_gpu_hours") == approx((16, 0))
    assert both(report.gangs, "slowdown_gpu_hours") == approx((16 - 16 / 1.03, 0))  # the default at a leaf
    assert (report.free.theirs.in_used_domains, report.free.ours.in_used_domains) == approx((16, 0))
    assert report.free.theirs.total == approx(report.free.ours.total) == approx(16)
    assert [one.gang for one in report.gain_most] == ["default/split"]


def test_no_room_is_counted_twice(watch):
    """Leaf c is the only whole one. Either gang alone could have had it, but not both."""
    cluster = watch(1, 1, 2, 1, 1)
    cluster.look(placed("first", ["a0", "b0"]))
    assert both(cluster.look(placed("second", ["d0", "e0"])).gangs, "hops") == (8, 6)


def test_a_gang_that_ran_before_stays_where_it_is_and_is_not_compared(watch):
    cluster = watch(2, 2, running=[placed("old", ["a0", "b0"])])
    report = cluster.look(placed("new", ["a1", "b1"]), seconds=60)
    assert (report.gangs.started, both(report.gangs, "hops")) == (1, (4, 4))


def test_a_gang_goes_only_where_its_volume_can_be_reached(watch):
    cluster = watch(1, 1, 2)
    report = cluster.look(in_zone(placed("split", ["a0", "b0"]), cluster, ["a", "b"]))
    assert both(report.gangs, "hops") == (4, 4)
    assert [(one.hops, one.our_hops) for one in compare_all(cluster.translated())] == [(4, 4)]


def test_two_gangs_that_block_each_other_are_half_started_and_one_would_run(watch):
    cluster = watch(4)
    pods = placed("x", ["a0", "a1", None]), placed("y", ["a2", "a3", None])
    cluster.look(*pods, seconds=5)
    report = cluster.look(seconds=3600)
    assert (report.gangs.half_started, report.gangs.sooner) == (2, 1)
    assert both(report.gangs, "half_started_gpu_hours") == approx((32, 0))
    assert both(report.gangs, "wait_hours") == approx((2, 1))
    assert both(report.gangs, "wait_gpu_hours") == approx((48, 24))


def test_pods_that_are_bound_one_by_one_are_one_gang_and_no_wait(watch):
    cluster = watch(2, 2)
    cluster.look(placed("slow", ["a0", None]), seconds=2)
    report = cluster.look(placed("slow", ["a0", "b0"]), seconds=60)
    assert (report.gangs.compared, report.gangs.half_started, both(report.gangs, "wait_hours")) == (
        1,
        0,
        (0, 0),
    )


def test_a_gated_gang_waits_on_neither_side(watch):
    pods = placed("queued", [None, None])
    for pod in pods:
        pod["spec"]["schedulingGates"] = [{"name": "kueue.x-k8s.io/admission"}]
    assert both(watch(2).look(pods, seconds=600).gangs, "wait_hours") == (0, 0)


def test_a_gang_that_closeknit_would_have_had_no_room_for_counts_against_it(watch):
    """The twin gives leaf c to `split`. `picky` may run nowhere else."""
    cluster = watch(1, 1, 2)
    cluster.look(placed("split", ["a0", "b0"]))
    cluster.look(in_zone(placed("picky", ["c0", "c1"]), cluster, ["c"]), seconds=1800)
    cluster.end("split")
    report = cluster.look(seconds=60)
    assert (report.gangs.later, both(report.gangs, "wait_gpu_hours")) == (1, approx((0, 8)))
    assert [one.gang for one in report.lose_most] == ["default/picky"]


def test_a_gang_that_it_cannot_place_stays_and_the_twin_makes_way(watch):
    cluster = watch(1, 1, 2)
    cluster.look(placed("split", ["a0", "b0"]))
    odd = placed("odd", ["c0", "c1"])
    for pod in odd:
        pod["spec"]["nodeSelector"] = {"no-node": "has-this"}
    report = cluster.look(odd, seconds=60)
    assert (report.gangs.started, report.gangs.compared, both(report.gangs, "hops")) == (2, 1, (4, 4))
    assert report.free.ours.total == 0


def test_a_twin_whose_node_goes_is_placed_again(watch):
    cluster = watch(1, 1, 2)
    cluster.look(placed("split", ["a0", "b0"]))
    cluster.remove("c1")
    assert both(cluster.look().gangs, "hops") == (4, 4)


def test_a_job_that_is_made_again_counts_again(watch):
    cluster = watch(2, 2)
    cluster.look(placed("split", ["a0", "b0"]))
    again = placed("split", ["a0", "b0"])
    for pod in again:
        pod["metadata"]["uid"] = f"second {pod['metadata']['name']}"
    assert both(cluster.look(again).gangs, "hops") == (8, 4)


@pytest.mark.parametrize(("gap", "hours"), [(600, 2), (7200, 1)])
def test_a_restart_loses_and_repeats_nothing(watch, gap, hours):
    """After a long gap the twin starts anew, so `split` then stays where it is."""
    cluster = watch(2, 2)
    cluster.look(placed("split", ["a0", "b0"]), seconds=3600)
    cluster.watcher.save(cluster.now)
    cluster.restart(after=gap)
    report = cluster.look(seconds=3600)
    assert (report.gangs.compared, both(report.gangs, "hops")) == (1, (4, 2))
    assert report.gangs.figures.theirs.spread_gpu_hours == approx(16 * hours)
    assert (report.watched_seconds, report.until - report.since) == approx((7200, 7200 + gap))


def test_single_pods_have_their_own_totals_and_the_record_stays_small(watch):
    cluster = watch(4, 4)
    for turn in range(25):
        singles = [placed(f"single{turn}-{n}", ["a1"], gpus=1) for n in range(8)]
        cluster.look(placed(f"gang{turn}", ["a0", "b0"]), *singles, seconds=1)
        cluster.end(f"gang{turn}", *(f"single{turn}-{n}" for n in range(8)))
    report = cluster.look(seconds=10)
    assert (report.gangs.started, report.single_pods.started) == (25, 200)
    assert len(report.gain_most) == 20 and all(one.pods == 2 for one in report.gain_most)
    assert cluster.store.path.stat().st_size < 10_000


def test_once_puts_gangs_first(watch):
    running = [placed("a-single", ["a1"]), placed("tight", ["c0", "c1"]), placed("wide", ["a0", "b0"])]
    compared = compare_all(watch(2, 2, 2, running=running).translated())
    assert [(one.gang[8:], one.hops, one.our_hops) for one in compared] == [
        ("wide", 4, 2),
        ("tight", 2, 2),
        ("a-single", 0, 0),
    ]


def test_under_a_random_scheduler_the_twin_holds_the_same_pods_and_overfills_no_node(watch):
    cluster, chance, running = watch(4, 4, 4), random.Random(1), {}
    nodes = [f"{leaf}{index}" for leaf in "abc" for index in range(4)]
    for turn in range(40):
        idle = [node for node in nodes if not any(node in own for own in running.values())]
        if len(idle) >= (size := chance.randint(1, 4)):
            running[f"g{turn}"] = chance.sample(idle, size)
            cluster.put(placed(f"g{turn}", running[f"g{turn}"]))
        else:
            cluster.end(name := chance.choice(list(running)))
            del running[name]
        report = cluster.look(seconds=30)
        twin = Counter(place.node for place in cluster.watcher.record.places.values())
        assert len(twin) == twin.total() == sum(map(len, running.values()))
    theirs, ours = both(report.gangs, "hops")
    assert ours < theirs and report.free.ours.total == approx(report.free.theirs.total)
