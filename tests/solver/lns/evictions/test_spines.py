"""The eviction model on a few spines at a time."""

import closeknit
from closeknit.models.steps import EVICTED, better
from closeknit.planning.generated import generate
from tests.solver.rounds import bugs, with_options


def test_a_short_search_of_a_shared_cluster_costs_no_stage_anything():
    """It has no time to make good a trade of one stage for another, so it takes only gains that are free."""
    round = with_options(generate("tenants", "10k", 2), effort=1500)
    plans = closeknit.solve(round), closeknit.solve(round, 0)
    searched, greedy = (closeknit.verify(round, plan).costs for plan in plans)
    steps = (step for step in {*searched, *greedy} if step.stage < EVICTED)
    assert [step for step in steps if searched.get(step, 0) > greedy.get(step, 0)] == []
    assert better(searched, greedy) and plans[0].score.excess_hops < plans[1].score.excess_hops
    assert not bugs(plans[0])
