"""The scheduler: at the end of each round it plans the next, places it, and books what it will do."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from operator import is_
from typing import NamedTuple

from closeknit.models import InputError
from closeknit.models.throughputs import JobKind
from closeknit.planning.timeline.engine import Events, Replay
from closeknit.planning.timeline.state import JobHistory
from closeknit.policies.jobs import ActiveJob, Row
from closeknit.policies.replay.hosts import GpuLease, Hosts
from closeknit.policies.replay.lanes import Turn
from closeknit.policies.replay.setup import Setup
from closeknit.policies.rounds.history import Account, UsageHistory
from closeknit.policies.rounds.mechanism import TimeSharing


@dataclass
class SchedulerState:
    """What the scheduler remembers. With the engine's state it makes a checkpoint."""

    books: UsageHistory = field(default_factory=UsageHistory)
    admitted: int = 0
    round_end: float = 0
    """Of the last round in which something ran."""
    leases: list[GpuLease] = field(default_factory=list)
    extended: int = 0
    extensible: int = 0
    """Leases that ended while one of their jobs went on."""
    costs: dict[str, float] = field(default_factory=dict)
    deadlines: dict[str, float] = field(default_factory=dict)
    spread_seconds: dict[str, float] = field(default_factory=dict)
    turns: dict[str, list[Turn]] = field(default_factory=dict)
    """Of the jobs that a timeline shows."""
    notes: dict[str, None] = field(default_factory=dict)
    """The policy's, each once."""


class _JobPace(NamedTuple):
    job: ActiveJob
    rate: float
    steps: float
    """Of a whole round."""
    number: int
    gpus: float
    price: float
    """Of a second."""
    turns: list[Turn] | None


_Pace = tuple[Account, list[_JobPace]]
"""All that a row's turns on one type have in common. A replay has millions of turns."""
_PACES_PER_JOB = 20
_MOST_IDLE_ROUNDS = 2000
"""Over a week of the usual rounds, so a policy can wait for a weekend's prices."""


class RoundScheduler:
    def __init__(self, setup: Setup, jobs: Sequence[ActiveJob], hosts: Hosts, tally: SchedulerState) -> None:
        """`jobs` are the replay's, named by position, with each deadline counted from the job's admission."""
        self._jobs, self._hosts, self._tally = jobs, hosts, tally
        self._spread, self._compatible = setup.throughputs.spread, setup.compatible
        policy, pool = setup.policy, setup.pool()
        self._sharing = TimeSharing(
            policy, pool, setup.round, setup.solve_every, setup.seed, tally.books, setup.compatible
        )
        self._paces: dict[tuple[Row, str, bool], _Pace] = {}
        self._leases = {lease.row: lease for lease in tally.leases}
        self.has_shared = tally.books.rounds > 0
        """The policy has given some job a share, or may have done before a checkpoint."""

    def saved(self) -> SchedulerState:
        if fault := self._sharing.history.memory_fault():
            raise InputError(fault, ("policy",))
        return replace(self._tally, books=self._sharing.saved(), leases=list(self._leases.values()))

    def decide(self, replay: Replay, events: Events) -> float | None:
        now, tally = replay.state.now, self._tally
        if now < tally.round_end:
            return tally.round_end
        for job in self._jobs[tally.admitted : len(replay.state.records)]:
            self._admit(job, now)
        if self._run_round(replay, patient=self._compatible):
            return tally.round_end
        if self._may_run_later():
            since = max(tally.round_end, next(iter(self._sharing.history.jobs.values())).arrival)
            if now - since >= _MOST_IDLE_ROUNDS * self._sharing.round:
                raise self._stalled(replay, f", and nothing has run for {_MOST_IDLE_ROUNDS:,} rounds")
            return now + self._sharing.round
        if tally.admitted < len(self._jobs):
            return None
        self._sharing.history.last_solve = 0
        if self._run_round(replay, patient=False):
            return tally.round_end
        raise self._stalled(replay)

    def _may_run_later(self) -> bool:
        """Though no job comes: the policy may change its mind, or a share may fall due."""
        sharing = self._sharing
        is_open = not sharing.policy.steady or bool(sharing.shares())
        return is_open and not sharing.policy.built_in and bool(sharing.history.jobs)

    def _stalled(self, replay: Replay, how_long: str = "") -> InputError:
        left = len(replay.state.waiting)
        jobs = "does not run the job that is" if left == 1 else f"runs none of the {left:,} jobs that are"
        cause = f"it {jobs} left{how_long}" if self.has_shared else f"it allocates nothing, so it {jobs} left"
        return InputError(cause, ("policy",))

    def _admit(self, job: ActiveJob, now: float) -> None:
        job = replace(job, deadline=None if job.deadline is None else now + job.deadline)
        if job.deadline is not None:
            self._tally.deadlines[job.name] = job.deadline
        self._sharing.admit(job)
        self._tally.admitted += 1

    def _run_round(self, replay: Replay, patient: bool) -> bool:
        """Whether anything ran."""
        sharing, tally, now, before = self._sharing, self._tally, replay.state.now, self._leases
        jobs = sharing.history.jobs
        leases = self._hosts.place(sharing.plan(now, patient), jobs, before)
        self.has_shared = self.has_shared or bool(sharing.shares())
        self._leases = {lease.row: lease for lease in leases}
        if sharing.notes:
            tally.notes.update(dict.fromkeys(sharing.notes))
        tally.extensible += len([row for row in before if row[0] in jobs or row[-1] in jobs])
        tally.extended += sum(map(is_, map(before.get, self._leases), leases))
        if self._compatible and (newcomers := set(sharing.history.newcomers)):
            # Gavel lets a job that its policy has not yet seen hold GPUs, and does not run it.
            leases = [lease for lease in leases if newcomers.isdisjoint(lease.row)]
        if leases:
            # Gavel books the idle time before a round as part of it.
            gap = now - tally.round_end if self._compatible else 0
            tally.round_end = now + self._run(replay, leases, gap)
        return bool(leases)

    def _run(self, replay: Replay, leases: Sequence[GpuLease], gap: float) -> float:
        """How long the round takes. A pair's turn is as long as that of its slower job."""
        now, paces, credit, longest = replay.state.now, self._paces, replay.credit, 0.0
        records, costs = replay.state.records, self._tally.costs
        for lease in leases:
            key = lease.row, lease.gpu_type, lease.spread
            account, members = paces.get(key) or paces.setdefault(key, self._pace(lease))
            seconds = 0.0
            for job, rate, steps, _, _, _, _ in members:
                own = (steps if steps < job.steps_left else job.steps_left) / rate
                seconds = own if own > seconds else seconds
            longest = seconds if seconds > longest else longest
            account.received += gap + seconds
            for job, _, steps, number, gpus, price, turns in members:
                steps = steps if steps < job.steps_left else job.steps_left
                job.steps_left -= steps
                if credit(number, now, now + seconds, gpus, steps):
                    self._remove(job.name)
                if gap:
                    records[number].gpu_seconds += gap * gpus
                if price:
                    costs[job.name] = costs.get(job.name, 0) + price * (gap + seconds)
                if turns is not None:
                    self._note_turn(turns, now, now + seconds, lease.gpu_type)
                if lease.spread:
                    self._note_spread(job.name, records[number], lease, seconds)
        return longest

    def _pace(self, lease: GpuLease) -> _Pace:
        sharing, members = self._sharing, []
        for job, rate in self._rates(lease):
            # A step that is longer than a round is done in parts.
            steps, gpus = math.floor(rate * sharing.round) or rate * sharing.round, job.gpus / len(lease.row)
            paid = job.gpus if self._compatible else gpus  # Gavel charges both members of a pair in full
            price = sharing.pool.prices.get(lease.gpu_type, 0) * paid / 3600
            turns = self._tally.turns.get(job.name)
            members.append(_JobPace(job, rate, float(steps), int(job.name), gpus, price, turns))
        return sharing.account(lease.row, lease.gpu_type), members

    def _remove(self, name: str) -> None:
        self._sharing.remove(name)
        if len(self._paces) > _PACES_PER_JOB * (1 + len(self._sharing.history.jobs)):
            self._paces.clear()

    def _note_spread(self, name: str, record: JobHistory, lease: GpuLease, seconds: float) -> None:
        spread = self._tally.spread_seconds
        spread[name] = spread.get(name, 0) + seconds
        record.hop_seconds += seconds * lease.hops
        record.excess_hop_seconds += seconds * lease.excess_hops

    def _note_turn(self, turns: list[Turn], since: float, until: float, gpu_type: str) -> None:
        """Turns in successive rounds are one."""
        if turns and turns[-1][2] == gpu_type and since - turns[-1][1] < self._sharing.round / 2:
            since = turns.pop()[0]
        turns.append((since, until, gpu_type))

    def _rates(self, lease: GpuLease) -> Sequence[tuple[ActiveJob, float]]:
        jobs, gpu_type = self._sharing.history.jobs, lease.gpu_type
        first = jobs[lease.row[0]]
        if len(lease.row) == 1:
            rates = [(first, first.rates[gpu_type])]
        else:
            second = jobs[lease.row[1]]
            together = self._sharing.pool.together(first, second, gpu_type)
            rates = list(zip((first, second), together or (), strict=True))
        return [(job, rate * self._slowing(job, gpu_type)) for job, rate in rates] if lease.spread else rates

    def _slowing(self, job: ActiveJob, gpu_type: str) -> float:
        """A job with no measured rate across nodes keeps its own."""
        spread = self._spread.get(JobKind(job.job_type or "", job.gpus), {}).get(gpu_type)
        return spread / job.rates[gpu_type] if spread else 1
