"""What a search may do, and when."""

import pytest

from closeknit.solver.api import Solver
from closeknit.solver.search.loop import search
from closeknit.solver.search.request import InitialSolution, SearchRequest
from closeknit.solver.solution.budget import Budget
from closeknit.solver.solution.objective import LexicographicObjective
from tests.solver.rounds import cluster, gang, round_of


@pytest.mark.parametrize(("waited", "works_ahead"), [(0, True), ("2h", False)])
def test_the_search_works_ahead_only_if_it_starts_beside_greedy(waited, works_ahead):
    """With a starving gang it starts after greedy, whose plan is then waiting to be taken."""
    gangs = [gang(f"g{number}", 2, required="leaf") | {"waited": waited} for number in range(12)]
    problem = Solver(round_of(cluster(8, 7), *gangs, starvationAfter="1h")).builder().problem
    budget, reports, ahead = Budget(600), [], []

    def initial():
        ahead.extend(reports)
        budget.end_in(0)
        return InitialSolution({}, [], list(range(len(gangs))))

    search(SearchRequest(problem, LexicographicObjective(problem), seed=0), budget, initial, reports.append)
    assert bool(ahead) == works_ahead
