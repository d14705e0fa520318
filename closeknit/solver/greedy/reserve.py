"""Hold nodes for the first starving gang that does not fit."""

import math
from collections.abc import Container, Iterable
from functools import cached_property

import numpy as np

from closeknit.solver.greedy.place import place
from closeknit.solver.index import Hold
from closeknit.solver.ledger import Ledger
from closeknit.solver.objectives import fairness
from closeknit.solver.rules import reservations
from closeknit.solver.shapes import Shape
from closeknit.solver.tree import Flags, Floats, Ints
from closeknit.solver.ways import loosest


def _waits(ledger: Ledger, blank: Ledger, gang: int) -> tuple[Floats, Ints]:
    """For each node: when it comes free, which may be unknown and so infinite, and its busy GPUs."""
    index, tree = ledger.index, ledger.tree
    until = index.busy_until.copy()
    for other, change in ledger.draft.items():
        nodes, duration = [node for _, node, _ in change.pods], index.gangs[other].duration
        until[nodes] = np.maximum(until[nodes], math.inf if duration is None else duration)
    part = index.asks(gang).parts[0]
    until[ledger.slots(part.kind) >= np.minimum(blank.slots(part.kind), part.count)] = 0
    return until, tree.gpus[tree.node] - ledger.free_count


def _soonest_first(ledger: Ledger, until: Floats, busy: Ints, within: int) -> Ints:
    """For each node, its place in the order in which nodes come free.

    Among equals, those go first whose domain has most room already, so that the fewest busy nodes are held.
    """
    tree = ledger.tree
    free = [tree.total(ledger.free_count, at)[tree.domain[at]] for at in (tree.leaf, within)]
    order: Ints = np.argsort(np.lexsort([*(-gpus for gpus in free), busy, until]))
    return order


class Reserver:
    def __init__(self, ledger: Ledger, renews: bool = True) -> None:
        """With `renews`, a gang trades its reservation for nodes that come free sooner."""
        self._ledger, self._renews = ledger, renews
        self._hopeless: set[Shape] = set()

    @cached_property
    def _blank(self) -> Ledger:
        return Ledger(self._ledger.index, blank=True)

    def reserve(self, gang: int) -> bool:
        """Says whether the gang has a reservation afterwards."""
        ledger, index = self._ledger, self._ledger.index
        member, shape = index.gangs[gang], index.asks(gang)
        old = next((held for held in ledger.holds if held.gang == gang), None)
        if shape in self._hopeless or (
            index.fairness and shape.need > fairness.rooms(ledger, member.stage)[member.queue]
        ):
            return old is not None
        if old and not self._renews:
            return True
        blank = self._blank
        blank.cap_used = list(ledger.cap_used)
        if not place(blank, gang):
            self._hopeless.add(shape)
            return old is not None
        pods = blank.draft[gang].pods
        blank.remove([gang])
        until, busy = _waits(ledger, blank, gang)
        order = _soonest_first(ledger, until, busy, loosest(ledger.tree, shape).within)
        low, high = 0, int(order.max())
        while low <= high:
            middle = (low + high) // 2
            if place(blank, gang, inside=order <= middle):
                pods = blank.draft[gang].pods
                high = min(middle, max(order.item(node) for _, node, _ in pods)) - 1
                blank.remove([gang])
            else:
                low = middle + 1
        nodes = np.zeros(ledger.tree.size, bool)
        nodes[[node for _, node, _ in pods]] = True

        def wait(some: Flags) -> tuple[float, int]:
            return until[some].max(), busy[some & (until > 0)].sum()

        if old is None or wait(nodes) < wait(old.nodes):
            ledger.holds = [held for held in ledger.holds if held is not old]
            ledger.holds.append(reservations.hold(index, gang, nodes))
        return True


def oust(ledger: Ledger, holds: Iterable[Hold]) -> bool:
    """Take back the pods that new reservations keep out. Says whether there were any."""
    ousted = [gang for held in holds for gang in reservations.trespassers(ledger, held, ledger.draft)]
    ledger.remove(ledger.entangled(ousted))
    return bool(ousted)


def settle(ledger: Ledger, gangs: Iterable[int], stated: Container[int]) -> bool:
    """After a search has started the gang that greedy reserved for, the next one's turn may have come.

    `stated` has the gangs with a reservation in the round. Says whether that took room from any gang.
    """
    members = ledger.index.gangs
    if any(
        held.gang not in ledger.draft and held.gang not in stated and not held.patient
        for held in ledger.holds
    ):
        return False
    starving = [gang for gang in gangs if members[gang].starving and gang not in ledger.draft]
    known = len(ledger.holds)
    any(map(Reserver(ledger, renews=False).reserve, sorted(starving, key=lambda gang: members[gang].turn)))
    return oust(ledger, ledger.holds[known:])
