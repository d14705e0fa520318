import json
import random
import re

import pytest
from hypothesis import given, settings, strategies

import closeknit
from closeknit.adapters.writers.documents import write_round
from closeknit.models.steps import better
from closeknit.planning.generated import generate
from closeknit.solver.api import Solver
from closeknit.state.transition import apply
from tests.reference.tiny_rounds import tiny_round, tiny_rounds
from tests.solver.rounds import bugs, with_options

pytestmark = pytest.mark.proof


def disguised(round, seed):
    """Other names for the nodes and gangs, in another order."""
    rng, text = random.Random(seed), write_round(round, "json")
    for thing in (*round.nodes, *round.gangs):
        text = text.replace(f'"{thing.name}"', f'"x{rng.getrandbits(40)}"')
    document = json.loads(text)
    rng.shuffle(document["nodes"])
    rng.shuffle(document["gangs"])
    return closeknit.Round.parse(document)


def multiplied(seed, copies):
    """Copies of a tiny round in one cluster, too large for CP-SAT to take whole."""
    round = tiny_round(seed)
    text = write_round(round, "json")
    names = "|".join(re.escape(thing.name) for thing in (*round.nodes, *round.gangs))
    documents = [json.loads(re.sub(f'"({names})"', rf'"\1-{copy}"', text)) for copy in range(copies)]
    for copy, document in enumerate(documents):
        for node in document["nodes"]:
            node["topology"] = {
                level: f"{name}-{copy // 2}" for level, name in node.get("topology", {}).items()
            }
    lists = ("nodes", "gangs", "maintenance")
    return closeknit.Round.parse(
        documents[0] | {key: [x for one in documents for x in one.get(key, [])] for key in lists}
    )


@given(tiny_rounds(), strategies.integers(0, 99))
def test_names_and_order_leave_a_proven_score_alone(round, seed):
    plans = [closeknit.solve(with_options(one, effort=5000)) for one in (round, disguised(round, seed))]
    assert [plan.status for plan in plans] == ["optimal"] * 2
    if not any(plan.reservations for plan in plans):  # among equal nodes, which are reserved is a choice
        assert plans[0].score.objectives == plans[1].score.objectives


@given(tiny_rounds(), strategies.randoms(use_true_random=False))
def test_a_solver_that_follows_a_cluster_equals_a_new_one(round, rng):
    round = with_options(round, effort=5000)
    earlier = [gang for gang in round.gangs if rng.random() < 0.7]
    solver = Solver(round.model_copy(update={"gangs": tuple(earlier), "reservations": ()}))
    solver.solve()
    for _ in range(2):
        solver.follow(round)
        followed, afresh = solver.solve(), closeknit.solve(round)
        assert followed.status == "optimal" and not bugs(followed)
        if followed.reservations == afresh.reservations:
            assert followed.score.objectives == afresh.score.objectives
        round = apply(round, followed)


@settings(max_examples=settings().max_examples // 5)
@given(strategies.integers(0, 2**32))
def test_every_search_keeps_every_rule_in_a_large_round(seed):
    round = multiplied(seed, 30)
    plan, greedy = closeknit.solve(with_options(round, effort=500)), closeknit.solve(round, time_limit=0)
    verdict = closeknit.verify(round, plan)
    assert (
        verdict.ok and not bugs(plan) and not [warning for warning in verdict.warnings if "states" in warning]
    )
    assert not better(closeknit.verify(round, greedy).costs, verdict.costs)


def test_the_solver_beats_greedy_in_a_shared_cluster():
    round = generate("tenants", "10k", 3)
    plans = closeknit.solve(with_options(round, effort=1000)), closeknit.solve(round, time_limit=0)
    assert better(*(closeknit.verify(round, plan).costs for plan in plans))
