"""Start gangs one by one, each in its turn."""

import math
import random
from collections.abc import Callable, Hashable, Iterable
from itertools import groupby

from closeknit.solver.greedy.evict import Evictor
from closeknit.solver.greedy.place import grow, place
from closeknit.solver.greedy.reserve import Reserver
from closeknit.solver.ledger import Ledger
from closeknit.solver.objectives import fairness
from closeknit.solver.shapes import Kind, Way
from closeknit.solver.ways import ways

Order = Callable[[Way, int], tuple[int, ...]]
"""A sort key, from a gang's strictest way and from how much of the free cluster its pods can use."""


def _scarcest(way: Way, reach: int) -> tuple[int, ...]:
    return reach, *_largest(way, reach)


def _largest(way: Way, reach: int) -> tuple[int, ...]:
    main = way.lots[0]
    return -way.milli, -main.kind.milli, -way.within, -main.steps[1], reach, main.kind.devices


def _tightest(way: Way, reach: int) -> tuple[int, ...]:
    main = way.lots[0]
    return -main.kind.milli, -way.within, -main.steps[1], -way.milli, reach


ORDERS: tuple[Order, ...] = (_scarcest, _largest, _tightest)


def _reach(ledger: Ledger, kind: Kind) -> int:
    """The share of the free GPUs that such pods could take, in steps so coarse that near ones tie."""
    if not kind.gpus:
        return 1
    share = int(ledger.slots(kind).sum()) * kind.milli / max(1, 1000 * int(ledger.free_count.sum()))
    return min(0, math.ceil(2 * math.log2(max(share, 1e-9))))


class Filler:
    """With `rng`, its order and its choice of victims vary from call to call."""

    def __init__(
        self, ledger: Ledger, evicts: bool = True, reserves: bool = False, rng: random.Random | None = None
    ) -> None:
        self._ledger, self._index, self._rng = ledger, ledger.index, rng
        self._reserver = Reserver(ledger) if reserves else None
        self._evictor = Evictor(ledger, rng) if evicts and ledger.index.evictable else None
        self._refused: set[Hashable] = set()

    def fill(self, gangs: Iterable[int], order: Order = _scarcest, extras: bool = True) -> None:
        """Start every gang that still fits, in its turn. Each stage then gets its extras."""
        ledger, index, members = self._ledger, self._index, self._index.gangs
        todo = [
            g
            for g in gangs
            if g not in ledger.draft or members[g].state != "waiting" or index.asks(g).elastic
        ]
        strictest = {
            shape: ways(ledger.tree, shape)[0]
            for shape in dict.fromkeys(map(index.asks, todo))
            if any(shape.least)
        }
        reach = {kind: _reach(ledger, kind) for kind in {way.lots[0].kind for way in strictest.values()}}
        keys = {shape: order(way, reach[way.lots[0].kind]) for shape, way in strictest.items()}
        if self._rng and self._rng.random() < 0.7:
            keys = {shape: (self._rng.getrandbits(30),) for shape in keys}
        todo.sort(
            key=lambda gang: (members[gang].turn, keys.get(index.asks(gang), ()), -members[gang].waited, gang)
        )
        self._refused.clear()
        for _, stage in groupby(todo, lambda gang: members[gang].stage):
            self._stage(list(stage), extras)

    def _stage(self, gangs: list[int], extras: bool) -> None:
        ledger, members = self._ledger, self._index.gangs
        starting = [gang for gang in gangs if members[gang].state != "running"]
        for gang in starting:
            waits = members[gang].urgent and not self._start(gang)
            if waits and members[gang].starving and self._reserver and self._reserver.reserve(gang):
                self._reserver = None
        others = [gang for gang in starting if not members[gang].urgent]
        rooms = fairness.rooms(ledger, members[gangs[0]].stage) if self._index.fairness else None
        for gang in others if rooms else ():
            need, queue = self._index.asks(gang).need, members[gang].queue
            if rooms and gang not in ledger.draft and need <= rooms[queue] and self._start(gang):
                rooms[queue] -= need
        for gang in others:
            self._start(gang)
        for gang in gangs if extras else ():
            change = ledger.draft.get(gang)
            whole = (
                members[gang].state == "running"
                if change is None
                else change.pods and change.cause in (-1, gang)
            )
            if whole and self._index.shape_of(gang, bool(change and change.stopped)).elastic:
                grow(ledger, gang)
                if self._evictor and members[gang].state == "waiting":
                    self._evictor.enlarge(gang)
        for gang in starting if self._evictor and extras else ():
            if self._evictor and gang in ledger.draft and not ledger.draft[gang].stopped:
                self._evictor.tighten(gang)

    def _start(self, gang: int) -> bool:
        ledger, members, member = self._ledger, self._index.gangs, self._index.gangs[gang]
        shape = self._index.asks(gang)
        key = (
            (shape, member.turn, member.duration, any(held.gang == gang for held in ledger.holds))
            if ledger.holds
            else shape
        )
        if gang not in ledger.draft and key not in self._refused:
            evicted = len(ledger.evicted)
            if place(ledger, gang) or (self._evictor and self._evictor.start(gang)):
                if (
                    len(ledger.evicted) > evicted
                    or gang in ledger.watchers
                    or any(part.marks for part in shape.parts)
                ):
                    self._refused.clear()  # it may have made room, or company, for others
                return True
            self._refused.add(key)
        if member.state == "overdue":
            if gang not in ledger.draft:
                ledger.stop(gang, tuple(range(len(member.held))), gang)
                self._refused.clear()
                while ledger.watchers and ledger.audit([], settled=False):  # some gang counted on those pods
                    ledger.remove(ledger.entangled([max(ledger.watchers, key=lambda one: members[one].turn)]))
            return bool(ledger.draft[gang].pods) or place(ledger, gang)
        return gang in ledger.draft
