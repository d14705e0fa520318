"""Rounds that leave no choice. Each waiting job plainly cannot start, or has a place that none beats.

Building and verifying a round takes time for every running pod, and most rounds of a replay are of this kind.
So these are not verified one by one. A test holds them to the verifier, and to the whole solver's score.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Protocol

from closeknit.models import Gang, Pod, Reservation
from closeknit.numerics.arrays import Flags
from closeknit.solver.probe.occupancy import Occupancy, need

Starts = dict[int, tuple[Pod, ...]]
Turn = tuple[int, bool, float]
"""Minus the priority, whether it does not starve, and if it does, minus its wait. Smaller goes first."""


class JobFacts(Protocol):
    def asks(self, job: int) -> Gang: ...
    def waited(self, job: int) -> float: ...
    def time_left(self, job: int) -> float | None: ...


@dataclass(eq=False)
class _HeldNodes:
    job: int
    nodes: Flags
    horizon: float | None = None
    """When their jobs are expected to have ended. It is worked out on first use."""


class FastPath:
    """Serves for one round."""

    def __init__(self, occupancy: Occupancy, jobs: JobFacts, throttled: Callable[[int, bool], bool]) -> None:
        """`throttled` says of a job, patient or not, that no evictions are to be sought for it now."""
        self._occupancy, self._jobs, self._throttled = occupancy, jobs, throttled
        self._options, self._free = occupancy.round.options, occupancy.all_free
        self._fits: dict[tuple[int, bool, bool, tuple[_HeldNodes, ...]], bool] = {}
        self._yielding: dict[tuple[_HeldNodes, int], bool] = {}

    def starts(
        self, waiting: Sequence[int], reservations: Sequence[Reservation], may_start: bool
    ) -> Starts | None:
        """What the solver would start, or None if it takes a solve to tell. It takes no room."""
        occupancy, self._turns = self._occupancy, {job: self._turn(job) for job in waiting}
        lasting = (one for one in reservations if one.lasts)
        self._held = [_HeldNodes(int(one.gang), occupancy.nodes(one.nodes)) for one in lasting]
        self._holders = {held.job for held in self._held}
        candidates = set(filter(self._is_candidate, self._holders))
        self._held = [held for held in self._held if held.job not in candidates]  # they lapse as it starts
        candidates.update(filter(self._is_candidate, waiting))
        if not candidates or not may_start:
            return None if candidates else {}
        starts: Starts = {}
        settled = self._settle(sorted(waiting, key=self._turns.__getitem__), candidates, starts)
        for job in starts:
            occupancy.release(job)
        return starts if settled else None

    def _settle(self, waiting: list[int], candidates: set[int], starts: Starts) -> bool:
        starving: int | None = None
        holding_out = math.inf
        for (urgency, fed, _), equals in groupby(waiting, self._turns.__getitem__):
            rivals, crowded_out = set(), False
            for job in equals:
                asks = self._jobs.asks(job)
                if job in candidates:
                    barring = self._barring(job)
                    rivals.add((id(asks), self._is_patient(job), barring))
                    if self._gpus_suffice(asks, barring):
                        if starving is not None and starving not in self._holders:
                            return False  # that one reserves first
                        if urgency > holding_out:
                            return False  # a patient job's room may be at stake
                        if (pods := self._occupancy.flawless(asks, self._open(barring))) is None:
                            return False
                        self._occupancy.take(job, asks, pods)
                        starts[job] = pods
                        continue
                    if job in self._holders:
                        return False
                    crowded_out = True
                if urgency < holding_out and self._is_patient(job) and need(asks) <= self._free:
                    holding_out = urgency
                if starving is None and not fed:
                    starving = job
            if crowded_out and len(rivals) > 1 and any(self._turns[j] == self._turns[job] for j in starts):
                return False  # another choice among equals may start more
        return True

    def _turn(self, job: int) -> Turn:
        waited = round(self._jobs.waited(job), 3)
        fed = waited < self._options.starvation_after
        return -self._jobs.asks(job).priority, fed, 0 if fed else -waited

    def _is_patient(self, job: int) -> bool:
        return round(self._jobs.waited(job), 3) < self._options.patient_until(self._jobs.asks(job))

    def _backfills(self, job: int, held: _HeldNodes) -> bool:
        if (left := self._jobs.time_left(job)) is None:
            return False
        if held.horizon is None:
            times = map(self._jobs.time_left, self._occupancy.jobs_on(held.nodes))
            held.horizon = max(filter(None, times), default=0)
        return left <= held.horizon

    def _barring(self, job: int) -> tuple[_HeldNodes, ...]:
        """The reservations that keep it out. With queues, turns depend on quotas, so none is sure to."""
        if not self._held or self._occupancy.round.queues:
            return ()
        turn, yields = self._turns[job], self._jobs.asks(job).preemptible
        return tuple(
            held
            for held in self._held
            if turn > self._turns[held.job] and not (yields and turn[0] > self._turns[held.job][0])
            if not self._backfills(job, held)
        )

    def _open(self, barring: tuple[_HeldNodes, ...]) -> Flags:
        nodes = self._occupancy.up
        for held in barring:
            nodes = nodes & ~held.nodes
        return nodes

    def _is_candidate(self, job: int) -> bool:
        if not self._occupancy.most_starts(asks := self._jobs.asks(job)):
            return False
        barring, patient = self._barring(job), self._is_patient(job)
        evicts = not self._throttled(job, patient)
        if (key := (id(asks), patient, evicts, barring)) not in self._fits:
            self._fits[key] = self._gpus_suffice(asks, barring) and (
                (evicts and bool(self._occupancy.preemptible_for(asks)))
                or self._occupancy.might_fit(asks, self._open(barring), patient, evicts)
            )
        return self._fits[key]

    def _gpus_suffice(self, asks: Gang, barring: tuple[_HeldNodes, ...]) -> bool:
        """Reserved GPUs count if some job could move there, and leave its own to this one."""
        lacking, free = need(asks) - sum(self._occupancy.preemptible_for(asks)), self._occupancy.free
        if self._occupancy.all_free < lacking:
            return False
        if not barring or free @ self._open(barring) >= lacking:
            return True
        closed = tuple(held for held in barring if not self._takes_movers(held, need(asks)))
        return bool(free @ self._open(closed) >= lacking)

    def _takes_movers(self, held: _HeldNodes, milli: int) -> bool:
        if (held, milli) not in self._yielding:
            self._yielding[held, milli] = any(
                self._jobs.asks(job).preemptible or self._backfills(job, held)
                for job in self._occupancy.movers(milli)
            )
        return self._yielding[held, milli]
