"""Hold nodes for the first starving gang that does not fit."""

from collections.abc import Container, Iterable
from functools import cached_property

import numpy as np

from closeknit.numerics.arrays import Ints
from closeknit.solver.construct.place import place
from closeknit.solver.objectives import fairness
from closeknit.solver.problem.data import ReservationData
from closeknit.solver.problem.modes import loosest
from closeknit.solver.problem.specs import GangSpec
from closeknit.solver.rules import reservations
from closeknit.solver.solution.solution import Solution


def _soonest_first(solution: Solution, blank: Solution, gang: int) -> Ints:
    """For each node, its place in the order in which nodes come free. Unknown times go by busy GPUs.

    Among equals, those go first whose domain has most room already, so that the fewest busy nodes are held.
    """
    problem, tree = solution.problem, solution.tree
    until = problem.busy_until.copy()
    for other, change in solution.decisions.items():
        until[change.nodes] = np.maximum(until[change.nodes], problem.gangs[other].remaining)
    pod_set = problem.spec_of(gang).pod_sets[0]
    until[solution.slots(pod_set.pod_type) >= np.minimum(blank.slots(pod_set.pod_type), pod_set.count)] = 0
    busy, within = tree.gpus[tree.node] - solution.free_count, loosest(tree, problem.spec_of(gang)).within
    free = [tree.total(solution.free_count, at)[tree.domain[at]] for at in (tree.leaf, within)]
    order: Ints = np.argsort(np.lexsort([*(-gpus for gpus in free), busy, until]))
    return order


class Reserver:
    def __init__(self, solution: Solution) -> None:
        self._solution = solution
        self._hopeless: set[GangSpec] = set()

    @cached_property
    def _blank(self) -> Solution:
        return Solution(self._solution.problem, blank=True)

    def reserve(self, gang: int) -> bool:
        """Says whether the gang has a reservation afterwards. One that it has stays where it is."""
        solution, problem = self._solution, self._solution.problem
        data, spec = problem.gangs[gang], problem.spec_of(gang)
        if any(held.gang == gang for held in solution.reservations):
            return True
        if spec in self._hopeless:
            return False
        if problem.fairness and spec.need > fairness.rooms(solution, data.stage)[data.queue]:
            return False
        blank = self._blank
        blank.cap_used = list(solution.cap_used)
        if not place(blank, gang):
            self._hopeless.add(spec)
            return False
        found = blank.decisions[gang].nodes
        blank.remove([gang])
        order = _soonest_first(solution, blank, gang)
        low, high = 0, int(order.max())
        while low <= high:
            middle = (low + high) // 2
            if place(blank, gang, inside=order <= middle):
                found = blank.decisions[gang].nodes
                high = min(middle, max(map(order.item, found))) - 1
                blank.remove([gang])
            else:
                low = middle + 1
        solution.reservations.append(reservations.reservation_of(problem, gang, solution.tree.mask(found)))
        return True


def oust(solution: Solution, new: Iterable[ReservationData]) -> bool:
    """Take back the pods that new reservations keep out. Says whether there were any."""
    ousted = [gang for held in new for gang in reservations.trespassers(solution, held, solution.decisions)]
    solution.remove(solution.entangled(ousted))
    return bool(ousted)


def settle(solution: Solution, gangs: Iterable[int], stated: Container[int]) -> bool:
    """After a search has started the gang that greedy reserved for, the next one's turn may have come.

    `stated` has the gangs with a reservation in the round. Says whether that took room from any gang.
    """
    data, decided, known = solution.problem.gangs, solution.decisions, len(solution.reservations)
    holders = (one.gang for one in solution.reservations if one.kind == "firm")
    if any(gang not in decided and gang not in stated for gang in holders):
        return False
    starving = [gang for gang in gangs if data[gang].starving and gang not in decided]
    starving.sort(key=lambda gang: data[gang].turn)
    any(map(Reserver(solution).reserve, starving))  # until one has a reservation
    return oust(solution, solution.reservations[known:])
