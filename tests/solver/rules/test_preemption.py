"""Queues' priorities and preemption policies, and gangs' own minimum runtimes, against the reference."""

import random

import pytest

import closeknit
from closeknit.models import Round
from closeknit.models.queue import PreemptionPolicy
from tests.reference.brute_force import broken_rule
from tests.solver.rounds import bugs
from tests.solver.tenants import tenants


def with_policies(round: Round, seed: int) -> Round:
    dice = random.Random(seed)

    def policy():
        return PreemptionPolicy(
            within_queue=dice.random() < 0.6,
            reclaim=dice.choice(["any", "lowerPriority", "never"]),
            while_borrowing=dice.random() < 0.6,
            max_priority=dice.choice([None, 0, 1]),
        )

    queues = tuple(
        one.model_copy(
            update={"priority": dice.choice([0, 0, 1]), "preemption": dice.choice([None, policy()])}
        )
        for one in round.queues
    )
    gangs = tuple(
        one.model_copy(update={"ran_for": 10, "min_runtime": dice.choice([0, 0, 10, 11])})
        for one in round.gangs
    )
    return round.model_copy(update={"queues": queues, "gangs": gangs})


@pytest.mark.parametrize("options", [{"timeLimit": 0}, {"effort": 500}])
def test_solver_and_verifier_forbid_what_the_reference_forbids(options):
    verdicts = []
    for seed in range(60):
        free = tenants(seed, **options)
        round, plan = with_policies(free, seed), closeknit.solve(free)
        if not plan.evictions:
            continue
        own = closeknit.solve(round)
        assert not bugs(own) and broken_rule(round, own) is None, seed
        broken = {one.rule for one in closeknit.verify(round, plan).violations}
        verdicts.append("preemption" in broken)
        assert verdicts[-1] == (broken_rule(round, plan) is not None), seed
    assert True in verdicts and False in verdicts
