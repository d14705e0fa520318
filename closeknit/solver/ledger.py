"""The only mutable state of a solve. Searches propose, and the ledger takes the room or refuses."""

from collections.abc import Collection, Iterable

from closeknit.solver.index import Index
from closeknit.solver.rules import RULES, evictions, flavors, reservations
from closeknit.solver.rules.rule import Refusal, Refuse
from closeknit.solver.shapes import Change, Draft, Pods, Shape, Way
from closeknit.solver.state.bookkeeping import State
from closeknit.solver.tree import Flags


class Ledger(State):
    def __init__(self, index: Index, draft: Draft | None = None, blank: bool = False) -> None:
        """What does not hold of the draft is left out."""
        super().__init__(index, blank)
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
