from collections import Counter

import pytest

from benchmarks.replay import kueue
from closeknit.planning.replay.baselines import BASELINES
from closeknit.planning.replay.baselines.capacity import FreeCapacity
from closeknit.planning.replay.baselines.request import RequestBuilder
from closeknit.state.cluster.tree import Cluster
from tests.solver.rounds import cluster, gang, round_of


def leaves(baseline, sizes, asks):
    """The pods that it puts in each leaf, by the leaf's number."""
    round = round_of(cluster(*sizes), asks)
    room, asked = FreeCapacity(round, Cluster(round)), round.gangs[0]
    request = RequestBuilder(room).of(asked, room.slots(asked.roles[0]))
    nodes = BASELINES[baseline].choose(*request) if request else []
    return Counter(int(round.nodes[node].topology["leaf"][1:]) for node in nodes)


@pytest.mark.parametrize(
    ("baseline", "pods", "wanted"),
    [
        ("best-fit", 3, {2: 3}),  # the tightest leaf
        ("best-fit", 8, {1: 6, 0: 2}),  # the roomiest, then the tightest for the rest
        ("slurm", 3, {2: 3}),
        ("slurm", 8, {1: 6, 0: 2}),
        ("ip-sort", 3, {1: 3}),  # the largest rack
        ("ip-sort", 8, {1: 4, 2: 4}),  # evenly, since the second has exactly half
        ("node-score", 3, {0: 2, 1: 1}),  # the first pod does not look ahead
    ],
)
def test_each_baseline_keeps_its_own_rule(baseline, pods, wanted):
    assert leaves(baseline, [2, 6, 4], gang("g", pods)) == wanted


@pytest.mark.parametrize("baseline", BASELINES)
def test_every_baseline_keeps_required_levels_and_slices(baseline):
    assert leaves(baseline, [2, 6, 4], gang("g", 5, required="leaf")) == {1: 5}
    assert not leaves(baseline, [2, 6, 4], gang("g", 7, required="leaf"))
    sliced = gang("g", 9, slices=[{"size": 3, "required": "leaf"}])
    assert leaves(baseline, [2, 6, 4], sliced) == {1: 6, 2: 3}


def test_best_fit_starts_what_kueue_does(shared):
    compared = kueue.compared("1k")
    assert compared and not {
        name for name, (ours, theirs) in compared.items() if abs(ours / theirs - 1) > 0.01
    }
