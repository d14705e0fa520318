"""What users of other schedulers reported as bugs or wishes. The first parameters of each are as reported."""

import re
from itertools import groupby

import pytest

from tests.cases import building
from tests.cases.building import (
    cluster,
    evicted,
    gang,
    gangs,
    leaves,
    message,
    node,
    nodes,
    pods,
    role,
    started,
)


@pytest.fixture(params=[0, 1, 2], ids=["plain", "disguised", "disguised again"])
def solve(request):
    return lambda sketch: building.solve(sketch, disguise=request.param)


@pytest.mark.parametrize(("count", "gpus", "low"), [(4, 8, 2), (2, 2, 1), (6, 4, 3)])
def test_nothing_is_stopped_for_a_gang_that_still_would_not_fit(solve, count, gpus, low):
    """Kueue 5243. Enough GPUs could be freed in all, but never a whole node."""
    sketch = cluster(leaves=[count], gpus=gpus)
    for n in range(count):
        sketch += gangs(f"high{n}-", "1x1", on=f"a{n} " * (gpus - low), priority=10)
        sketch += gangs(f"low{n}-", "1x1", on=f"a{n} " * low, preemptible=True)
    plan = solve(sketch + gang("whole", f"1x{gpus}", priority=10) + gang("single", "1x1", priority=10))
    assert started(plan) == {"single"}
    assert [(each.action, each.for_) for each in plan.evictions] == [("preempt", "single")]


@pytest.mark.parametrize("racks", [[4, 4, 4, 4, 2, 2, 2, 2], [1, 2, 1, 2], [2, 3, 1, 3, 2, 3]])
def test_roles_are_placed_together(solve, racks):
    """Kueue 3887. Placed first and alone, the master would take a small rack, and add it to the ring."""
    large = [size for size in racks if size == max(racks)]
    roles = [role("master", "1x8"), role("worker", f"{sum(large) - 1}x8")]
    plan = solve(cluster(leaves=racks) + gang("train", roles=roles))
    assert list(leaves(plan, "train").values()) == large


@pytest.mark.parametrize(
    ("racks", "count", "split"), [([15, 15], 16, [8, 8]), ([4, 4], 5, [2, 3]), ([5, 5, 5], 12, [4, 4, 4])]
)
def test_a_balanced_gang_splits_evenly(solve, racks, count, split):
    """Kueue 6554."""
    plan = solve(cluster(leaves=racks) + gang("train", f"{count}x8", balance=True))
    assert sorted(leaves(plan, "train").values()) == split


@pytest.mark.parametrize(
    ("size", "lost", "spare_racks"), [(4, (1, 2), []), (2, (1, 0), [2]), (3, (0, 2), [6])]
)
def test_a_lost_pod_is_replaced_in_its_own_slices_rack(solve, size, lost, spare_racks):
    """Kueue 12344. In each rack the node of one pod is gone, and the last node is free."""
    places, sketch = [], cluster(leaves=[size, size, *spare_racks])
    for rack, index in zip("ab", lost, strict=True):
        left = [f"{rack}{n}" for n in range(size - 1)]
        places += [*left[:index], "gone", *left[index:]]
    slices = [{"size": size, "required": "leaf"}]
    plan = solve(sketch + gang("train", f"{2 * size}x8", on=" ".join(places), slices=slices))
    new = [(pod.index, pod.node) for pod in pods(plan, "train")]
    assert new == [(lost[0], f"a{size - 1}"), (size + lost[1], f"b{size - 1}")]
    assert not plan.evictions


@pytest.mark.parametrize(("free", "leaf"), [([2, 1, 1], "a"), ([1, 1, 2], "c"), ([3, 4, 2, 3], "b")])
def test_a_preferred_leaf_is_taken_where_there_is_one(solve, free, leaf):
    """Volcano 5205."""
    plan = solve(cluster(leaves=free) + gang("train", f"{max(free)}x8", preferred="leaf"))
    assert leaves(plan, "train") == {leaf: max(free)}


@pytest.mark.parametrize("free", [[1, 1, 1], [2, 3, 2], [5, 5]])
def test_a_slice_that_fits_no_leaf_waits_and_is_told_why(solve, free):
    """Volcano 5189."""
    size = max(free) + 1
    plan = solve(
        cluster(leaves=free) + gang("train", f"{size}x8", slices=[{"size": size, "required": "leaf"}])
    )
    assert not started(plan)
    assert "leaf" in message(plan, "train")
    assert re.search(rf"\b{max(free)}\b", message(plan, "train"))


@pytest.mark.parametrize("leaf_of", ["ababa", "abba", "abcabcab"])
def test_ranks_run_leaf_by_leaf_whatever_the_nodes_are_called(solve, leaf_of):
    """Volcano 4233."""
    sketch = sum((node(f"n{n}", {"leaf": leaf}) for n, leaf in enumerate(leaf_of)), cluster())
    plan = solve(sketch + gang("train", f"{len(leaf_of)}x8"))
    visited = [leaf for leaf, _ in groupby(leaf_of[int(pod.node[1:])] for pod in pods(plan, "train"))]
    assert sorted(visited) == sorted(set(leaf_of))


@pytest.mark.parametrize(("scale", "full_nodes"), [(1, 0), (2, 0), (1, 3)])
def test_two_small_moves_gather_the_free_gpus_on_one_node(solve, scale, full_nodes):
    """Volcano 3948. The nodes have 1, 2 and 1 free, so no single move leaves 4 together."""
    sketch = cluster(leaves=[3 + full_nodes], gpus=8 * scale)
    for n, sizes in enumerate([(4, 2, 1), (4, 2), (4, 2, 1), *[(8,)] * full_nodes]):
        for size in sizes:
            sketch += gang(f"job{n}-{size}", f"1x{size * scale}", on=f"a{n}", movable=True)
    plan = solve(sketch + gang("new", f"1x{4 * scale}"))
    assert started(plan) == {"new"}
    assert list(evicted(plan).values()) == ["move", "move"]
    assert plan.score.moved_gpus == 3 * scale


@pytest.mark.parametrize(("count", "waited"), [(2, "0s"), (4, "20m"), (2, "3h")])
def test_a_broken_gang_gets_the_free_node_before_a_new_one(solve, count, waited):
    """Volcano 5805. It holds even against a gang that is starving."""
    held = " ".join(f"a{n}" for n in range(count - 1))
    broken = gang("broken", f"{count}x8", on=f"{held} gone")
    plan = solve(cluster(leaves=[count]) + gang("new", "1x8", waited=waited) + broken)
    assert started(plan) == {"broken"}
    assert nodes(plan, "broken") == [f"a{count - 1}"]


@pytest.mark.parametrize(("count", "short"), [(2, "5m"), (3, "5m"), (5, "10m")])
def test_only_a_gang_that_ends_in_time_backfills(solve, count, short):
    """Volcano 748. With more than two nodes, the long gang waits although a node stays idle."""
    sketch = cluster(leaves=[count]) + gang("busy", "1x8", on="a0", duration="10m")
    sketch += gang("starving", f"{count}x8", waited="1h")
    plan = solve(sketch + gang("long", "1x8", duration="60m") + gang("short", "1x8", duration=short))
    assert started(plan) == {"short"}
    assert [(each.gang, len(each.nodes)) for each in plan.reservations] == [("starving", count)]
    assert "reserv" in message(plan, "long")


@pytest.mark.parametrize(("count", "gpus", "size", "rivals"), [(2, 8, 12, 2), (2, 2, 3, 2), (3, 8, 13, 4)])
def test_of_gangs_that_cannot_both_fit_one_starts_whole(solve, count, gpus, size, rivals):
    """scheduler-plugins 117."""
    plan = solve(cluster(leaves=[count], gpus=gpus) + gangs("job", f"{size}x1", rivals))
    assert [len(placement.pods) for placement in plan.placements] == [size]


@pytest.mark.parametrize(
    ("islands", "busy", "taken"),
    [("0011", 0, "23"), ("0011", 3, "01"), ("0101", 0, "13"), ("01101001", 2, "0356")],
)
def test_a_pod_takes_the_island_that_is_whole(solve, islands, busy, taken):
    """NVIDIA's DRA driver 214."""
    gpus = [{"name": f"gpu-{n}", "nvlink": island} for n, island in enumerate(islands)]
    sketch = cluster(leaves=[1], gpus=gpus) + gang("busy", "1x1", on=f"a0:{busy}")
    (pod,) = pods(solve(sketch + gang("train", f"1x{len(taken)}")), "train")
    assert sorted(pod.gpus) == [f"gpu-{n}" for n in taken]


@pytest.mark.parametrize(("nic_switches", "free", "nic"), [("01", 1, 1), ("10", 1, 0), ("2031", 3, 2)])
def test_a_pod_takes_the_nic_beside_its_gpu(solve, nic_switches, free, nic):
    """sriov-network-operator 736. GPU n is on switch n, and all but one are busy."""
    switches = range(len(nic_switches))
    gpus = [{"name": f"gpu-{n}", "pcie": n} for n in switches]
    nics = [{"name": f"nic-{n}", "pcie": switch} for n, switch in enumerate(nic_switches)]
    busy = gangs("busy", "1x1", on=" ".join(f"a0:{n}" for n in switches if n != free))
    plan = solve(cluster(leaves=[1], gpus=gpus, machine={"nics": nics}) + busy + gang("rdma", "1x1", nics=1))
    assert [(pod.gpus, pod.nics) for pod in pods(plan, "rdma")] == [((f"gpu-{free}",), (f"nic-{nic}",))]
