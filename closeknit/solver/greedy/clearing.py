"""Clear one domain for one gang, stopping no more than it takes."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from closeknit.solver.greedy.place import place
from closeknit.solver.greedy.victims import Site, Victims
from closeknit.solver.ledger import Ledger
from closeknit.solver.rules import disruption, guarantees, limits, moves, preemption
from closeknit.solver.shapes import Way
from closeknit.solver.state.losses import left_nodes, loss, protectors
from closeknit.solver.state.usage import held_toward
from closeknit.solver.tree import Flags, Floats


class Clearing:
    """One attempt, in one domain. The caller undoes it if it fails."""

    def __init__(
        self,
        ledger: Ledger,
        table: Victims,
        gang: int,
        way: Way,
        site: Site,
        victims: Flags,
        weight: Floats,
        moving: bool,
    ) -> None:
        self._ledger, self._index, self._table = ledger, ledger.index, table
        self._gang, self._way, self._site, self._victims, self._moving = gang, way, site, victims, moving
        self._shape, self._price = ledger.index.asks(gang), weight * table.milli
        self._inside = ledger.tree.domain[site.depth] == site.domain if site.inside is None else site.inside
        allowed = ledger.open_to(gang)
        self._open = self._inside if allowed is None else self._inside & allowed
        self._losses = {} if moving else preemption.reclaimed(ledger)
        self._stopped: dict[int, None] = {}
        self._allowance = moves.allowance(ledger, way.milli) if moving else math.inf
        self.culprit: int | None = None
        """After a failure, the victim that is most to blame."""

    def run(self, thrifty: bool, counts: tuple[int, ...] | None) -> bool:
        """Unless `thrifty`, clear the whole domain, and give back afterwards what was not used."""
        ledger = self._ledger
        for victim, node in self._candidates():
            if thrifty and self._roomy():
                break
            self._stop(victim, node)
        if not self._roomy():
            return False
        while not self._moving and (cap := limits.exceeded(ledger, self._shape, self._way)) is not None:
            under = (v for v in np.flatnonzero(self._victims).tolist() if self._frees(v, cap))
            if not any(
                self._stop(v, None) for v in sorted(under, key=self._price.item) if v not in self._stopped
            ):
                return False
        for victim in sorted(self._stopped, key=self._price.item, reverse=True) if thrifty else ():
            self._spare(victim, self._enough)
        self.culprit = max(self._stopped, key=self._price.item, default=None)
        if thrifty and sum(self._index.gangs[victim].milli for victim in self._stopped) > self._allowance:
            return False
        only_main = self._way.walked == len(self._way.lots) and self._shape.plain
        if not place(ledger, self._gang, counts, self._inside if only_main else None):
            return False
        used = {node for _, node, _ in ledger.draft[self._gang].pods}
        for victim in list(self._stopped):
            if used.isdisjoint(left_nodes(self._index.gangs[victim], ledger.draft[victim])):
                self._spare(victim, lambda: not ledger.audit([self._gang], settled=False))
        movers = sorted(self._stopped, key=self._price.item, reverse=True) if self._moving else []
        for mover in movers:
            if not place(ledger, mover):
                self.culprit = mover
                return False
        return not ledger.audit([self._gang, *self._stopped])

    def _frees(self, victim: int, cap: int) -> bool:
        index, member = self._index, self._index.gangs[victim]
        return cap in member.caps and held_toward(index, index.caps[cap], member, member.held) > 0

    def _candidates(self) -> Iterator[tuple[int, int]]:
        for node in self._site.nodes:
            for victim in sorted(self._table.on_node[node], key=self._price.item):
                if self._victims[victim]:
                    yield victim, node

    def _roomy(self) -> bool:
        lot, site = self._way.lots[0], self._site
        slots = self._ledger.slots(lot.kind) * self._open
        if lot.steps[0] == 1:
            return bool(slots.sum() >= lot.pods)
        return bool(self._ledger.room(lot, slots)[site.depth][site.domain] >= lot.pods)

    def _enough(self) -> bool:
        return self._roomy() and limits.exceeded(self._ledger, self._shape, self._way) is None

    def _stop(self, victim: int, node: int | None) -> bool:
        """Its extras on the node if that will do, and otherwise all of it."""
        ledger, member = self._ledger, self._index.gangs[victim]
        before = ledger.draft[victim].stopped if victim in self._stopped else ()
        positions = set(range(len(member.held)))
        if member.spares and not self._moving and node is not None:
            there = {at for at, holding in enumerate(member.held) if holding.node == node}
            runs = [run for runs, _ in member.spares for run in runs if there.intersection(run)]
            if preemption.only_extras(member, fewer := there.union(before, *runs)):
                positions = fewer
        if len(positions) == len(before):
            return False
        mark = ledger.mark()
        ledger.stop(victim, tuple(sorted(positions)), self._gang)
        if (member.budgets and min(disruption.left(ledger)) < 0) or not self._may_reclaim(victim):
            ledger.undo(mark)
            return False
        self._stopped[victim] = None
        return True

    def _may_reclaim(self, victim: int) -> bool:
        index, own = self._index, self._index.gangs[self._gang]
        for loan in () if self._moving else protectors(index, own, index.gangs[victim]):
            here = [v for v in {*self._stopped, victim} if loan in index.gangs[v].title.loans]
            losses = [loss(index, index.gangs[v], self._ledger.draft[v]) for v in here]
            if not preemption.bears(loan, [*self._losses.get(loan, ()), *losses]):
                return False
        return self._moving or not guarantees.fallen(self._ledger, [victim])

    def _spare(self, victim: int, still_fine: Callable[[], bool]) -> None:
        mark = self._ledger.mark()
        self._ledger.remove([victim])
        if still_fine():
            del self._stopped[victim]
        else:
            self._ledger.undo(mark)
