"""What a solution refuses, and what it takes back together."""

from closeknit.solver.api import Solver
from closeknit.solver.solution.solution import Solution
from tests.solver.rounds import cluster, gang, round_of


def test_the_solution_refuses_room_that_is_freed_for_a_later_stage():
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
