"""The real bins behind the states of the flow model, and how a gang's pieces are put into them."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from closeknit.solver.devices import choice
from closeknit.solver.flow.bins import Item
from closeknit.solver.flow.costs import POINT
from closeknit.solver.flow.model import Entry, FlowModel
from closeknit.solver.greedy.best_fit import complete
from closeknit.solver.greedy.spread import spread
from closeknit.solver.ledger import Ledger
from closeknit.solver.shapes import Draft, Pods, Shape
from closeknit.solver.tree import Floats, Ints


class Share(NamedTuple):
    """So many pods go into a bin: an upper bin or a node, as the gang's route says."""

    bin: int
    pods: int
    head: int | None = None
    """The state that a node should be left in, where the flow says which."""


class Board:
    def __init__(self, model: FlowModel, ledger: Ledger, gangs: Iterable[int]) -> None:
        self.model, self.ledger = model, ledger
        self.node_state = model.node_states(ledger)
        self.room = model.bins.room(ledger)
        self.waiting: dict[Shape, list[int]] = defaultdict(list)
        """The gang at the end of each list starts first."""
        for gang in sorted(gangs, key=lambda gang: (ledger.index.gangs[gang].waited, -gang)):
            self.waiting[ledger.index.asks(gang)].append(gang)
        self.prices: Floats = np.zeros(len(model.program.upper) + 1)
        """What a bin in each state is worth. The last entry is state -1."""
        self._started: list[tuple[int, int]] = []
        self._members: list[list[int]] = [[] for _ in self.room]
        for node, number in enumerate(model.bins.bin_of.tolist()):
            if number >= 0:
                self._members[number].append(node)

    def upper_states(self) -> Ints:
        return self.model.bins.upper_state[self.model.bins.bin_class, self.room]

    def state(self, upper: bool, number: int) -> int:
        bins = self.model.bins
        return int(
            bins.upper_state[bins.bin_class[number], self.room[number]] if upper else self.node_state[number]
        )

    def idle_nodes(self, upper_bin: int) -> list[int]:
        ledger = self.ledger
        return [
            node for node in self._members[upper_bin] if ledger.free_gpus(node) == ledger.wiring[node].full
        ]

    def item(self, entry: Entry, share: Share) -> Item:
        model, demand = self.model, entry.route.demand
        if entry.route.upper:
            number = int(model.bins.bin_class[share.bin])
            return Item(number, math.ceil(share.pods / model.cuts.per_node(demand, number)))
        number = int(model.classes.of[share.bin])
        return Item(number, share.pods, demand.request(model.classes, number))

    def start(self, entry: Entry, shares: list[Share]) -> bool:
        """Start a gang with its first lot in these bins, if the ledger agrees."""
        pods: Pods = ()
        for share in shares:
            more = self._in_upper(entry, share) if entry.route.upper else self._in_node(entry, share)
            if not more:
                return False
            pods += more
        way = entry.way
        whole = complete(
            self.ledger, entry.shape, way, pods, range(1, len(way.lots)), (way.within, pods[0][1])
        )
        return whole is not None and self.commit(entry.shape, whole)

    def commit(self, shape: Shape, pods: Pods) -> bool:
        mark = self.ledger.mark()
        if not self.waiting[shape] or self.ledger.place(self.waiting[shape][-1], pods):
            return False
        self._started.append((self.waiting[shape].pop(), mark))
        self._refresh(pods)
        return True

    def mark(self) -> int:
        return len(self._started)

    def since(self, mark: int) -> Draft:
        return {gang: self.ledger.draft[gang] for gang, _ in self._started[mark:]}

    def undo(self, mark: int) -> None:
        while len(self._started) > mark:
            gang, before = self._started.pop()
            pods = self.ledger.draft[gang].pods
            self.ledger.undo(before)
            self.waiting[self.ledger.index.asks(gang)].append(gang)
            self._refresh(pods)

    def _refresh(self, pods: Pods) -> None:
        bins, upper = self.model.bins, set()
        for _, node, _ in pods:
            self.node_state[node] = bins.node_state(
                self.model.classes.of.item(node), self.ledger.free_gpus(node)
            )
            upper.add(bins.bin_of.item(node))
        for number in upper - {-1}:
            self.room[number] = len(self.idle_nodes(number))

    def _in_upper(self, entry: Entry, share: Share) -> Pods | None:
        ledger, lot, depth = self.ledger, entry.way.lots[0], self.model.depth
        assert depth is not None
        nodes = self.idle_nodes(share.bin)
        if depth < ledger.tree.leaf:
            slots = np.zeros(ledger.tree.size, np.int64)
            slots[nodes] = ledger.slots(lot.kind)[nodes]
            room, domain = ledger.room(lot, slots), int(self.model.bins.bin_domain[share.bin])
            if room[depth][domain] < share.pods:
                return None
            return ledger.with_devices(lot, spread(ledger, lot.kind, share.pods, room, depth, domain))
        counts, left = [], share.pods
        for node in nodes:
            fit = min(left, ledger.slots_at(lot.kind, node))
            if fit := fit - fit % lot.steps[-1]:
                counts.append((node, fit))
                left -= fit
            if not left:
                return ledger.with_devices(lot, counts)
        return None

    def _in_node(self, entry: Entry, share: Share) -> Pods | None:
        ledger, node = self.ledger, share.bin
        free, number = ledger.free_gpus(node), self.model.classes.of.item(node)
        lot = entry.way.lots[0]
        request = lot.kind.requests[ledger.layout[node]]
        if request.extras:
            return ledger.with_devices(lot, [(node, share.pods)])

        def regret(option: choice.Choice) -> tuple[bool, float]:
            head = self.model.bins.node_state(number, free ^ sum(option.gpus))
            return head != share.head, -option.points * POINT - self.prices[head]

        options = list(choice.outcomes(ledger.wiring[node], free, request, share.pods).values())
        if not options:
            return None
        return tuple(
            (lot.part, node, gpus) for gpus in (min(options, key=regret) if options[1:] else options[0]).gpus
        )
