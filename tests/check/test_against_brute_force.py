import random

import pytest
from hypothesis import given, strategies

from closeknit.check import Verifier, verify
from closeknit.models import Plan
from closeknit.models.steps import Measure
from tests.check.samples import cluster, gang, plan
from tests.reference.brute_force import best_plan, better, broken_rule, costs_of, fits
from tests.reference.neighbours import prefers_other_gangs
from tests.reference.random_plans import random_plans
from tests.reference.tiny_live_facts import LIVE_FACTS
from tests.reference.tiny_rounds import FEATURES, live_round, tiny_round, tiny_rounds


def test_the_search_on_a_round_solved_on_paper():
    """Large needs leaf s0/l0. The pairs then take one lone node, with its leaf, and one island each."""
    large = gang("large", replicas=2, gpus=4, topology={"required": "leaf"})
    round = cluster(gang("pairs", replicas=2, gpus=2), large)
    costs, _ = best_plan(round)
    assert {step.measure: cost for step, cost in costs.items()} == {
        Measure.WORK: -12_000,
        Measure.OPENED: 16 + 8,
    }
    assert fits(round, plan(pairs="c:01 c:23"), "large")
    assert not fits(round, plan(pairs="a:01 a:23"), "large")


def check_the_best_plan(round):
    costs, witness = best_plan(round)
    verdict = verify(round, witness)
    assert verdict.violations == ()
    assert verdict.costs == costs
    # A gang that fits is rightly left out where it would break a preference of an earlier stage's gang.
    if not prefers_other_gangs(round):
        assert not any(fits(round, witness, gang.name) for gang in round.gangs if not gang.placement)


@pytest.mark.proof
@given(tiny_rounds(live=True))
def test_the_verifier_accepts_the_best_plan_and_costs_it_alike(round):
    check_the_best_plan(round)


@pytest.mark.parametrize("feature", FEATURES)
def test_and_so_it_does_with_each_feature_alone(feature):
    for seed in range(3):
        check_the_best_plan(tiny_round(seed, {feature}))


@pytest.mark.parametrize("fact", LIVE_FACTS)
def test_and_with_each_fact_of_a_live_cluster(fact):
    for seed in range(4):
        check_the_best_plan(live_round(seed, {"preemption", "moves", "overdue", "limits"}, {fact}))


def test_both_round_an_exact_half_of_slowdown_to_even():
    """750 × (1 − 1.7 ÷ 2) is 112.5, and a little more in floats."""
    round = cluster(gang(gpuShare=0.75) | {"throughput": {"A100": 1.7, "H100": 2}})
    check_the_best_plan(round)
    assert [cost for step, cost in best_plan(round)[0].items() if step.measure == Measure.SLOWDOWN] == [112]


@pytest.mark.proof
@given(tiny_rounds(live=True), strategies.integers(0, 2**32))
def test_both_judge_any_plan_alike_and_none_beats_the_best(round, seed):
    verifier, (least, witness) = Verifier(round), best_plan(round)
    for tried in random_plans(round, witness, seed, count=30):
        verdict, broken = verifier.verify(tried), broken_rule(round, tried)
        assert verdict.ok == (broken is None), (broken, verdict.violations, tried)
        if verdict.ok:
            assert verdict.costs == costs_of(round, tried), tried
            assert not better(verdict.costs, least), tried


@given(tiny_rounds(live=True), strategies.integers(0, 2**32))
def test_nonsense_yields_violations_and_no_exception(round, seed):
    dice = random.Random(seed)
    placements = [anywhere(dice, round, gang) for gang in round.gangs * 2]
    nonsense = [
        {"node": "?"},
        {"role": "?"},
        {"index": 0},
        {"index": 2**62},
        {"gpus": []},
        {"gpus": ["?"]},
        {},
    ]
    for placement in placements:
        placement["pods"] = [pod | dice.choice(nonsense) for pod in placement["pods"]]
    assert not verify(round, Plan.parse({"placements": placements}))


def anywhere(dice, round, gang):
    pods = []
    for role in gang.roles:
        for index in range(role.replicas):
            node = dice.choice(round.nodes)
            names = [gpu.name for gpu in machine.gpus] if (machine := round.machine_of(node)) else []
            gpus = dice.sample(names, min(role.gpus, len(names)))
            pods.append({"role": role.name, "index": index, "node": node.name, "gpus": gpus})
    return {"gang": gang.name, "pods": pods}
