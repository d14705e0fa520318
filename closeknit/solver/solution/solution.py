"""The only mutable state of a solve. Searches propose changes, and the solution takes them or refuses."""

from collections.abc import Collection, Iterable

from closeknit.numerics.arrays import Flags
from closeknit.solver.problem.data import ProblemData
from closeknit.solver.problem.specs import Change, Decisions, GangSpec, Mode, Pods
from closeknit.solver.rules import RULES, evictions, flavors, reservations, user
from closeknit.solver.rules.rule import Refusal, Refuse
from closeknit.solver.state.bookkeeping import Bookkeeping


class Solution(Bookkeeping):
    def __init__(self, problem: ProblemData, decisions: Decisions | None = None, blank: bool = False) -> None:
        """What does not hold of the decisions is left out."""
        super().__init__(problem, blank)
        self._refusers: dict[GangSpec, list[tuple[str, Refuse]]] = {}
        rules = [rule for rule in RULES if rule.in_round is None or rule.in_round(problem)]
        rules += user.rules_of(problem)
        self._auditors = [(rule, rule.audit) for rule in rules if rule.audit]
        self._gates = [(rule.name, rule.rules_out) for rule in rules if rule.rules_out]
        self._closers = [rule.closes for rule in rules if rule.closes]
        if decisions:
            self.apply_what_holds(decisions)

    def apply_what_holds(self, decisions: Decisions) -> None:
        if self.apply(decisions):
            for cause in sorted(decisions, key=lambda gang: self.problem.gangs[gang].turn):
                for_it = {gang: one for gang, one in decisions.items() if cause == self.cause_of(gang, one)}
                self.apply(for_it)

    def apply(self, decisions: Decisions) -> Refusal | None:
        """All of it, or nothing."""
        checkpoint, refusal = self.checkpoint(), None
        if not self.decisions.keys().isdisjoint(decisions):
            return Refusal("whole", "a gang is changed once at most")
        for gang, change in decisions.items():
            if change.stopped:
                self.stop(gang, change.stopped, change.cause)
        for gang, change in decisions.items():
            refusal = refusal or (self.put(gang, change) if change.pods else None)
        refusal = refusal or self.audit(decisions)
        if refusal:
            self.rollback(checkpoint)
        return refusal

    def place(self, gang: int, pods: Pods) -> Refusal | None:
        """Give a gang pods. If its held pods are stopped, that makes a move."""
        checkpoint, before = self.checkpoint(), self.decisions.get(gang)
        if before and before.pods:
            return Refusal("whole", "a gang is changed once at most")
        change = before._replace(pods=pods) if before else Change(pods)
        if self.evicted and evictions.takes_later_room(self, gang, change):
            return Refusal("preemption", "its place is freed for a gang which comes after it")
        refusal = self.put(gang, change)
        if not refusal and (refusal := self.audit([gang], settled=False)):
            self.rollback(checkpoint)
        return refusal

    def repeat(self, changes: Decisions) -> Refusal | None:
        """All or none of some starts, whose own rules have held for equal gangs on an equal node."""
        checkpoint = self.checkpoint()
        for gang, change in changes.items():
            self._write(gang, change)
        if refusal := self.audit(changes, settled=False):
            self.rollback(checkpoint)
        return refusal

    def put(self, gang: int, change: Change) -> Refusal | None:
        """Checked against the gang's own rules and the room. The rest waits for `audit`."""
        spec = self.spec(gang, change)
        if spec not in self._refusers:
            rules = (rule for rule in RULES if rule.in_spec is None or rule.in_spec(spec))
            self._refusers[spec] = [(rule.name, rule.refuse) for rule in rules if rule.refuse]
        for name, refuse in self._refusers[spec]:
            if message := refuse(self, spec, change.pods):
                return Refusal(name, message)
        if spec.choices:
            change = change._replace(flavors=flavors.chosen(self, spec, change))
        self._write(gang, change)
        return None

    def audit(self, gangs: Collection[int], settled: bool = True) -> Refusal | None:
        """The rules between gangs, after these have changed. Unless `settled`, evictions may be half done."""
        for rule, audit in self._auditors:
            if (settled or not rule.on_evictions) and (message := audit(self, gangs)):
                return Refusal(rule.name, message)
        return None

    def rules_out(self, spec: GangSpec, mode: Mode) -> Refusal | None:
        for name, gate in self._gates:
            if message := gate(self, spec, mode):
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
            for reservation in self.reservations:
                if reservation.gang == gang:  # without the gang, its reservation holds again
                    todo += reservations.trespassers(self, reservation, self.decisions)
            if change := self.evicted.get(gang):
                todo.append(change.cause)
                for position in change.stopped:
                    todo += self.arrivals[self.problem.gangs[gang].held[position].node]
        return found
