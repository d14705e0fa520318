"""What an operator would expect of the network and of devices, on rounds small enough to solve on paper."""

from tests.cases.building import cluster, gang, gangs, leaves, node, nodes, pods, queue, role, solve, started

LARGE = {"count": 1, "model": "H100", "memory": "80Gi"}
SMALL = {"count": 1, "model": "A100", "memory": "40Gi"}
MIG = {
    "counters": {"slices": 7},
    "devices": [
        {"name": "7g", "classes": ["7g"], "consumes": {"slices": 7}},
        {"name": "3g-0", "classes": ["3g"], "consumes": {"slices": 3}},
        {"name": "3g-1", "classes": ["3g"], "consumes": {"slices": 3}},
    ],
}


def test_an_exclusive_gang_has_its_leaf_to_itself():
    sketch = cluster(leaves=[2, 2]) + gang("busy", "1x8", on="a0")
    plan = solve(sketch + gang("alone", "1x8", exclusive="leaf", priority=1) + gangs("other", "1x8", 2))
    assert leaves(plan, "alone") == {"b": 1}
    assert len(started(plan)) == 2


def test_level_costs_choose_between_more_nodes_and_more_leaves():
    """Leaf a has four nodes of one GPU. Leaves b and c have one node of two each."""
    others = node("b0", gpus=2) + node("c0", gpus=2) + gang("train", "4x1")
    assert leaves(solve(cluster(leaves=[4], gpus=1) + others), "train") == {"b": 2, "c": 2}
    assert leaves(solve(cluster(leaves=[4], gpus=1, level_costs={"leaf": 5}) + others), "train") == {"a": 4}


def test_a_side_level_holds_a_gang_together_across_leaves():
    sketch = cluster(side_levels=["clique"]) + node("a0", {"clique": "x"}) + node("a1", {"clique": "y"})
    plan = solve(sketch + node("b0", {"clique": "y"}) + gang("train", "2x8", required="clique"))
    assert nodes(plan, "train") == ["a1", "b0"]


def test_each_role_keeps_to_a_leaf_of_its_own_choice():
    in_a_leaf = {"required": "leaf"}
    roles = [role("prefill", "2x8", topology=in_a_leaf), role("decode", "3x8", topology=in_a_leaf)]
    plan = solve(cluster(leaves=[3, 2]) + gang("serve", roles=roles))
    assert nodes(plan, "serve", "prefill") == ["b0", "b1"]


def test_replicas_spread_over_leaves():
    chat = {"labels": {"app": "chat"}, "spread": [{"selector": {"app": "chat"}, "level": "leaf"}]}
    sketch = cluster(leaves=[1, 1, 1], gpus=3) + gang("old", "1x1", on="a0", **chat)
    plan = solve(sketch + gangs("new", "1x1", 2, **chat))
    assert sorted(nodes(plan, "new0") + nodes(plan, "new1")) == ["b0", "c0"]


def test_a_gang_joins_or_avoids_another_by_its_labels():
    sketch = cluster(leaves=[2, 1]) + gang("cache", "1x8", on="a0", labels={"app": "cache"})
    rule = [{"selector": {"app": "cache"}, "level": "leaf", "required": True}]
    plan = solve(sketch + gang("near", "1x8", affinity=rule) + gang("far", "1x8", anti_affinity=rule))
    assert (nodes(plan, "near"), nodes(plan, "far")) == (["a1"], ["b0"])


def test_shares_fill_a_gpu_and_leave_the_other_whole():
    sketch = cluster(leaves=[1], gpus=2) + gangs("half", "1x1", 2, gpu_share=0.5)
    plan = solve(sketch + gang("whole", "1x1") + gang("quarter", "1x1", gpu_share=0.25))
    assert started(plan) == {"half0", "half1", "whole"}
    assert pods(plan, "half0")[0].gpus == pods(plan, "half1")[0].gpus


def test_partitions_draw_on_the_counters_of_their_gpu():
    sketch = cluster(leaves=[1], gpus=0, machine=MIG)
    sketch += gang("large", "1x0", device_requests=[{"name": "mig", "deviceClass": "7g"}])
    plan = solve(sketch + gangs("small", "1x0", 2, device_requests=[{"name": "mig", "deviceClass": "3g"}]))
    assert started(plan) == {"small0", "small1"}


def test_a_later_alternative_is_taken_only_to_start_more():
    options = [{"name": "large", "deviceClass": "7g"}, {"name": "small", "deviceClass": "3g"}]
    for count, answer in ((1, "mig/large"), (2, "mig/small")):
        jobs = gangs("job", "1x0", count, device_requests=[{"name": "mig", "alternatives": options}])
        plan = solve(cluster(leaves=[1], gpus=0, machine=MIG) + jobs)
        assert [list(placement.pods[0].devices) for placement in plan.placements] == [[answer]] * count


def test_a_role_takes_the_one_rail_that_all_its_nodes_have():
    def nics(*rails):
        return [{"name": f"rail-{rail}", "rail": rail} for rail in rails]

    sketch = cluster(gpus=1) + node("a0", nics=nics(0, 1)) + node("a1", nics=nics(2, 1))
    plan = solve(sketch + gang("train", "2x1", nics=1, locality={"rail": "required"}))
    assert [pod.nics for pod in pods(plan, "train")] == [("rail-1",)] * 2


def test_a_ring_of_links_is_no_island():
    ring = [{"name": f"gpu-{n}", "nvlinkPeers": [f"gpu-{(n + 1) % 4}"]} for n in range(4)]
    train = gang("train", "1x3", locality={"nvlink": "required"})
    assert not started(solve(cluster(leaves=[1], gpus=ring) + train))
    assert started(solve(cluster(leaves=[1], gpus=ring, machine={"nvswitch": True}) + train))


def test_a_minimum_bandwidth_rules_out_slow_links():
    sketch = cluster() + node("a0", gpus={"count": 2, "nvlink": 0, "nvlinkBandwidth": "300GB/s"})
    sketch += node("a1", gpus={"count": 4, "nvlink": 0, "nvlinkBandwidth": "900GB/s"})
    assert nodes(solve(sketch + gang("train", "1x2", min_nvlink_bandwidth="600GB/s")), "train") == ["a1"]


def test_the_fast_model_goes_to_the_gang_that_gains_most():
    sketch = cluster() + node("a0", gpus=LARGE) + node("a1", gpus=SMALL)
    sketch += gang("little", "1x1", throughput={"H100": 1.2, "A100": 1})
    plan = solve(sketch + gang("much", "1x1", throughput={"H100": 3, "A100": 1}))
    assert (nodes(plan, "much"), nodes(plan, "little")) == (["a0"], ["a1"])


def test_a_role_runs_on_one_model_unless_it_says_otherwise():
    sketch = cluster() + node("a0", gpus=LARGE) + node("a1", gpus=SMALL)
    assert not started(solve(sketch + gang("train", "2x1")))
    assert started(solve(sketch + gang("train", "2x1", mix_models=True)))


def test_a_small_pod_leaves_the_premium_gpu_free():
    sketch = cluster() + node("a0", gpus=LARGE) + node("a1", gpus=SMALL)
    assert nodes(solve(sketch + gang("small", "1x1", gpu_memory="30Gi")), "small") == ["a1"]


def test_of_two_small_pods_the_better_tier_gets_the_premium_gpu():
    sketch = cluster() + node("a0", gpus=LARGE) + node("a1", gpus=SMALL)
    for tier in ("bronze", "gold"):
        sketch += queue(tier, tier=tier) + gang(f"{tier}-job", "1x1", gpu_memory="30Gi", queue=tier)
    assert nodes(solve(sketch), "gold-job") == ["a0"]
