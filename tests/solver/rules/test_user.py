"""A user's own hard rules, given to `solve` and `verify`."""

import math
import threading
from collections import Counter
from pathlib import Path
from random import Random
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

import closeknit
from closeknit import DomainCap, GangRule, InputError, Round
from closeknit.models.steps import LAST
from tests.reference import rules as reference
from tests.reference.brute_force import best_plan, searched
from tests.reference.tiny_rounds import tiny_rounds
from tests.solver.rounds import bugs, with_options


def racks(*gangs, count=3, **fields):
    """Of four nodes each: a0 to a3, b0 to b3 and so on."""
    nodes = [{"name": f"{rack}[0-3]", "gpus": 8, "topology": {"rack": rack}} for rack in "abcdef"[:count]]
    return Round.parse({"levels": ["rack"], "nodes": nodes, "gangs": list(gangs)} | fields)


def job(name, pods, on=(), **fields):
    placement = [{"role": "w", "index": at, "node": node} for at, node in enumerate(on)]
    return {
        "name": name,
        "roles": [{"name": "w", "replicas": pods, "gpus": 8}],
        "placement": placement,
    } | fields


def power(most):
    return DomainCap("power", "rack", most, per_pod=lambda gang, role: 700 * role.gpus)


def pods_by_rack(plan):
    return Counter(pod.node[0] for placement in plan.placements for pod in placement.pods)


@pytest.mark.parametrize("limit", [0, 600])
def test_a_cap_on_power_spreads_a_gang_over_racks(limit):
    round, rules = racks(job("wide", 4)), [power(12_000)]
    plan = closeknit.solve(round, limit, rules=rules)
    assert sorted(pods_by_rack(plan).values()) == [2, 2] and not bugs(plan)
    assert closeknit.verify(round, plan, rules=rules).ok and (plan.status == "optimal" or not limit)
    (violation,) = closeknit.verify(round, closeknit.solve(round, 0), rules=rules).violations
    assert str(violation) == "wide breaks power: rack a uses 22,400, and its cap is 12,000"


def test_running_pods_count_and_may_exceed_the_cap():
    round = racks(job("old", 3, ["a0", "a1", "a2"]), job("half", 1, ["b0"]), job("new", 3), job("more", 1))
    plan = closeknit.solve(round, 0, rules=[power(12_000)])
    assert pods_by_rack(plan) == {"b": 1, "c": 2}
    (waits,) = plan.unplaced
    assert (waits.gang, waits.reason) == ("more", "rules")
    assert "the power cap leaves room for 0 of its 1 pods" in waits.message


def test_the_search_finds_what_greedy_misses_under_a_cap():
    tight = {"topology": {"required": "rack"}}
    sizes = {"three": 3, "two": 2, "pair": 2}
    round = racks(*(job(name, pods, **tight) for name, pods in sizes.items()), count=1)
    hungry = DomainCap("power", "rack", 4, lambda gang, role: 1.2 if gang.name == "three" else 1)
    plan = closeknit.solve(round, 600, rules=[hungry])
    assert (plan.greedy.gpus, plan.score.gpus, plan.status) == (24, 32, "optimal")


def test_a_cap_may_differ_by_domain_and_a_use_by_node():
    cap = DomainCap(
        "cooling",
        "rack",
        most=lambda node: math.inf if node.name.startswith("c") else 2,
        per_pod=lambda gang, role: 1,
        per_node=lambda node: 2 if node.name in ("a0", "b0") else 1,
    )
    plan = closeknit.solve(racks(job("all", 8)), 0, rules=[cap])
    nodes = {pod.node for pod in plan.placements[0].pods}
    assert pods_by_rack(plan) == {"a": 2, "b": 2, "c": 4} and nodes.isdisjoint({"a0", "b0"})


def test_a_preemption_frees_what_its_victim_used():
    low = job("low", 2, ["a0", "a1"], preemptible=True, ranFor=3600)
    round = with_options(racks(low, job("high", 2, priority=1), count=1), effort=2000)
    plan = closeknit.solve(round, rules=[power(12_000)])
    assert ([one.gang for one in plan.evictions], pods_by_rack(plan)) == (["low"], {"a": 2})


@pytest.mark.parametrize("limit", [0, 0.5])
def test_a_function_decides_which_nodes_a_gang_may_have(limit):
    """With a limit, the lambda goes to the search's process."""
    even = GangRule("even", lambda gang, nodes: gang.name != "picky" or all(n.name[1] in "02" for n in nodes))
    round = racks(job("alike", 5), job("picky", 5, priority=1), job("rest", 2))
    plan = closeknit.solve(round, limit, rules=[even])
    assert plan.score.gpus == 96 and not plan.warnings and closeknit.verify(round, plan, rules=[even]).ok
    (violation,) = closeknit.verify(round, closeknit.solve(round, 0), rules=[even]).violations
    assert (violation.gang, violation.rule) == ("picky", "even")


def test_a_gang_that_a_function_refuses_says_so_and_its_like_still_starts():
    rule = GangRule("licence", lambda gang, nodes: gang.name != "first")
    plan = closeknit.solve(racks(job("first", 2), job("second", 2)), 0, rules=[rule])
    assert [one.gang for one in plan.placements] == ["second"]
    assert plan.unplaced[0].reason == "rules" and "licence" in plan.unplaced[0].message


TWO_RACKS = GangRule("two-racks", lambda gang, nodes: len({node.topology["rack"] for node in nodes}) > 1)


def test_a_function_may_refuse_every_tight_place():
    plan = closeknit.solve(racks(job("four", 4), job("two", 2)), 0, rules=[TWO_RACKS])
    assert [len({pod.node[0] for pod in one.pods}) for one in plan.placements] == [2, 2]


def test_a_cap_is_not_blamed_while_it_leaves_room_on_another_model():
    round = closeknit.read(Path(__file__).parents[3] / "examples/racks.yaml").without_gangs(["finetune"])
    cap = DomainCap("power", "rack", lambda node: 24 if node.machine == "h100" else 99, lambda gang, role: 8)
    (waits,) = closeknit.solve(round, 0, rules=[cap, TWO_RACKS]).unplaced
    assert waits.gang == "ablation" and "two-racks" in waits.message


LOCK = threading.Lock()


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        (
            [DomainCap("p", "rak", 1, lambda gang, role: 1)],
            'rules.p.level: no level "rak". Did you mean "rack"',
        ),
        ([DomainCap("p", None, 1, lambda gang, role: None)], "rules.p.per_pod: must give a number"),
        ([DomainCap("p", None, 1, lambda gang, role: math.nan)], 'gave "nan" for "one"'),
        ([DomainCap("p", None, 1, lambda gang, role: 1e4, lambda node: 1e4)], "count in a larger unit"),
        ([DomainCap("p", None, lambda node: -1, lambda gang, role: 1)], "rules.p.most: must give a number"),
        ([power(1), power(2)], "already"),
        ([GangRule("patience", max)], "already"),
        ([GangRule("p", lambda gang, nodes, lock=LOCK: True)], "rules.p: cannot be sent"),
        ([max], "rules.0.: must be a DomainCap or a GangRule"),
    ],
)
def test_a_faulty_rule_is_named(rules, words):
    with pytest.raises(InputError, match=words):
        closeknit.solve(racks(job("one", 1)), rules=rules)


def random_cap(round, dice):
    """The cap, and the same as a rule of the brute force."""
    level = dice.choice([None, *round.levels, "node", *round.side_levels])
    loads = {
        (gang.name, role.name): dice.choice([0, 1, 1, 2]) for gang in round.occupants() for role in gang.roles
    }
    factors, most = {node.name: dice.choice([0, 1, 1, 1, 2]) for node in round.nodes}, dice.randint(0, 5)

    def use(facts, seats):
        used = Counter()
        for seat in seats:
            used[level and facts.domain(level, seat.node)] += loads[seat.gang, seat.role] * factors[seat.node]
        return +used

    def capped(facts, changes):
        used = use(facts, facts.after(changes))
        return all(used[at] <= most for at in use(facts, [seat for one in changes for seat in one.new]))

    per_pod, per_node = (lambda gang, role: loads[gang.name, role.name]), (lambda node: factors[node.name])
    return DomainCap("cap", level, most, per_pod, per_node), capped


def optimum(round, plan, rule):
    with patch.object(reference, "NODES_OF_ALL_GANGS", [*reference.NODES_OF_ALL_GANGS, rule]):
        return searched(best_plan(round, plan.reservations)[0])


@pytest.mark.proof
@given(tiny_rounds(), st.integers(0, 10**6))
def test_under_a_cap_the_solver_finds_the_optimum_and_proves_it(round, seed):
    cap, capped = random_cap(round, Random(seed))
    plan = closeknit.solve(with_options(round, effort=5000), rules=[cap])
    verdict = closeknit.verify(round, plan, rules=[cap])
    assert verdict.ok and not bugs(plan)
    assert (searched(verdict.costs), plan.status) == (optimum(round, plan, capped), "optimal")


@pytest.mark.proof
@given(tiny_rounds(), st.integers(0, 10**6))
def test_under_any_function_a_plan_is_valid_and_claims_nothing_false(round, seed):
    def allows(gang, names):
        return Random(repr((seed, gang, sorted(names)))).random() < 0.7

    def allowed(facts, changes):
        seats = facts.after(changes)
        return all(allows(c.gang, [s.node for s in seats if s.gang == c.gang]) for c in changes if c.new)

    rule = GangRule("whim", lambda gang, nodes: allows(gang.name, [node.name for node in nodes]))
    plan = closeknit.solve(with_options(round, effort=30), rules=[rule])
    verdict = closeknit.verify(round, plan, rules=[rule])
    assert verdict.ok and not bugs(plan)
    assert plan.status != "optimal" or proven(verdict.costs) == proven(optimum(round, plan, allowed))


def proven(costs):
    return {step: cost for step, cost in costs.items() if step.stage != LAST}
