"""What an operator would expect of queues, evictions and time, on rounds small enough to solve on paper."""

import pytest

from tests.cases.building import (
    cluster,
    evicted,
    gang,
    gangs,
    leaves,
    message,
    node,
    nodes,
    queue,
    solve,
    started,
)

H100, A100 = {"count": 8, "model": "H100"}, {"count": 8, "model": "A100"}


def test_queues_split_the_cluster_by_weight():
    """The light queue has waited longer, which counts only among equals."""
    sketch = cluster(leaves=[3]) + queue("heavy", weight=2) + queue("light")
    plan = solve(
        sketch + gangs("l", "1x8", 3, queue="light", waited="9m") + gangs("h", "1x8", 3, queue="heavy")
    )
    assert sorted(name[0] for name in started(plan)) == ["h", "h", "l"]
    assert {share.queue: share.fair_share for share in plan.queues} == {"heavy": 16, "light": 8}


def test_priority_comes_before_size():
    plan = solve(cluster(leaves=[2]) + gang("large", "2x8") + gang("urgent", "1x8", priority=1))
    assert started(plan) == {"urgent"}


def test_only_a_preemptible_gang_borrows():
    sketch = cluster(leaves=[3]) + queue("team", quota=8) + gang("first", "1x8", on="a0", queue="team")
    plan = solve(
        sketch + gang("firm", "1x8", queue="team") + gang("spot", "1x8", queue="team", preemptible=True)
    )
    assert started(plan) == {"spot"}


def test_an_owner_reclaims_its_quota_even_from_a_higher_priority():
    sketch = cluster(leaves=[2]) + queue("owner", quota=8) + queue("guest", quota=8)
    sketch += gangs("spot", "1x8", on="a0 a1", queue="guest", preemptible=True, priority=9)
    plan = solve(sketch + gangs("own", "1x8", 2, queue="owner"))
    assert len(started(plan)) == 1
    assert list(evicted(plan).values()) == ["preempt"]


@pytest.mark.parametrize(("priority", "preempts"), [(-1, False), (0, False), (1, True)])
def test_between_teams_that_share_a_quota_only_priority_counts(priority, preempts):
    sketch = (
        cluster(leaves=[1]) + queue("org", quota=16) + queue("a", parent="org") + queue("b", parent="org")
    )
    sketch += gang("running", "1x8", on="a0", queue="a", preemptible=True)
    plan = solve(sketch + gang("waiting", "1x8", queue="b", preemptible=True, priority=priority))
    assert bool(started(plan)) == bool(evicted(plan)) == preempts


def test_a_team_reclaims_a_shared_quota_from_outside_it():
    sketch = cluster(leaves=[1]) + queue("org", quota=8) + queue("team", parent="org") + queue("guest")
    sketch += gang("spot", "1x8", on="a0", queue="guest", preemptible=True, priority=9)
    assert evicted(solve(sketch + gang("own", "1x8", queue="team"))) == {"spot": "preempt"}


def test_an_elastic_gang_whose_minimum_is_within_quota_loses_only_extras():
    sketch = cluster(leaves=[2]) + queue("owner", quota=8) + queue("guest")
    sketch += gang("own", "2x8", min_replicas=1, on="a0 a1", queue="owner", preemptible=True)
    assert not solve(sketch + gang("urgent", "2x8", queue="guest", priority=9)).evictions
    (eviction,) = solve(sketch + gang("urgent", "1x8", queue="guest", priority=9)).evictions
    assert len(eviction.pods) == 1


def test_a_small_gang_within_quota_does_not_go_with_a_large_borrower():
    sketch = cluster(leaves=[1]) + queue("owner", quota=4) + queue("guest")
    for name, size in (("small", "1x1"), ("large", "1x5")):
        sketch += gang(name, size, on="a0", queue="owner", preemptible=True)
    assert not solve(sketch + gang("urgent", "1x8", queue="guest", priority=9)).evictions
    assert evicted(solve(sketch + gang("urgent", "1x7", queue="guest", priority=9))) == {"large": "preempt"}


@pytest.mark.parametrize(("model", "victims"), [("H100", {}), ("A100", {"borrowed": "preempt"})])
def test_a_queue_loses_only_the_model_that_it_borrows(model, victims):
    sketch = cluster() + node("a0", gpus=H100) + node("a1", gpus=A100)
    sketch += queue("owner", quota={"H100": 8}) + queue("guest")
    for name, on in (("owned", "a0"), ("borrowed", "a1")):
        sketch += gang(name, "1x8", on=on, queue="owner", preemptible=True)
    urgent = gang("urgent", "1x8", gpu_models=[model], queue="guest", priority=9)
    assert evicted(solve(sketch + urgent)) == victims


def test_an_owner_reclaims_only_a_model_that_its_quota_covers():
    sketch = cluster() + node("a0", gpus=H100) + node("a1", gpus=A100)
    sketch += queue("owner", quota={"H100": 8}) + queue("guest")
    sketch += gang("dear", "1x8", on="a0", queue="guest", preemptible=True, priority=9)
    sketch += gang("cheap", "1x8", on="a1", queue="guest", preemptible=True, priority=1)
    assert evicted(solve(sketch + gang("own", "1x8", queue="owner", preemptible=True))) == {"dear": "preempt"}


def test_a_queue_within_its_quota_loses_nothing_to_another():
    sketch = cluster(leaves=[1]) + queue("owner", quota=8) + queue("guest")
    sketch += gang("own", "1x8", on="a0", queue="owner", preemptible=True)
    plan = solve(sketch + gang("urgent", "1x8", queue="guest", priority=9))
    assert not started(plan)
    assert not plan.evictions


def test_a_limit_by_model_leaves_the_other_models_open():
    sketch = cluster() + node("a0", gpus=H100) + node("a1", gpus=H100) + node("a2", gpus=A100)
    plan = solve(sketch + queue("team", limit={"H100": 8}) + gangs("job", "1x8", 3, queue="team"))
    used = sorted(node for name in started(plan) for node in nodes(plan, name))
    assert used in (["a0", "a2"], ["a1", "a2"])


def test_a_parents_limit_covers_its_children():
    sketch = (
        cluster(leaves=[3]) + queue("lab", limit=16) + queue("x", parent="lab") + queue("y", parent="lab")
    )
    plan = solve(sketch + gangs("x", "1x8", 2, queue="x") + gangs("y", "1x8", 2, queue="y"))
    assert sorted(name[0] for name in started(plan)) == ["x", "y"]


def test_victims_are_those_that_free_one_leaf():
    sketch = cluster(leaves=[2, 2, 2]) + gangs("firm", "1x8", on="a0 c0")
    sketch += gangs("spot", "1x8", on="a1 b0 c1 b1", preemptible=True)
    plan = solve(sketch + gang("urgent", "2x8", priority=1))
    assert evicted(plan) == {"spot1": "preempt", "spot3": "preempt"}


def test_the_lowest_priority_is_stopped_first_even_if_it_is_larger():
    sketch = cluster(leaves=[3]) + gang("middle", "1x8", on="a0", priority=1, preemptible=True)
    plan = solve(sketch + gang("low", "2x8", on="a1 a2", preemptible=True) + gang("top", "1x8", priority=2))
    assert evicted(plan) == {"low": "preempt"}


def test_a_gang_that_has_just_started_is_left_alone():
    sketch = cluster(leaves=[1]) + gang("young", "1x8", on="a0", preemptible=True, ran_for="9m")
    assert not solve(sketch + gang("urgent", "1x8", priority=1)).evictions


def test_an_elastic_gang_shrinks_and_keeps_running():
    sketch = cluster(leaves=[4]) + gang("elastic", "4x8", on="a0 a1 a2 a3", min_replicas=2, preemptible=True)
    plan = solve(sketch + gang("urgent", "1x8", priority=1))
    (eviction,) = plan.evictions
    assert [pod.node for pod in eviction.pods] == nodes(plan, "urgent")


def test_a_whole_preemption_names_no_pods():
    sketch = cluster(leaves=[2]) + gang("elastic", "2x8", on="a0 a1", min_replicas=1, preemptible=True)
    (eviction,) = solve(sketch + gang("urgent", "2x8", priority=1)).evictions
    assert (eviction.action, eviction.pods) == ("preempt", ())


def test_nothing_is_stopped_for_extras():
    sketch = cluster(leaves=[2]) + gang("spot", "1x8", on="a0", preemptible=True)
    plan = solve(sketch + gang("elastic", "2x8", min_replicas=1, priority=1))
    assert nodes(plan, "elastic") == ["a1"]
    assert not plan.evictions


def test_a_disruption_budget_turns_the_choice_to_other_victims():
    sketch = cluster(leaves=[3], disruption_budgets=[{"selector": {"app": "chat"}, "pods": 1}])
    sketch += gangs("chat", "1x8", on="a0 a1", preemptible=True, labels={"app": "chat"})
    sketch += gang("batch", "1x8", on="a2", preemptible=True, priority=1)
    plan = solve(sketch + gang("urgent", "2x8", priority=2))
    assert set(evicted(plan)) in ({"batch", "chat0"}, {"batch", "chat1"})


def test_a_move_opens_a_node_if_the_budget_allows():
    jobs = gangs("half", "1x2", on="a0 a1", movable=True) + gang("whole", "1x4")
    plan = solve(cluster(leaves=[2], gpus=4, options={"moveBudget": 2}) + jobs)
    assert started(plan) == {"whole"}
    assert list(evicted(plan).values()) == ["move"]
    assert not started(solve(cluster(leaves=[2], gpus=4, options={"moveBudget": 1}) + jobs))


def test_a_move_is_chosen_over_a_preemption():
    sketch = cluster(leaves=[2], gpus=4) + gangs("half", "1x2", on="a0 a1", movable=True, preemptible=True)
    assert list(evicted(solve(sketch + gang("whole", "1x4", priority=1))).values()) == ["move"]


def test_a_patient_gang_waits_for_one_leaf_until_its_patience_ends():
    sketch = cluster(leaves=[2, 2]) + gangs("busy", "1x8", on="a0 b0")
    for preferred in ("leaf", None):
        for waited, taken in (("9m", []), ("10m", ["a1", "b1"])):
            plan = solve(sketch + gang("train", "2x8", preferred=preferred, patience="10m", waited=waited))
            assert nodes(plan, "train") == taken


def test_a_gang_grows_in_whole_slices():
    """Four nodes are free, and only those of leaf b can take a slice together."""
    slices = [{"size": 2, "required": "leaf"}]
    plan = solve(
        cluster(leaves=[3, 2, 1]) + gang("elastic", "6x8", on="a0 a1", min_replicas=2, slices=slices)
    )
    assert leaves(plan, "elastic") == {"b": 2}


def test_a_gang_that_cannot_be_mended_starts_afresh_after_the_repair_timeout():
    def after(waited):
        return solve(
            cluster(leaves=[1, 2]) + gang("train", "2x8", on="a0 gone", required="leaf", waited=waited)
        )

    assert not after("9m").evictions
    (eviction,) = after("10m").evictions
    assert (eviction.action, eviction.for_) == ("move", "train")
    assert sorted(pod.node for pod in eviction.pods) == ["b0", "b1"]


def test_a_broken_gang_does_not_hold_idle_gpus_for_good():
    plan = solve(cluster(leaves=[1]) + gang("broken", "2x8", on="a0 gone", waited="1h") + gang("new", "1x8"))
    assert evicted(plan) == {"broken": "preempt"}
    assert started(plan) == {"new"}


def test_a_starving_gang_goes_before_a_larger_one():
    plan = solve(cluster(leaves=[2]) + gang("large", "2x8") + gang("old", "1x8", waited="30m"))
    assert started(plan) == {"old"}


def test_a_gang_that_can_never_fit_blocks_nobody():
    plan = solve(cluster(leaves=[2]) + gang("huge", "3x8", priority=9, waited="2d") + gang("small", "2x8"))
    assert started(plan) == {"small"}
    assert not plan.reservations
    assert message(plan, "huge")


def test_maintenance_admits_gangs_that_end_in_time_or_can_be_stopped():
    sketch = cluster(leaves=[4], maintenance=[{"nodes": "a[0-3]", "startsIn": "2h"}])
    sketch += (
        gang("short", "1x8", duration="2h") + gang("long", "1x8", duration="3h") + gang("unknown", "1x8")
    )
    assert started(solve(sketch + gang("spot", "1x8", preemptible=True))) == {"short", "spot"}
