"""The changes so far, and what they add up to. Each can be taken back."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from closeknit.models.steps import Stage
from closeknit.solver.problem.data import BorrowedQuotaData, ProblemData, ReservationData
from closeknit.solver.problem.specs import Change, Decisions, GangSpec
from closeknit.solver.state.capacity import ResidualCapacity
from closeknit.solver.state.ends import Ends
from closeknit.solver.state.losses import Loss, foreign_borrowings, loss, protections_hit
from closeknit.solver.state.usage import held_toward, placed_toward


class Bookkeeping(ResidualCapacity):
    def __init__(self, problem: ProblemData, blank: bool = False) -> None:
        super().__init__(problem, blank)
        self.decisions: Decisions = {}
        self.reservations: list[ReservationData] = [] if blank else list(problem.reservations)
        self.evicted: dict[int, Change] = {}
        self.moved: dict[int, Change] = {}
        """Those of the evicted that get new pods."""
        self.reclaimed: dict[BorrowedQuotaData, dict[int, Loss]] = defaultdict(dict)
        """For each queue's borrowing, what each of its gangs loses to a gang outside the queue."""
        self.protected_losses: dict[int, dict[int, int]] = defaultdict(dict)
        """For each entry of `problem.protections`, the minimums of the gangs that it must do without."""
        self.causes: Counter[Stage] = Counter()
        """The evictions that are for the gangs of each stage."""
        self.arrivals: dict[int, set[int]] = defaultdict(set)
        """For each node, the gangs that get a pod there."""
        self.departures: dict[int, set[int]] = defaultdict(set)
        """For each node, the gangs that lose one."""
        self.cap_used, self.cap_placed = [0] * len(problem.caps), [0] * len(problem.caps)
        self.constrained_gangs: set[int] = set()
        """The placed gangs with a rule about other gangs."""
        self.ends = Ends(problem.busy_until) if problem.looks_ahead and not blank else None
        self._journal: list[tuple[int, Change | None]] = []
        self._evicts = any(gang.held for gang in problem.gangs)

    @staticmethod
    def cause_of(gang: int, change: Change) -> int:
        return change.cause if change.stopped else gang

    def spec(self, gang: int, change: Change) -> GangSpec:
        return self.problem.spec_of(gang, bool(change.stopped))

    def stop(self, gang: int, positions: tuple[int, ...], cause: int) -> None:
        """Unchecked, until `audit`."""
        self._write(gang, Change((), positions, cause))

    def remove(self, gangs: Iterable[int]) -> None:
        """Unchecked. No gang that stays may have a pod where one of these was stopped."""
        for gang in list(gangs):
            if gang in self.decisions:
                self._write(gang, None)

    def unplace(self, gang: int) -> None:
        """Take back a gang's new pods, and leave stopped what is stopped."""
        change = self.decisions[gang]
        self._write(gang, change._replace(pods=(), flavors=()) if change.stopped else None)

    def checkpoint(self) -> int:
        return len(self._journal)

    @property
    def version(self) -> object:
        """The same object whenever the decisions are the same ones again, as after a rollback."""
        return self._journal[-1] if self._journal else self._journal

    def rollback(self, checkpoint: int) -> None:
        """Take back every change since the checkpoint."""
        while len(self._journal) > checkpoint:
            self._set(*self._journal.pop())

    def _write(self, gang: int, change: Change | None) -> None:
        self._journal.append((gang, self.decisions.get(gang)))
        self._set(gang, change)

    def _set(self, gang: int, change: Change | None) -> None:
        before = self.decisions.pop(gang, None)
        if before:
            self._book(gang, before, 1)
        if change:
            self.decisions[gang] = change
            self._book(gang, change, -1)

    def _book(self, gang: int, change: Change, sign: int) -> None:
        """With -1 carry a change out, and with 1 take it back."""
        data, note = self.problem.gangs[gang], set.add if sign < 0 else set.discard
        if change.stopped:
            stopped = [data.held[position] for position in change.stopped]
            self.vacate(stopped, -sign)
            for held_pod in stopped:
                note(self.departures[held_pod.node], gang)
            self._book_eviction(gang, change, sign)
            for cap in data.caps:
                self.cap_used[cap] += sign * held_toward(self.problem, self.problem.caps[cap], data, stopped)
        if change.pods:
            spec = self.spec(gang, change)
            self.occupy(spec, change.pods, sign)
            for _, node, _ in change.pods if self._evicts else ():
                note(self.arrivals[node], gang)
            if self.ends and sign < 0:
                self.ends.add(gang, change.nodes, data.remaining)
            elif self.ends:
                self.ends.remove(gang, change.nodes)
            if spec.inter_gang:
                note(self.constrained_gangs, gang)
            for cap in data.caps:
                amount = placed_toward(self.problem, self.problem.caps[cap], spec, change)
                self.cap_used[cap] -= sign * amount
                self.cap_placed[cap] -= sign * amount

    def _book_eviction(self, gang: int, change: Change, sign: int) -> None:
        data, cause = self.problem.gangs[gang], self.problem.gangs[change.cause]
        borrowings = () if change.pods else foreign_borrowings(self.problem, cause, data)
        self.causes[cause.stage] -= sign
        for borrowing in borrowings:
            if sign < 0:
                self.reclaimed[borrowing][gang] = loss(self.problem, data, change)
            else:
                del self.reclaimed[borrowing][gang]
        preempted = data.quota.protections and not change.pods and cause is not data
        for number in protections_hit(self.problem, data, change) if preempted else ():
            if sign < 0:
                self.protected_losses[number][gang] = data.minimum
            else:
                del self.protected_losses[number][gang]
        for listed in (self.evicted, self.moved) if change.pods else (self.evicted,):
            if sign < 0:
                listed[gang] = change
            else:
                del listed[gang]
