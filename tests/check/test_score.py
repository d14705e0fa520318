from itertools import combinations

import pytest
from hypothesis import given, strategies

from closeknit.check import verify
from closeknit.models import Round
from closeknit.state.cluster.cliques import disjoint_cliques, has_clique
from tests.check.samples import BOX, cluster, gang, plan, pods

LEAF = {"preferred": "leaf"}
SOFT_TAINT = {"taints": [{"key": "k", "effect": "PreferNoSchedule"}]}
ONE_ISLAND = {"gpus": [gpu | {"nvlink": 0} for gpu in BOX["gpus"]]}

SCORES = {
    "a gang without GPUs is one unit of work": (
        cluster(gang(replicas=2, gpus=0), gang("h", gpus=2)),
        plan(g="a c", h="b:01"),
        {"gangs": 2, "gpus": 2, "work": 3, "hops": 4, "excess_hops": 4},
    ),
    "two nodes are the least for eight GPUs": (
        cluster(gang(replicas=2, gpus=4)),
        plan(g="a:0123 d:0123"),
        {"hops": 6, "excess_hops": 4},
    ),
    "a cordoned node counts toward the largest domain": (
        cluster(gang(replicas=2, gpus=4), nodes={"b": {"unschedulable": True}}),
        plan(g="a:0123 c:0123"),
        {"hops": 4, "excess_hops": 2},
    ),
    "a node without a leaf is alone in one": (
        cluster(gang(replicas=2), nodes={name: {"topology": {"spine": "s0"}} for name in "ab"}),
        plan(g="a:0 b:0"),
        {"hops": 4, "opened": 16},
    ),
    "a launcher adds no hops and opens nothing, but can break a preference": (
        cluster(gang(launcher=True, topology=LEAF)),
        plan(g="c:0 launcher@d"),
        {"hops": 0, "opened": 8, "broken_preferences": 1},
    ),
    "a slices entry breaks once, however many of its runs do": (
        cluster(
            gang(replicas=4, slices=[{"size": 4, "preferred": "spine"}, {"size": 2, "preferred": "node"}])
        ),
        plan(g="a:0 b:0 c:0 d:0"),
        {"broken_preferences": 2},
    ),
    "a soft taint counts once for a role": (
        cluster(gang(replicas=2, launcher=True), nodes={"a": SOFT_TAINT, "b": SOFT_TAINT}),
        plan(g="a:0 b:0 launcher@a"),
        {"broken_preferences": 2},
    ),
    "one GPU scores no locality": (cluster(gang()), plan(g="a:0"), {"locality": 0, "locality_loss": 0}),
    "a pair across islands keeps only its NUMA points": (
        cluster(gang(replicas=2, gpus=2)),
        plan(g="a:01 b:12"),
        {"locality": 50 + 15, "locality_loss": 35},
    ),
    "the best place counts even if it is taken": (
        cluster(gang(gpus=4), gang("r", on="d:0"), nodes={"d": ONE_ISLAND}),
        plan(g="a:0123"),
        {"locality": 15, "locality_loss": 25},
    ),
    "an idle node and its idle leaf": (cluster(gang()), plan(g="a:0"), {"opened": 4 + 8}),
    "an idle node in a busy leaf": (cluster(gang(), gang("r", on="b")), plan(g="a:0"), {"opened": 4}),
    "a busy node": (cluster(gang(), gang("r", on="a:1")), plan(g="a:0"), {"opened": 0}),
    "a pod without GPUs leaves a node idle": (
        cluster(gang(), gang("r", gpus=0, on="a")),
        plan(g="a:0"),
        {"opened": 12},
    ),
    "no levels": (
        cluster(gang(), levels=[], nodes={name: {"topology": {}} for name in "abcd"}),
        plan(g="a:0"),
        {"opened": 4},
    ),
}


@pytest.mark.parametrize("name", SCORES)
def test_score(name):
    round, valid, wanted = SCORES[name]
    verdict = verify(round, valid)
    assert verdict.violations == ()
    assert {field: getattr(verdict.score, field) for field in wanted} == wanted


@pytest.mark.parametrize(
    ("obstacle", "loss"),
    [
        ({}, 25),
        (SOFT_TAINT, 25),
        ({"unschedulable": True}, 0),
        ({"taints": [{"key": "k"}]}, 0),
        ({"labels": {}}, 0),
        ({"resources": {"cpu": 1}}, 0),
        ({"gpus": [gpu | {"memory": "16Gi"} for gpu in ONE_ISLAND["gpus"]]}, 0),
        ({"gpus": [gpu | {"numa": None} for gpu in ONE_ISLAND["gpus"]]}, 0),
    ],
)
def test_a_better_node_counts_only_if_the_pod_may_use_it(obstacle, loss):
    pool = {"labels": {"pool": "x"}}
    needs = {"resources": {"cpu": 2}, "gpuMemory": "40Gi", "locality": {"numa": "required"}}
    choosy = gang(gpus=4, nodeSelector=pool["labels"], **needs)
    round = cluster(choosy, nodes={"a": pool, "d": pool | ONE_ISLAND | obstacle})
    assert verify(round, plan(g="a:0123")).score.locality_loss == loss


@pytest.mark.parametrize(("gpus", "loss"), [(36, 25), (37, 0)])
def test_islands_are_found_among_72_gpus(gpus, loss):
    """Each GPU links to all but its twin, so there are 2**36 islands of 36, and none of 37."""
    names = [f"gpu-{n}" for n in range(72)]
    peers = [[other for m, other in enumerate(names) if m // 2 != n // 2] for n in range(72)]
    node = {"name": "a", "gpus": [{"name": n, "nvlinkPeers": p} for n, p in zip(names, peers, strict=True)]}
    round = Round.parse({"nodes": [node], "gangs": [gang(gpus=gpus)]})
    assert verify(round, plan(g=[pods("a")[0] | {"gpus": names[:gpus]}])).score.locality_loss == loss


@given(strategies.integers(0, 2**28 - 1), strategies.integers(0, 8))
def test_the_clique_search_agrees_with_trying_every_subset(bits, size):
    edges = {pair for bit, pair in enumerate(combinations(range(8), 2)) if bits >> bit & 1}
    neighbours = [sum(1 << w for w in range(8) if (min(v, w), max(v, w)) in edges) for v in range(8)]
    exists = any(edges.issuperset(combinations(subset, 2)) for subset in combinations(range(8), size))
    assert has_clique(neighbours, size) == exists


@given(strategies.integers(0, 2**28 - 1), strategies.integers(1, 4))
def test_cliques_are_packed_as_well_as_by_trying_every_choice(bits, size):
    edges = {pair for bit, pair in enumerate(combinations(range(8), 2)) if bits >> bit & 1}
    neighbours = [sum(1 << w for w in range(8) if (min(v, w), max(v, w)) in edges) for v in range(8)]
    cliques = [frozenset(c) for c in combinations(range(8), size) if edges.issuperset(combinations(c, 2))]
    covers = {frozenset()}
    for clique in cliques:
        covers |= {cover | clique for cover in covers if not cover & clique}
    assert disjoint_cliques(neighbours, size) == max(map(len, covers)) // size
