"""On tiny random rounds no answer beats the truth, no bound crosses it, and nearly all are proven.

The truth comes from trying every choice, with the search and the rules of `tests/reference`.
"""

from collections import Counter
from itertools import combinations, combinations_with_replacement

import pytest

import closeknit
from closeknit import ask
from closeknit.models import Placement, Plan, Round
from closeknit.planning.whatif import Scenario
from closeknit.planning.whatif.edits import edited
from closeknit.state.topology_index import TopologyIndex
from tests.reference.brute_force import best_plan, broken_rule, fits
from tests.reference.dice import FEATURES
from tests.reference.evictions import is_old_enough
from tests.reference.tiny_rounds import tiny_round
from tests.sampling import is_whole

pytestmark = pytest.mark.proof

NOTHING = Plan(placements=())
# Questions start from running gangs as they are, so the rounds leave out what would change those.
OF_TIME = {"repair", "overdue", "growth", "elastic", "reservations", "starvation", "patience", "preemption"}
RULES = sorted(set(FEATURES) - OF_TIME - {"moves"})


@pytest.fixture
def seeds():
    return range(300 if is_whole() else 14)


def drawn(seed):
    """A round in which only running gangs are left, and one gang that waited."""
    round = tiny_round(seed, {"moves", RULES[seed % len(RULES)], RULES[seed * 7 // 3 % len(RULES)]})
    options = round.options.model_copy(update={"move_budget": 0, "patience": 0})
    running = [gang.model_copy(update={"preemptible": False}) for gang in round.gangs if gang.placement]
    first = min((gang for gang in round.gangs if not gang.placement), key=lambda gang: gang.name)
    return round.model_copy(update={"gangs": tuple(running), "options": options}), anew(first)


def anew(gang):
    topology = gang.topology.model_copy(update={"patience": 0})
    return gang.model_copy(update={"placement": (), "waited": 0, "priority": 0, "topology": topology})


def having(round, gangs):
    names = {gang.name for gang in gangs}
    return round.model_copy(update={"gangs": (*(g for g in round.gangs if g.name not in names), *gangs)})


def gpus(gang):
    return sum(role.replicas * role.milli_gpus for role in gang.roles) / 1000


def all_start(round, gangs):
    """In one stage, as they are but for quotas, the best plan starts them all if any plan does."""
    plan = best_plan(having(round, gangs))[1]
    return len(plan.placements) == len(gangs)


def move_sets(round):
    able = [g for g in round.gangs if g.movable and is_old_enough(round, g)]
    for some in (some for size in range(len(able) + 1) for some in combinations(able, size)):
        if all(
            sum(len(g.placement) for g in some if one.selector.items() <= g.labels.items()) <= one.pods
            for one in round.disruption_budgets
        ):
            yield sum(gpus(gang) or 1 for gang in some), [anew(gang) for gang in some]


def assert_valid(round, places, gangs=()):
    """With these gangs started afresh on these pods."""
    known = {gang.name: gang for gang in (*round.gangs, *gangs)}
    plan = Plan(placements=tuple(Placement(gang=name, pods=pods) for name, pods in places.items()))
    round = having(round, [anew(known[name]) for name in places])
    assert broken_rule(round, plan) is None and closeknit.verify(round, plan).ok


def assert_mostly(proven):
    assert sum(proven) >= 0.85 * len(proven) > 0


def test_largest_gang(seeds):
    proven = []
    for seed in seeds:
        round, gang = drawn(seed)
        if not gpus(gang):
            continue
        answer = ask.largest_gang(round, gang)
        (role,) = (role for role in gang.roles if role.name == answer.role)
        unit = role.slices[0].size if role.slices else 1
        for fit in answer.levels:

            def sized(count, gang=gang, role=role, level=fit.level):
                roles = [
                    one.model_copy(update={"replicas": count}) if one is role else one for one in gang.roles
                ]
                topology = gang.topology.model_copy(update={"required": level})
                return gang.model_copy(update={"roles": tuple(roles), "topology": topology})

            if fit.pods:
                assert_valid(round, {gang.name: fit.placement}, [sized(fit.pods)])
            for count in range(fit.bound + unit, min(5, fit.bound + 2 * unit) + 1, unit):
                assert not fits(having(round, [sized(count)]), NOTHING, gang.name), (seed, fit)
        proven.append(answer.proven)
    assert_mostly(proven)


def test_fewest_moves(seeds):
    proven = []
    for seed in seeds:
        round, gang = drawn(seed)
        answer = ask.fewest_moves(round, gang)
        if answer.gpus is not None:
            assert_valid(
                round, {m.gang: m.pods for m in answer.moves} | {gang.name: answer.placement}, [gang]
            )
        for cost, moved in move_sets(round):
            if answer.bound is None or cost < answer.bound:
                assert not all_start(round, [*moved, gang]), (seed, answer.summary)
        proven.append(answer.proven)
    assert_mostly(proven)


def outgrows(grown, before, gang):
    """Whether a rack, or a side domain that the gang requires, is larger than any was."""
    rules = [gang.topology, *(rule for role in gang.roles for rule in (role.topology, *role.slices))]

    def largest(tree, level):
        return max((len(one.nodes) for one in tree.domains(level) if one.is_named), default=0)

    levels = {*grown.levels[-1:], *({rule.required for rule in rules} & set(grown.side_levels))}
    return any(largest(TopologyIndex(grown), level) > largest(before, level) > 0 for level in levels)


def test_fewest_nodes(seeds):
    proven = []
    for seed in seeds:
        round, gang = drawn(seed)
        tree = TopologyIndex(round)
        like = max(tree.gpus, key=tree.gpus.get)
        answer = ask.fewest_nodes(round, gang, like=like)
        if answer.nodes is not None:
            grown = edited(round, tree, answer.scenario or Scenario()).round
            assert len(grown.nodes) == len(round.nodes) + answer.nodes
            assert_valid(grown, {gang.name: answer.placement}, [gang])
            assert not outgrows(grown, tree, gang)
        racks = [{"in": tree.spelling(one)} for one in tree.domains(tree.narrowest) if one.is_named]
        hosts = (
            [tree.spelling(d) for d in tree.domains(round.levels[-2]) if d.is_named]
            if round.levels[1:]
            else []
        )
        places = [*racks, *({"racks": 1, "in": host} for host in hosts or [None])] if round.levels else [{}]
        for count in range(3 if answer.bound is None else min(3, answer.bound)):
            for chosen in combinations_with_replacement(range(len(places)), count):
                add = [places[at] | {"nodes": n, "like": like} for at, n in Counter(chosen).items()]
                grown = edited(round, tree, Scenario.parse({"add": add})).round
                if not outgrows(grown, tree, gang):
                    assert not fits(having(grown, [gang]), NOTHING, gang.name), (seed, answer.summary, add)
        proven.append(answer.proven)
    assert_mostly(proven)


def busy_nodes(round, gangs, places):
    """A partition that draws on a GPU's counters takes that GPU."""
    machines, busy = {node.name: round.machine_of(node) for node in round.nodes}, set()
    for gang in gangs:
        with_gpus = {role.name for role in gang.roles if role.gpus}
        for pod in places.get(gang.name, gang.placement):
            machine, held = machines[pod.node], {name for names in pod.devices.values() for name in names}
            drawn = {counter for one in machine.devices if one.name in held for counter in one.consumes}
            if pod.role in with_gpus or any(drawn & gpu.consumes.keys() for gpu in machine.gpus):
                busy.add(pod.node)
    return busy


def test_defragment(seeds):
    proven = []
    for seed in seeds:
        round, _ = drawn(seed)
        budget, serving = 2 + seed % 5, set(TopologyIndex(round).serving(round))
        answer = ask.defragment(round, budget=budget)
        places = {move.gang: move.pods for move in answer.moves}
        assert_valid(round, places)
        before = len(serving - busy_nodes(round, round.gangs, {}))
        assert (
            len(serving - busy_nodes(round, round.gangs, places)) == before + answer.freed
            and answer.gpus <= budget
        )
        for moved in (moved for cost, moved in move_sets(round) if moved and cost <= budget):
            staying = [gang for gang in round.gangs if gang.name not in {one.name for one in moved}]
            for kept in combinations(serving - busy_nodes(round, staying, {}), before + answer.bound + 1):
                nodes = [
                    n.model_copy(update={"unschedulable": True}) if n.name in kept else n for n in round.nodes
                ]
                closed = round.model_copy(update={"nodes": tuple(nodes)})
                assert any(g.spread for g in moved) or not all_start(closed, moved), (seed, answer.summary)
        proven.append(answer.proven)
    assert_mostly(proven)


def test_worst_failures(seeds):
    for seed in seeds:
        round, _ = drawn(seed)
        answer, tree = ask.worst_failures(round), TopologyIndex(round)
        plain = Round.parse(
            dict(round) | {"queues": (), "gangs": [g.model_copy(update={"queue": None}) for g in round.gangs]}
        )
        worst = {}
        for level in (*round.levels, *round.side_levels, "node"):
            for domain in (one for one in tree.domains(level) if one.is_named or level == "node"):
                hit = [g for g in plain.gangs if any(pod.node in domain.nodes for pod in g.placement)]
                if not any(map(gpus, hit)):
                    continue
                nodes = [
                    n.model_copy(update={"unschedulable": True}) if n.name in domain.nodes else n
                    for n in plain.nodes
                ]
                gangs = [anew(g) if g in hit else g for g in plain.gangs if gpus(g) or g not in hit]
                plan = best_plan(plain.model_copy(update={"nodes": tuple(nodes), "gangs": tuple(gangs)}))[1]
                down = sum(gpus(g) for g in hit if g.name not in {one.gang for one in plan.placements})
                worst[level] = max(worst.get(level, 0), down)
        assert answer.proven, seed
        assert {one.level: one.down_gpus for one in answer.levels} == pytest.approx(worst), seed


def test_cheapest_drain(seeds):
    for seed in seeds:
        round, _ = drawn(seed)
        serving = list(TopologyIndex(round).serving(round))

        def cost(nodes, round=round):
            return sum(gpus(g) or 1 for g in round.gangs if any(pod.node in nodes for pod in g.placement))

        for count in range(1, len(serving) + 1):
            answer = ask.cheapest_drain(round, count, effort=100)
            assert answer.proven and len(set(answer.nodes)) == count
            least = min(map(cost, combinations(serving, count)))
            assert answer.gpus == pytest.approx(least) == cost(answer.nodes), seed
