"""What a search may do, and when."""

import pytest

from closeknit.solver.api import Solver
from closeknit.solver.search.loop import search
from closeknit.solver.search.request import InitialSolution, SearchRequest
from closeknit.solver.solution.budget import Budget
from closeknit.solver.solution.objective import LexicographicObjective
from closeknit.solver.solution.solution import Solution
from tests.solver.rounds import cluster, gang, round_of


@pytest.mark.parametrize(("waited", "works_ahead"), [(0, True), ("2h", False)])
def test_the_search_works_ahead_only_if_it_starts_beside_greedy(waited, works_ahead):
    """With a starving gang it starts after greedy, whose plan is then waiting to be taken."""
    gangs = [gang(f"g{number}", 2, required="leaf") | {"waited": waited} for number in range(12)]
    problem = Solver(round_of(cluster(8, 7), *gangs, starvationAfter="1h")).builder().problem
    budget, reports, ahead = Budget(600), [], []

    def floor():
        ahead.extend(reports)
        budget.end_in(0)
        return InitialSolution({}, [], list(range(len(gangs))))

    search(SearchRequest(problem, LexicographicObjective(problem), seed=0), budget, floor, reports.append)
    assert bool(ahead) == works_ahead


def test_the_ledger_refuses_room_that_is_freed_for_a_later_stage():
    placement = [{"role": "worker", "index": 0, "node": "l0n0"}]
    victim = gang("victim", 1) | {"preemptible": True, "placement": placement}
    late, early = (gang(name, 1, gpus=4) | {"priority": at} for at, name in enumerate(["late", "early"], 1))
    solution = Solution(Solver(round_of(cluster(1), victim, late, early)).builder().problem)
    number = {data.name: at for at, data in enumerate(solution.problem.gangs)}
    solution.stop(number["victim"], (0,), number["late"])
    assert solution.place(number["late"], ((0, 0, 0b1111),)) is None
    assert solution.place(number["early"], ((0, 0, 0b11110000),)).rule == "preemption"


def test_those_on_reserved_nodes_go_when_the_holder_does():
    reserved = cluster(1) | {"reservations": [{"gang": "holder", "nodes": "l0n0"}]}
    solution = Solution(
        Solver(round_of(reserved, gang("holder", 1, 4), gang("guest", 1, 4))).builder().problem
    )
    holder, guest = range(2)
    assert solution.place(holder, ((0, 0, 0b1111),)) is solution.place(guest, ((0, 0, 0b11110000),)) is None
    assert (solution.entangled([holder]), solution.entangled([guest])) == ({holder, guest}, {guest})
