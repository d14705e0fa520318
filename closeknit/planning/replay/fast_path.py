"""Rounds that leave no choice. Each waiting job plainly cannot start, or has a place that none beats.

Building and verifying a round takes time for every running pod, and most turns of a replay are of this kind.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from closeknit.models import Gang, Pod, Reservation, Round
from closeknit.numerics.arrays import Flags
from closeknit.planning.replay.occupancy import Occupancy
from closeknit.planning.replay.retries import Retries
from closeknit.planning.replay.running_jobs import RunningJobs
from closeknit.planning.timeline.engine import Replay
from closeknit.planning.timeline.estimates import is_patient, time_left

Starts = dict[int, tuple[Pod, ...]]
Turn = tuple[int, bool, float]
"""Minus the priority, whether it does not starve, and if it does, minus its wait. Smaller goes first."""


def _need(asks: Gang) -> int:
    return asks.roles[0].replicas * asks.roles[0].milli_gpus


@dataclass(eq=False)
class _HeldNodes:
    job: int
    nodes: Flags
    replay: Replay
    vacancy: Occupancy

    @cached_property
    def horizon(self) -> float:
        return max((time_left(self.replay, job) or 0 for job in self.vacancy.jobs_on(self.nodes)), default=0)

    def outlasts(self, job: int) -> bool:
        left = time_left(self.replay, job)
        return left is not None and left <= self.horizon


class FastPath:
    """Serves for one turn."""

    def __init__(
        self,
        empty: Round,
        replay: Replay,
        residents: RunningJobs,
        vacancy: Occupancy,
        reservations: Sequence[Reservation],
        retries: Retries,
    ) -> None:
        self._empty, self._replay, self._residents, self._vacancy = empty, replay, residents, vacancy
        self._holds = [
            _HeldNodes(int(one.gang), vacancy.nodes(one.nodes), replay, vacancy)
            for one in reservations
            if one.lasts
        ]
        self._holders, self._retries = {hold.job for hold in self._holds}, retries
        self._fits: dict[tuple[int, bool, bool, tuple[_HeldNodes, ...]], bool] = {}
        self._free = int(vacancy.free[vacancy.up].sum())
        """Before any start."""
        self._yielding: dict[tuple[_HeldNodes, int], bool] = {}

    def starts(self, waiting: Sequence[int], may_start: bool) -> Starts | None:
        """What the solver would start, or None if it takes a round to tell. The vacancy is left as it was."""
        self._turns = {job: self._turn(job) for job in waiting}
        hopeful = {job for job in self._holders if self._hopeful(job)}
        self._holds = [hold for hold in self._holds if hold.job not in hopeful]  # they lapse as it starts
        hopeful.update(filter(self._hopeful, waiting))
        if not hopeful or not may_start:
            return None if hopeful else {}
        starts: Starts = {}
        settled = self._settle(sorted(waiting, key=self._turns.__getitem__), hopeful, starts)
        for job in starts:
            self._vacancy.release(job)
        return starts if settled else None

    def _settle(self, waiting: list[int], hopeful: set[int], starts: Starts) -> bool:
        jobs = self._replay.jobs
        first_left: int | None = None
        holding_out = math.inf
        for (urgency, fed, _), equals in groupby(waiting, self._turns.__getitem__):
            rivals, crowded_out = set(), False
            for job in equals:
                asks, barring = jobs[job].asks, self._barring(job) if job in hopeful else ()
                if job in hopeful:
                    rivals.add((id(asks), self._patient(job), barring))
                if job in hopeful and self._gpus_suffice(asks, barring):
                    if first_left is not None:
                        return False  # that one reserves first, or may move its reservation
                    if urgency > holding_out:
                        return False  # a patient job's room may be at stake
                    if (pods := self._vacancy.flawless(asks, self._open(barring))) is None:
                        return False
                    self._vacancy.take(job, asks, pods)
                    starts[job] = pods
                    continue
                crowded_out |= job in hopeful
                if urgency < holding_out and self._patient(job) and _need(asks) <= self._free:
                    holding_out = urgency
                if job in hopeful and job in self._holders:
                    return False
                if first_left is None and not fed:
                    first_left = job
            if crowded_out and len(rivals) > 1 and any(self._turns[j] == self._turns[job] for j in starts):
                return False  # another choice among equals may start more
        return True

    def _turn(self, job: int) -> Turn:
        waited = round(self._replay.waited(job), 3)
        fed = waited < self._empty.options.starvation_after
        return -self._replay.jobs[job].asks.priority, fed, 0 if fed else -waited

    def _patient(self, job: int) -> bool:
        return is_patient(self._replay, job, self._empty.options)

    def _barring(self, job: int) -> tuple[_HeldNodes, ...]:
        """The reservations that keep it out. With queues, turns depend on quotas, so none is sure to."""
        if not self._holds or self._empty.queues:
            return ()
        turn, yields = self._turns[job], self._replay.jobs[job].asks.preemptible
        return tuple(
            hold
            for hold in self._holds
            if turn > self._turns[hold.job]
            and not (yields and turn[0] > self._turns[hold.job][0])
            and not hold.outlasts(job)
        )

    def _open(self, barring: tuple[_HeldNodes, ...]) -> Flags:
        nodes = self._vacancy.up
        for hold in barring:
            nodes = nodes & ~hold.nodes
        return nodes

    def _hopeful(self, job: int) -> bool:
        asks = self._replay.jobs[job].asks
        if _need(asks) > self._free + self._residents.outranked_by(asks):
            return False
        barring, patient = self._barring(job), self._patient(job)
        evicts = not self._retries.backs_off((job, patient), self._replay.state.now)
        if (key := (id(asks), patient, evicts, barring)) not in self._fits:
            self._fits[key] = self._gpus_suffice(asks, barring) and (
                (evicts and self._residents.may_preempt(asks))
                or self._vacancy.might_fit(asks, self._open(barring), patient, evicts)
            )
        return self._fits[key]

    def _gpus_suffice(self, asks: Gang, barring: tuple[_HeldNodes, ...]) -> bool:
        """Reserved GPUs count if some job could move there, and leave its own to this one."""
        need = _need(asks)
        lacking, free = need - self._residents.outranked_by(asks), self._vacancy.free
        if free[self._open(barring)].sum() >= lacking:
            return True
        if not barring or free[self._vacancy.up].sum() < lacking:
            return False
        closed = tuple(hold for hold in barring if not self._takes_movers(hold, need))
        return bool(free[self._open(closed)].sum() >= lacking)

    def _takes_movers(self, hold: _HeldNodes, milli: int) -> bool:
        if (hold, milli) not in self._yielding:
            jobs, movers = self._replay.jobs, self._vacancy.movers(milli)
            self._yielding[hold, milli] = any(
                jobs[job].asks.preemptible or hold.outlasts(job) for job in movers
            )
        return self._yielding[hold, milli]
