"""What the search does before greedy's plan reaches it."""

import pytest

from closeknit.solver.budget import Budget
from closeknit.solver.goal import Goal
from closeknit.solver.job import Floor, Job
from closeknit.solver.pipeline import Solver
from closeknit.solver.search import search
from tests.solver.rounds import cluster, gang, round_of


@pytest.mark.parametrize(("waited", "works_ahead"), [(0, True), ("2h", False)])
def test_the_search_works_ahead_only_if_it_starts_beside_greedy(waited, works_ahead):
    """With a starving gang it starts after greedy, whose plan is then waiting to be taken."""
    gangs = [gang(f"g{number}", 2, required="leaf") | {"waited": waited} for number in range(12)]
    index = Solver(round_of(cluster(8, 7), *gangs, starvationAfter="1h")).indexer().index
    budget, reports, ahead = Budget(600), [], []

    def floor():
        ahead.extend(reports)
        budget.end_in(0)
        return Floor({}, [], list(range(len(gangs))))

    search(Job(index, Goal(index), seed=0), budget, floor, reports.append)
    assert bool(ahead) == works_ahead
