"""Hold nodes for the first starving gang that does not fit."""

import math
from collections.abc import Container, Iterable
from functools import cached_property

import numpy as np

from closeknit.numerics.arrays import Flags, Floats, Ints
from closeknit.solver.construct.place import place
from closeknit.solver.objectives import fairness
from closeknit.solver.problem.data import ReservationData
from closeknit.solver.problem.modes import loosest
from closeknit.solver.problem.specs import GangSpec
from closeknit.solver.rules import reservations
from closeknit.solver.solution.solution import Solution


def _waits(solution: Solution, blank: Solution, gang: int) -> tuple[Floats, Ints]:
    """For each node: when it comes free, which may be unknown and so infinite, and its busy GPUs."""
    problem, tree = solution.problem, solution.tree
    until = problem.busy_until.copy()
    for other, change in solution.decisions.items():
        nodes, duration = change.nodes, problem.gangs[other].duration
        until[nodes] = np.maximum(until[nodes], math.inf if duration is None else duration)
    pod_set = problem.spec_of(gang).pod_sets[0]
    until[solution.slots(pod_set.pod_type) >= np.minimum(blank.slots(pod_set.pod_type), pod_set.count)] = 0
    return until, tree.gpus[tree.node] - solution.free_count


def _soonest_first(solution: Solution, until: Floats, busy: Ints, within: int) -> Ints:
    """For each node, its place in the order in which nodes come free.

    Among equals, those go first whose domain has most room already, so that the fewest busy nodes are held.
    """
    tree = solution.tree
    free = [tree.total(solution.free_count, at)[tree.domain[at]] for at in (tree.leaf, within)]
    order: Ints = np.argsort(np.lexsort([*(-gpus for gpus in free), busy, until]))
    return order


class Reserver:
    def __init__(self, solution: Solution, renews: bool = True) -> None:
        """With `renews`, a gang may trade its reservation for a better one while another node is idle."""
        self._solution, self._renews = solution, renews
        self._hopeless: set[GangSpec] = set()

    @cached_property
    def _blank(self) -> Solution:
        return Solution(self._solution.problem, blank=True)

    def reserve(self, gang: int) -> bool:
        """Says whether the gang has a reservation afterwards."""
        solution, problem = self._solution, self._solution.problem
        data, spec = problem.gangs[gang], problem.spec_of(gang)
        old = next((held for held in solution.reservations if held.gang == gang), None)
        idle = solution.idle() & (solution.slots(spec.pod_sets[0].pod_type) > 0)
        if spec in self._hopeless or (old and not (self._renews and (idle & ~old.nodes).any())):
            return old is not None
        if problem.fairness and spec.need > fairness.rooms(solution, data.stage)[data.queue]:
            return old is not None
        blank = self._blank
        blank.cap_used = list(solution.cap_used)
        if not place(blank, gang):
            self._hopeless.add(spec)
            return old is not None
        found = blank.decisions[gang].nodes
        blank.remove([gang])
        until, busy = _waits(solution, blank, gang)
        order = _soonest_first(solution, until, busy, loosest(solution.tree, spec).within)
        low, high = 0, int(order.max())
        while low <= high:
            middle = (low + high) // 2
            if place(blank, gang, inside=order <= middle):
                found = blank.decisions[gang].nodes
                high = min(middle, max(map(order.item, found))) - 1
                blank.remove([gang])
            else:
                low = middle + 1
        nodes = solution.tree.mask(found)

        def wait(some: Flags) -> tuple[float, int]:
            return until[some].max(), busy[some & (until > 0)].sum()

        if old is None or wait(nodes) < wait(old.nodes):
            solution.reservations = [held for held in solution.reservations if held is not old]
            solution.reservations.append(reservations.reservation_of(problem, gang, nodes))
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
    holders = (one.gang for one in solution.reservations if not one.patient)
    if any(gang not in decided and gang not in stated for gang in holders):
        return False
    starving = [gang for gang in gangs if data[gang].starving and gang not in decided]
    starving.sort(key=lambda gang: data[gang].turn)
    any(map(Reserver(solution, renews=False).reserve, starving))  # until one has a reservation
    return oust(solution, solution.reservations[known:])
