"""Restarts and spares. The leaves l0, l1 … have the nodes l0n0, l0n1 …, of 8 GPUs each."""

import random

import pytest
from hypothesis import given, strategies

import closeknit
from closeknit.check import Verifier
from closeknit.models import ClusterSpares, Pod, Restart, Round, Spares
from closeknit.state.transition import advance, apply
from tests.reference.brute_force import best_plan, broken_rule
from tests.reference.random_plans import random_plans
from tests.reference.tiny_rounds import live_round
from tests.sampling import fewer
from tests.solver.rounds import bugs, cluster, gang, nodes, round_of, with_options


def pods(names):
    return [{"role": "worker", "index": rank, "node": node} for rank, node in enumerate(names.split())]


def running(name, on, **fields):
    return gang(name, len(on.split())) | {"placement": pods(on)} | fields


def restart(name, on, **fields):
    return {"restarts": [{"gang": name, "pods": pods(on), **fields}]}


def solved(base, *gangs, down=(), **options):
    round = round_of(base, *gangs, effort=200, **options).with_nodes(down, down=True)
    plan = closeknit.solve(round)
    verdict = closeknit.verify(round, plan)
    assert (verdict.violations, bugs(plan), plan.score) == ((), [], verdict.score)
    return plan


def waiting(plan):
    return {one.gang: one.reason for one in plan.unplaced}


def victims(plan):
    return [(one.gang, one.for_) for one in plan.evictions]


def test_each_rank_returns_to_its_node_and_the_lost_one_goes_nearby():
    """The rival has the higher priority, has starved, and has reserved two of the nodes."""
    rival = gang("rival", 4) | {"priority": 9, "waited": "9h"}
    reserved = {"reservations": [{"gang": "rival", "nodes": "l0n[0-3]"}]}
    base = cluster(5, 2) | restart("big", "l0n3 l0n1 l0n0 l0n2") | reserved
    plan = solved(base, gang("big", 4), rival, gang("small", 2), down=["l0n1"], patience="20m")
    assert nodes(plan, "big") == ["l0n3", "l0n4", "l0n0", "l0n2"]
    assert plan.status == "feasible" and "rival" in waiting(plan)


def test_small_pods_return_to_their_nodes_though_one_node_would_hold_them():
    plan = solved(cluster(3) | restart("g", "l0n2 l0n0 l0n2"), gang("g", 3, gpus=2))
    assert nodes(plan, "g") == ["l0n2", "l0n0", "l0n2"]


def test_the_nodes_of_an_absent_gang_are_held_until_the_hold_lapses():
    round = round_of(
        cluster(3) | restart("gone", "l0n0 l0n1"), gang("g", 2), gang("huge", 4), gang("cpu", 1, 0)
    )
    plan = closeknit.solve(round, 0)
    assert waiting(plan) == {"g": "restart", "huge": "capacity"}
    assert plan.unplaced[0].message == "its room is held for gone, which is restarting"
    assert "g" in waiting(closeknit.solve(advance(round, 179), 0))
    assert "g" not in waiting(closeknit.solve(advance(round, 180), 0))


@pytest.mark.parametrize(("priority", "starts"), [(5, False), (6, True)])
def test_the_hold_of_a_preemptible_gang_yields_to_a_higher_priority(priority, starts):
    plan = solved(
        cluster(2) | restart("gone", "l0n0 l0n1", yieldsAbove=5), gang("g", 2) | {"priority": priority}
    )
    assert bool(plan.placements) == starts


def test_a_gang_whose_leaf_has_no_other_node_starts_afresh_in_another():
    base = cluster(2, 2) | restart("g", "l0n0 l0n1")
    assert nodes(solved(base, gang("g", 2, required="leaf"), down=["l0n1"]), "g") == ["l1n0", "l1n1"]


def test_only_the_slice_that_has_lost_a_node_changes_its_leaf():
    base = cluster(2, 2, 2) | restart("g", "l1n1 l1n0 l0n0 l0n1")
    plan = solved(base, gang("g", 4, slices=[{"size": 2, "required": "leaf"}]), down=["l0n1"])
    assert nodes(plan, "g") == ["l1n1", "l1n0", "l2n0", "l2n1"]


def test_a_restart_breaks_no_limit_and_ends_once_its_gang_is_placed():
    base, own = cluster(2) | restart("g", "l0n1 l0n0"), gang("g", 2) | {"queue": "q"}
    assert waiting(solved(base | {"queues": [{"name": "q", "limit": 8}]}, own)) == {"g": "quota"}
    assert apply(round_of(base, own), solved(base, own)).restarts == ()


SPARE = {"spares": [{"count": 1, "level": "leaf"}]}


def test_each_leaf_keeps_its_spare_from_all_but_preemptible_work():
    plan = solved(cluster(3, 3) | SPARE, gang("a", 4) | {"priority": 1}, gang("b", 1))
    assert (nodes(plan, "a"), waiting(plan)) == (["l0n0", "l0n1", "l1n0", "l1n1"], {"b": "spares"})
    full, lent = running("a", "l0n0 l0n1 l1n0 l1n1"), gang("b", 2) | {"preemptible": True}
    assert nodes(solved(cluster(3, 3) | SPARE, full, lent), "b") == ["l0n2", "l1n2"]
    off = {"evictionAllowance": {"perHour": 0}}
    assert waiting(solved(cluster(3, 3) | SPARE | off, full, lent)) == {"b": "spares"}


@pytest.mark.parametrize("how", ["broken", "restarting"])
def test_a_spare_is_taken_back_at_once_from_work_of_the_same_priority(how):
    """The preemptible gang in the other leaf stays, and so it would if the spare were idle."""
    own = gang("g", 2, required="leaf") | ({"placement": pods("l0n0 l0n1")} if how == "broken" else {})
    base = cluster(3, 1) | SPARE | (restart("g", "l0n0 l0n1") if how == "restarting" else {})
    lent = [running(name, on, preemptible=True, ranFor=1) for name, on in [("x", "l0n2"), ("y", "l1n0")]]
    plan = solved(base, own, *lent, down=["l0n0"])
    assert (nodes(plan, "g")[0], victims(plan)) == ("l0n2", [("x", "g")])
    budget = {"disruptionBudgets": [{"selector": {}, "pods": 0}]}
    assert not solved(base | budget, own, *lent, down=["l0n0"]).placements


def test_a_gang_starts_only_with_its_spares_and_nobody_takes_them_in_that_round():
    own = gang("g", 2, required="leaf") | {"spares": {"count": 1}, "priority": 1}
    plan = solved(cluster(2, 3), own, gang("a", 2), gang("b", 1))
    assert (nodes(plan, "g"), nodes(plan, "a"), waiting(plan)) == (
        ["l1n0", "l1n1"],
        ["l0n0", "l0n1"],
        {"b": "spares"},
    )
    (one,) = solved(cluster(2, 2), own).unplaced
    assert one.message == "there is room for it, but not for its 1 spare node in each leaf as well"


def test_a_gangs_spare_is_its_own_also_while_the_gang_is_away():
    own = running("g", "l0n0 l0n1", spares={"count": 1, "level": "leaf"})
    other = running("other", "l1n0 l1n1")
    assert not solved(cluster(3, 2), own, other, down=["l1n1"]).placements
    assert nodes(solved(cluster(3, 2), own, other, down=["l0n1"]), "g") == ["l0n2"]
    away = restart("g", "l0n0 l0n1", spares=own["spares"])
    assert waiting(solved(cluster(3) | away, gang("small", 1))) == {"small": "restart"}


def _with_nodes_aside(seed, with_ranks):
    dice, round = random.Random(f"aside {seed}"), live_round(seed)
    names, levels = [node.name for node in round.nodes], [None, *round.levels, *round.side_levels]
    own = dice.choice(round.gangs)
    seats = (Pod(role=role.name, index=0, node=dice.choice(names)) for role in own.roles)
    held = Restart(gang=dice.choice([own.name, "gone"]), nodes=(dice.choice(names),))
    held = held.replace(yields_above=dice.choice([None, -1, 0]))
    asking = (one.replace(spares=Spares(count=1, level=dice.choice(levels))) for one in round.gangs)
    fields = {
        "gangs": [dice.choice([one, one, asks]) for one, asks in zip(round.gangs, asking, strict=True)],
        "spares": [ClusterSpares(count=1, level=dice.choice(levels[:2]))] * (dice.random() < 0.4),
        "restarts": [Restart(gang=own.name, pods=tuple(seats))]
        if with_ranks
        else [held] * dice.randint(0, 1),
    }
    return with_options(Round.parse(dict(round) | fields), effort=5000)


@pytest.mark.proof
@given(strategies.integers(0, 10**6))
def test_the_solver_the_verifier_and_the_brute_force_agree(seed):
    round = _with_nodes_aside(seed, with_ranks=False)
    plan, verifier = closeknit.solve(round), Verifier(round)
    assert verifier.verify(plan).ok and not bugs(plan)
    if not verifier.standing.aside.going_first:
        least, witness = best_plan(round, plan.reservations)
        assert (verifier.verify(plan).costs, plan.status) == (least, "optimal")
        for tried in random_plans(round, witness, seed, count=10):
            assert verifier.verify(tried).ok == (broken_rule(round, tried) is None), tried


@pytest.mark.proof
@fewer(3)
@given(strategies.integers(0, 10**6))
def test_any_comeback_is_valid_and_every_gang_that_waits_says_why(seed):
    round = _with_nodes_aside(seed, with_ranks=True)
    plan = closeknit.solve(round, 0)
    assert closeknit.verify(round, plan).ok and not bugs(plan)
    told = {one.gang for one in (*plan.placements, *plan.unplaced)}
    assert told >= {one.name for one in round.gangs if not one.placement}
