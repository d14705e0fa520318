"""Greedy's choices that pay over many rounds."""

import pytest

import closeknit
from closeknit.planning.generated import generate
from closeknit.solver.construct.clearing import Clearing
from closeknit.solver.construct.shortlist import Shortlist
from tests.solver.rounds import cluster, gang, nodes, round_of


def running(name, *places, gpus=8, movable=True, **role):
    pods = [{"role": "worker", "index": index, "node": node} for index, node in enumerate(places)]
    return gang(name, len(places), gpus, **role) | {"placement": pods, "movable": movable}


def test_moves_clear_the_fewest_leaves_for_a_gang_wider_than_one():
    """Leaves of 3 with 2, 2, 2 and 1 nodes free. Two moves free two leaves whole."""
    busy = [running("a", "l0n0"), running("b", "l1n0"), running("c", "l2n0", movable=False)]
    busy.append(running("d", "l3n0", "l3n1", movable=False))
    for patience in (0, 600):
        plan = closeknit.solve(round_of(cluster(3, 3, 3, 3), *busy, gang("wide", 6), patience=patience), 0)
        assert {node[:2] for node in nodes(plan, "wide")} == {"l0", "l1"}
        assert sorted(eviction.gang for eviction in plan.evictions) == ["a", "b"]


def test_a_gang_that_has_no_tight_place_to_go_to_is_not_the_one_to_move():
    """`pair` is the least to move, and would be split. The three single nodes can go anywhere."""
    busy = [running("pair", "l0n0", "l0n1"), *(running(f"one{n}", f"l1n{n}") for n in range(3))]
    busy += [running("fixed", "l0n2", movable=False)]
    plan = closeknit.solve(round_of(cluster(5, 4, 1, 1), *busy, gang("wide", 4)), 0)
    assert plan.score.excess_hops == 0 and nodes(plan, "wide")


def test_a_share_takes_the_fullest_gpu_that_holds_it():
    def sharing(name, node, share):
        held = running(name, node, gpus=1, movable=False, gpuShare=share)
        return held | {"placement": [held["placement"][0] | {"gpus": ["gpu-0"]}]}

    busy = [sharing("a", "l0n0", 0.2), sharing("b", "l0n1", 0.6), sharing("c", "l0n2", 0.8)]
    plan = closeknit.solve(round_of(cluster(3), *busy, gang("new", 1, 1, gpuShare=0.3)), 0)
    assert nodes(plan, "new") == ["l0n1"]


def test_a_pod_does_not_take_the_cpu_that_free_gpus_need():
    """On the fuller node it would leave 4 GPUs with 2 CPUs."""
    busy = [
        running("a", "l0n0", gpus=3, movable=False, resources={"cpu": 40}),
        running("b", "l0n1", gpus=2, movable=False, resources={"cpu": 2}),
    ]
    plan = closeknit.solve(round_of(cluster(2), *busy, gang("new", 1, 1, resources={"cpu": 22})), 0)
    assert nodes(plan, "new") == ["l0n1"]


@pytest.mark.parametrize("family", ["islands", "busy"])
@pytest.mark.parametrize("seed", [1, 2])
def test_a_kept_shortlist_chooses_as_a_new_one_would(monkeypatch, family, seed):
    round, served, serves = generate(family, "1k", seed), [], Shortlist.serves
    monkeypatch.setattr(Shortlist, "serves", lambda *asked: served.append(serves(*asked)) or served[-1])
    kept = closeknit.solve(round, 0)
    monkeypatch.setattr(Shortlist, "serves", lambda *_: False)
    assert any(served) and closeknit.solve(round, 0).placements == kept.placements


def test_no_move_is_tried_where_movers_would_take_as_many_nodes_as_they_free(monkeypatch):
    """Twelve GPUs are free, but the only movers fill a node each, or are too large for the holes."""
    full = [running("a", "l0n0"), running("b", "l0n1")]
    full += [running(f"c{at}", f"l1n{at}", gpus=5) for at in range(4)]
    monkeypatch.setattr(Clearing, "run", lambda *_: pytest.fail("a domain was cleared"))
    assert not closeknit.solve(round_of(cluster(2, 4), *full, gang("new", 1)), 0).placements


def test_no_move_is_tried_where_no_one_leaf_has_small_pods_enough(monkeypatch):
    """Two nodes could be cleared, but they lie in different leaves, and the gang needs both in one."""
    half = [running("a", "l0n0", gpus=4), running("b", "l1n0", gpus=4)]
    full = [running("c", "l0n1"), running("d", "l1n1")]
    holes = [running(f"e{at}", f"l2n{at}", gpus=4, movable=False) for at in range(2)]
    round = round_of(cluster(2, 2, 2), *half, *full, *holes, gang("new", 2, required="leaf"))
    monkeypatch.setattr(Clearing, "run", lambda *_: pytest.fail("a domain was cleared"))
    assert not closeknit.solve(round, 0).placements
