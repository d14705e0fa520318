"""The changes so far, and what they add up to. Each can be taken back."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from closeknit.models.steps import Stage
from closeknit.solver.index import Hold, Index, Loan
from closeknit.solver.room import Room
from closeknit.solver.shapes import Change, Draft, Shape
from closeknit.solver.state.losses import Loss, dented, loss, protectors
from closeknit.solver.state.usage import held_toward, placed_toward


class State(Room):
    def __init__(self, index: Index, blank: bool = False) -> None:
        super().__init__(index, blank)
        self.draft: Draft = {}
        self.holds: list[Hold] = [] if blank else list(index.holds)
        self.evicted: dict[int, Change] = {}
        self.moved: dict[int, Change] = {}
        """Those of the evicted that get new pods."""
        self.reclaimed: dict[Loan, dict[int, Loss]] = defaultdict(dict)
        """For each loan, what each of its gangs loses to a gang outside the queue."""
        self.dents: dict[int, dict[int, int]] = defaultdict(dict)
        """For each guarantee, the minimums of the gangs that it must do without."""
        self.causes: Counter[Stage] = Counter()
        """The evictions that are for the gangs of each stage."""
        self.arrivals: dict[int, set[int]] = defaultdict(set)
        """For each node, the gangs that get a pod there."""
        self.departures: dict[int, set[int]] = defaultdict(set)
        """For each node, the gangs that lose one."""
        self.cap_used, self.cap_placed = [0] * len(index.caps), [0] * len(index.caps)
        self.watchers: set[int] = set()
        """The placed gangs with a rule about other gangs."""
        self._journal: list[tuple[int, Change | None]] = []
        self._evicts = any(member.held for member in index.gangs)

    @staticmethod
    def cause_of(gang: int, change: Change) -> int:
        return change.cause if change.stopped else gang

    def shape(self, gang: int, change: Change) -> Shape:
        return self.index.shape_of(gang, bool(change.stopped))

    def stop(self, gang: int, positions: tuple[int, ...], cause: int) -> None:
        """Unchecked, until `audit`."""
        self._write(gang, Change((), positions, cause))

    def remove(self, gangs: Iterable[int]) -> None:
        """Unchecked. No gang that stays may have a pod where one of these was stopped."""
        for gang in list(gangs):
            if gang in self.draft:
                self._write(gang, None)

    def unplace(self, gang: int) -> None:
        """Take back a gang's new pods, and leave stopped what is stopped."""
        change = self.draft[gang]
        self._write(gang, change._replace(pods=(), flavors=()) if change.stopped else None)

    def mark(self) -> int:
        return len(self._journal)

    def undo(self, mark: int) -> None:
        """Take back every change since the mark."""
        while len(self._journal) > mark:
            self._set(*self._journal.pop())

    def _write(self, gang: int, change: Change | None) -> None:
        self._journal.append((gang, self.draft.get(gang)))
        self._set(gang, change)

    def _set(self, gang: int, change: Change | None) -> None:
        before = self.draft.pop(gang, None)
        if before:
            self._book(gang, before, 1)
        if change:
            self.draft[gang] = change
            self._book(gang, change, -1)

    def _book(self, gang: int, change: Change, sign: int) -> None:
        """With -1 carry a change out, and with 1 take it back."""
        member, note = self.index.gangs[gang], set.add if sign < 0 else set.discard
        if change.stopped:
            stopped = [member.held[position] for position in change.stopped]
            self.vacate(stopped, -sign)
            for holding in stopped:
                note(self.departures[holding.node], gang)
            self._book_eviction(gang, change, sign)
            for cap in member.caps:
                self.cap_used[cap] += sign * held_toward(self.index, self.index.caps[cap], member, stopped)
        if change.pods:
            shape = self.shape(gang, change)
            self.hold(shape, change.pods, sign)
            for _, node, _ in change.pods if self._evicts else ():
                note(self.arrivals[node], gang)
            if shape.watches:
                note(self.watchers, gang)
            for cap in member.caps:
                amount = placed_toward(self.index, self.index.caps[cap], shape, change)
                self.cap_used[cap] -= sign * amount
                self.cap_placed[cap] -= sign * amount

    def _book_eviction(self, gang: int, change: Change, sign: int) -> None:
        member, cause = self.index.gangs[gang], self.index.gangs[change.cause]
        loans = () if change.pods else protectors(self.index, cause, member)
        self.causes[cause.stage] -= sign
        for loan in loans:
            if sign < 0:
                self.reclaimed[loan][gang] = loss(self.index, member, change)
            else:
                del self.reclaimed[loan][gang]
        preempted = member.title.guarantees and not change.pods and cause is not member
        for number in dented(self.index, member, change) if preempted else ():
            if sign < 0:
                self.dents[number][gang] = member.minimum
            else:
                del self.dents[number][gang]
        for listed in (self.evicted, self.moved) if change.pods else (self.evicted,):
            if sign < 0:
                listed[gang] = change
            else:
                del listed[gang]
