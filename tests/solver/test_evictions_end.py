"""Solving, carrying out the plan and solving again comes to rest, and a victim passes its loss to nobody."""

from pathlib import Path

import pytest
from hypothesis import given, strategies

import closeknit
from closeknit.planning.generated import generate
from closeknit.state.transition import apply
from tests.reference.brute_force import best_plan, broken_rule
from tests.reference.facts import Facts
from tests.reference.guarantees import potential
from tests.reference.tiny_rounds import tiny_rounds
from tests.solver.rounds import bugs, cluster, gang, nodes, round_of, with_options
from tests.solver.tenants import tenants

FILES = Path(__file__).with_name("files")
SEEDS = strategies.integers(0, 2**32)


def history(round, most=20):
    """Each (round, plan) until rest. Backoffs only delay a loop, so at rest they are dropped once more."""
    steps = []
    while len(steps) < most:
        plan = closeknit.solve(round)
        assert not bugs(plan)
        if not plan.placements and not plan.evictions:
            if all(one.evicts_after is None for one in round.reservations):
                return steps
            round = round.model_copy(update={"reservations": ()})
            continue
        steps.append((round, plan))
        round = apply(round, plan)
    pytest.fail(f"not at rest after {most} rounds")


def evictions(round):
    return [[(one.gang, one.for_) for one in plan.evictions] for _, plan in history(round)]


def job(name, gpus, queue=None, priority=0, on=(), **role):
    placement = [{"role": "worker", "index": index, "node": node} for index, node in enumerate(on)]
    fields = {"queue": queue, "priority": priority, "preemptible": True, "placement": placement}
    return gang(name, max(1, len(on)), gpus, **role) | fields


def shared(queues, size, *gangs, **options):
    listed = [{"name": name} | fields for name, fields in queues.items()]
    return round_of(cluster(size) | {"queues": listed}, *gangs, **{"effort": 5000, "minRuntime": 0} | options)


@pytest.mark.proof
@given(SEEDS, strategies.sampled_from([{"timeLimit": 0}, {"effort": 2000}]))
def test_every_plan_that_starts_a_gang_raises_the_potential(seed, options):
    for round, plan in history(tenants(seed, **options)):
        before, after = Facts(round), Facts(apply(round, plan))
        starts = any(not before.running(one.gang) for one in plan.placements)
        assert potential(after) > potential(before) if starts else potential(after) >= potential(before)
        assert broken_rule(round, plan) is None


@pytest.mark.proof
@given(SEEDS)
def test_no_victim_evicts_in_the_next_round(seed):
    round = tenants(seed, effort=2000)
    plan = closeknit.solve(round)
    after = apply(round, plan)
    victims = {one.gang for one in plan.evictions} & {one.name for one in after.gangs if not one.placement}
    assert [one for one in closeknit.solve(after).evictions if one.for_ in victims] == []


@pytest.mark.proof
@given(SEEDS)
def test_the_solver_equals_the_brute_force_among_tenants(seed):
    round = tenants(seed, effort=5000)
    round = round.model_copy(update={"gangs": (*round.gangs[:3], *round.gangs[3:][-2:])})
    plan = closeknit.solve(round)
    assert (closeknit.verify(round, plan).costs, plan.status) == (best_plan(round)[0], "optimal")


@pytest.mark.proof
@given(tiny_rounds())
def test_a_cluster_where_nothing_arrives_comes_to_rest(round):
    assert len(history(with_options(round, effort=5000, min_runtime=0))) < 12


@pytest.mark.parametrize("seed", [1, 2])
def test_a_shared_cluster_comes_to_rest(seed):
    assert len(history(with_options(generate("tenants", "1k", seed), effort=300, min_runtime=0))) < 20


def test_a_gang_too_large_for_its_quota_leaves_the_gang_within_it_alone():
    gangs = job("small", 4, "team"), job("large", 8, "team", 1), job("rival", 8, "other", 2)
    assert evictions(shared({"team": {"quota": 4}, "other": {}}, 1, *gangs)) == [[]]


@pytest.mark.parametrize("limit", [0, None])
def test_a_gang_that_reclaims_by_model_runs_on_that_model(limit):
    listed = [{"name": model, "gpus": {"count": 8, "model": model}} for model in ("A100", "H100")]
    gangs = job("small", 8, "team"), job("big", 8, None, 1, ["A100", "H100"], mixModels=True)
    round = round_of(
        {"nodes": listed, "queues": [{"name": "team", "quota": {"H100": 8}}]}, *gangs, effort=5000
    )
    assert nodes(closeknit.solve(round, limit), "small") == ["H100"]
    assert evictions(with_options(round, min_runtime=0)) == [[("big", "small")]]


def test_priority_still_counts_inside_a_full_quota():
    gangs = job("low", 8, "team", 0, ["l0n0"]), job("high", 4, "team", 1)
    assert evictions(shared({"team": {"quota": 8}}, 1, *gangs)) == [[("low", "high")]]


def test_a_borrower_loses_its_lowest_priority():
    """Only the node of `high` would do, but `high` is within the quota and `low` is not."""
    gangs = job("high", 8, "a", 1, ["l0n0"]), job("low", 8, "a", 0, ["l0n1"])
    only = {"key": "metadata.name", "operator": "In", "values": ["l0n0"]}
    pinned = {
        "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{"matchFields": [only]}]}
    }
    queues = {"a": {"quota": 8}, "b": {"quota": 8}}
    assert evictions(shared(queues, 2, *gangs, job("owner", 8, "b"))) == [[("low", "owner")]]
    assert evictions(shared(queues, 2, *gangs, job("owner", 8, "b", nodeAffinity=pinned))) == []


@pytest.mark.parametrize("limit", [{"timeLimit": 0, "effort": None}, {}])
def test_the_plan_picks_the_last_victim_itself(limit):
    """Had `new` taken the room of `old`, which has the lowest priority, `old` would reclaim from `guest`."""
    gangs = job("old", 8, "a", 0, ["l0n0"]), job("guest", 8, "b", 5, ["l0n1"]), job("new", 8, "a", 9)
    assert evictions(shared({"a": {"quota": 16}, "b": {"quota": 0}}, 2, *gangs, **limit)) == [
        [("guest", "new")]
    ]


@pytest.mark.parametrize("limit", [{"timeLimit": 0, "effort": None}, {}])
def test_a_borrower_takes_no_room_that_a_waiting_owner_would_reclaim(limit):
    """With `wide` gone, `next` would be within quota, and preempt `guest`."""
    fields = {"a": {"quota": 8}, "b": {"quota": 0}}, 2
    gangs = (
        job("wide", 8, "a", 0, ["l0n0", "l0n1"]),
        gang("guest", 2) | {"queue": "b", "priority": 5, "preemptible": True},
    )
    assert evictions(shared(*fields, *gangs, **limit)) == [[("wide", "guest")]]
    assert evictions(shared(*fields, *gangs, job("next", 8, "a"), **limit)) == []


@pytest.mark.parametrize("options", [{"time_limit": 0}, {"effort": 300}])
def test_a_busy_cluster_needs_no_second_plan(options):
    round = with_options(closeknit.read(FILES / "eviction_chain.json"), **options)
    plan = closeknit.solve(round)
    assert plan.evictions and closeknit.solve(apply(round, plan)).evictions == ()


def test_a_victim_that_cannot_be_spared_evicts_nobody_until_it_has_waited():
    """`top` needs all of l0n0. `mid` could then take the half node of `low`, beside a gang that stays."""
    fixed = job("fixed", 4, on=["l0n1"]) | {"preemptible": False}
    gangs = job("mid", 4, None, 1, ["l0n0"]), job("low", 4, None, 0, ["l0n1"]), fixed, job("top", 8, None, 2)
    round = shared({}, 2, *(one | {"ranFor": 600} for one in gangs), minRuntime=600)
    for waited, victims in ((None, ["mid"]), (0, []), (599, []), (600, ["low"])):
        later = [one.model_copy(update={"waited": waited or 0}) for one in round.gangs]
        round = round.model_copy(update={"gangs": tuple(later)})
        plan = closeknit.solve(round)
        assert ([one.gang for one in plan.evictions], plan.warnings) == (victims, ())
        assert victims or "has just been evicted" in plan.unplaced[0].message
        round = apply(round, plan)


def test_a_queue_that_is_not_reclaimable_keeps_what_it_borrows():
    gangs = job("guest", 8, "a", 0, ["l0n0"]), job("owner", 8, "b", 9)
    for reclaimable, expected in ((True, [[("guest", "owner")]]), (False, [])):
        queues = {"a": {"quota": 1, "reclaimable": reclaimable}, "b": {"quota": 8}}
        assert evictions(shared(queues, 1, *gangs)) == expected


@pytest.mark.parametrize(
    ("fields", "cause"),
    [({"preemptible": False}, "are not preemptible"), ({"ranFor": 5}, "within minRuntime, 10m")],
)
def test_a_refusal_says_what_protects_the_gangs_in_its_way(fields, cause):
    round = shared({}, 1, job("low", 8, on=["l0n0"]) | fields, job("high", 8, priority=1), minRuntime=600)
    assert cause in closeknit.solve(round, 0).unplaced[0].message
