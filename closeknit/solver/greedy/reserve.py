"""Hold nodes for the first starving gang that does not fit."""

import math
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from closeknit.solver.greedy.place import place
from closeknit.solver.ledger import Ledger
from closeknit.solver.objectives import fairness
from closeknit.solver.rules import reservations
from closeknit.solver.shapes import Shape
from closeknit.solver.tree import Ints


def _soonest_first(ledger: Ledger, blank: Ledger, gang: int) -> Ints:
    """For each node, its place in the order in which nodes come free. Unknown times go by busy GPUs."""
    index, tree = ledger.index, ledger.tree
    until = index.busy_until.copy()
    for other, change in ledger.draft.items():
        nodes, duration = [node for _, node, _ in change.pods], index.gangs[other].duration
        until[nodes] = np.maximum(until[nodes], math.inf if duration is None else duration)
    kind = index.asks(gang).parts[0].kind
    until[ledger.slots(kind) >= np.minimum(blank.slots(kind), index.asks(gang).parts[0].count)] = 0
    busy = tree.gpus[tree.node] - ledger.free_count
    return np.unique(np.column_stack([until, busy]), axis=0, return_inverse=True)[1].reshape(-1)


class Reserver:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._hopeless: set[Shape] = set()

    @cached_property
    def _blank(self) -> Ledger:
        return Ledger(self._ledger.index, blank=True)

    def reserve(self, gang: int) -> bool:
        """Says whether the gang has a reservation afterwards."""
        ledger, index = self._ledger, self._ledger.index
        member, shape = index.gangs[gang], index.asks(gang)
        if any(held.gang == gang for held in ledger.holds):
            return True
        if shape in self._hopeless or (
            index.fairness and shape.need > fairness.rooms(ledger, member.stage)[member.queue]
        ):
            return False
        blank = self._blank
        blank.cap_used = list(ledger.cap_used)
        if not place(blank, gang):
            self._hopeless.add(shape)
            return False
        pods = blank.draft[gang].pods
        blank.remove([gang])
        order = _soonest_first(ledger, blank, gang)
        low, high = 0, int(order.max())
        while low <= high:
            middle = (low + high) // 2
            if place(blank, gang, inside=order <= middle):
                pods, high = blank.draft[gang].pods, middle - 1
                blank.remove([gang])
            else:
                low = middle + 1
        nodes = np.zeros(ledger.tree.size, bool)
        nodes[[node for _, node, _ in pods]] = True
        ledger.holds.append(reservations.hold(index, gang, nodes))
        return True


def settle(ledger: Ledger, gangs: Iterable[int], stated: int) -> bool:
    """After a search has started the gang that greedy reserved for, the next one's turn may have come.

    `stated` is the number of the round's own reservations. Says whether that took room from any gang.
    """
    members = ledger.index.gangs
    if any(held.gang not in ledger.draft for held in ledger.holds[stated:]):
        return False
    starving = [gang for gang in gangs if members[gang].starving and gang not in ledger.draft]
    known = len(ledger.holds)
    if not any(map(Reserver(ledger).reserve, sorted(starving, key=lambda gang: members[gang].turn))):
        return False
    ousted = [
        gang for held in ledger.holds[known:] for gang in reservations.trespassers(ledger, held, ledger.draft)
    ]
    ledger.remove(ledger.entangled(ousted))
    return bool(ousted)
