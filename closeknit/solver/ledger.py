"""The only mutable state of a solve. Searches propose, and the ledger takes the room or refuses."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from closeknit.models.steps import Stage
from closeknit.solver.index import Hold, Index, Loan
from closeknit.solver.room import Room
from closeknit.solver.rules import RULES, evictions, flavors, guarantees, limits, preemption, reservations
from closeknit.solver.rules.rule import Refusal, Refuse
from closeknit.solver.shapes import Change, Draft, Pods, Shape, Way
from closeknit.solver.tree import Flags


class Ledger(Room):
    def __init__(self, index: Index, draft: Draft | None = None, blank: bool = False) -> None:
        """What does not hold of the draft is left out."""
        super().__init__(index, blank)
        self.draft: Draft = {}
        self.holds: list[Hold] = [] if blank else list(index.holds)
        self.evicted: dict[int, Change] = {}
        self.moved: dict[int, Change] = {}
        """Those of the evicted that get new pods."""
        self.reclaimed: dict[Loan, dict[int, preemption.Loss]] = defaultdict(dict)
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
        self._refusers: dict[Shape, list[tuple[str, Refuse]]] = {}
        rules = [rule for rule in RULES if rule.in_round is None or rule.in_round(index)]
        self._auditors = [(rule, rule.audit) for rule in rules if rule.audit]
        self._gates = [(rule.name, rule.rules_out) for rule in rules if rule.rules_out]
        self._closers = [rule.closes for rule in rules if rule.closes]
        if draft:
            self.apply_what_holds(draft)

    def apply_what_holds(self, draft: Draft) -> None:
        if self.apply(draft):
            for cause in sorted(draft, key=lambda gang: self.index.gangs[gang].turn):
                self.apply({gang: one for gang, one in draft.items() if cause == self.cause_of(gang, one)})

    @staticmethod
    def cause_of(gang: int, change: Change) -> int:
        return change.cause if change.stopped else gang

    def shape(self, gang: int, change: Change) -> Shape:
        return self.index.shape_of(gang, bool(change.stopped))

    def apply(self, draft: Draft) -> Refusal | None:
        """All of it, or nothing."""
        mark, refusal = self.mark(), None
        if not self.draft.keys().isdisjoint(draft):
            return Refusal("whole", "a gang is changed once at most")
        for gang, change in draft.items():
            if change.stopped:
                self.stop(gang, change.stopped, change.cause)
        for gang, change in draft.items():
            refusal = refusal or (self.put(gang, change) if change.pods else None)
        refusal = refusal or self.audit(draft)
        if refusal:
            self.undo(mark)
        return refusal

    def place(self, gang: int, pods: Pods) -> Refusal | None:
        """Give a gang pods. If its held pods are stopped, that makes a move."""
        mark, before = self.mark(), self.draft.get(gang)
        if before and before.pods:
            return Refusal("whole", "a gang is changed once at most")
        change = before._replace(pods=pods) if before else Change(pods)
        if self.evicted and evictions.takes_later_room(self, gang, change):
            return Refusal("preemption", "its place is freed for a gang which comes after it")
        refusal = self.put(gang, change)
        if not refusal and (refusal := self.audit([gang], settled=False)):
            self.undo(mark)
        return refusal

    def stop(self, gang: int, positions: tuple[int, ...], cause: int) -> None:
        """Unchecked, until `audit`."""
        self._write(gang, Change((), positions, cause))

    def put(self, gang: int, change: Change) -> Refusal | None:
        """Checked against the gang's own rules and the room. The rest waits for `audit`."""
        shape = self.shape(gang, change)
        if shape not in self._refusers:
            rules = (rule for rule in RULES if rule.in_shape is None or rule.in_shape(shape))
            self._refusers[shape] = [(rule.name, rule.refuse) for rule in rules if rule.refuse]
        for name, refuse in self._refusers[shape]:
            if message := refuse(self, shape, change.pods):
                return Refusal(name, message)
        if shape.choices:
            change = change._replace(flavors=flavors.chosen(self, shape, change))
        self._write(gang, change)
        return None

    def audit(self, gangs: Collection[int], settled: bool = True) -> Refusal | None:
        """The rules between gangs, after these have changed. Unless `settled`, evictions may be half done."""
        for rule, audit in self._auditors:
            if (settled or not rule.on_evictions) and (message := audit(self, gangs)):
                return Refusal(rule.name, message)
        return None

    def rules_out(self, shape: Shape, way: Way) -> Refusal | None:
        for name, gate in self._gates:
            if message := gate(self, shape, way):
                return Refusal(name, message)
        return None

    def open_to(self, gang: int, moved_for: int = -1) -> Flags | None:
        """The nodes that the rules between gangs leave to all of a gang's pods. None means every node."""
        nodes = None
        for closes in self._closers:
            if (closed := closes(self, gang, moved_for)) is not None:
                nodes = ~closed if nodes is None else nodes & ~closed
        return nodes

    def remove(self, gangs: Iterable[int]) -> None:
        """Unchecked. No gang that stays may have a pod where one of these was stopped."""
        for gang in list(gangs):
            if gang in self.draft:
                self._write(gang, None)

    def unplace(self, gang: int) -> None:
        """Take back a gang's new pods, and leave stopped what is stopped."""
        change = self.draft[gang]
        self._write(gang, change._replace(pods=(), flavors=()) if change.stopped else None)

    def entangled(self, gangs: Iterable[int]) -> set[int]:
        """These gangs, and all that must be removed with them."""
        found, todo = set(), list(gangs)
        while todo:
            gang = todo.pop()
            if gang in found:
                continue
            found.add(gang)
            todo += (victim for victim, change in self.evicted.items() if change.cause == gang)
            for hold in self.holds:
                if hold.gang == gang:  # without the gang, its reservation holds again
                    todo += reservations.trespassers(self, hold, self.draft)
            if change := self.evicted.get(gang):
                held = self.index.gangs[gang].held
                todo += (
                    change.cause,
                    *(other for at in change.stopped for other in self.arrivals[held[at].node]),
                )
        return found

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
                self.cap_used[cap] += sign * limits.held_toward(
                    self.index, self.index.caps[cap], member, stopped
                )
        if change.pods:
            shape = self.shape(gang, change)
            self.hold(shape, change.pods, sign)
            for _, node, _ in change.pods if self._evicts else ():
                note(self.arrivals[node], gang)
            if shape.watches:
                note(self.watchers, gang)
            for cap in member.caps:
                amount = limits.placed_toward(self.index, self.index.caps[cap], shape, change)
                self.cap_used[cap] -= sign * amount
                self.cap_placed[cap] -= sign * amount

    def _book_eviction(self, gang: int, change: Change, sign: int) -> None:
        member, cause = self.index.gangs[gang], self.index.gangs[change.cause]
        loans = () if change.pods else preemption.protectors(self.index, cause, member)
        self.causes[cause.stage] -= sign
        for loan in loans:
            if sign < 0:
                self.reclaimed[loan][gang] = preemption.loss(self.index, member, change)
            else:
                del self.reclaimed[loan][gang]
        for number in (
            guarantees.dented(self.index, member, change)
            if member.title.guarantees and not change.pods and cause is not member
            else ()
        ):
            if sign < 0:
                self.dents[number][gang] = member.minimum
            else:
                del self.dents[number][gang]
        for listed in (self.evicted, self.moved) if change.pods else (self.evicted,):
            if sign < 0:
                listed[gang] = change
            else:
                del listed[gang]
