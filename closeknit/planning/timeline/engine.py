"""The clock. It brings jobs, ends them and fails nodes; a scheduler decides all the rest."""

import heapq
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Protocol

from closeknit.models import Gang
from closeknit.models.trace import Job, Outage
from closeknit.planning.timeline.holds import Holds
from closeknit.planning.timeline.state import (
    JobHistory,
    JobPlacement,
    ReplayState,
    RestartCosts,
    RunningJob,
    Spell,
)

MAX_SETBACKS = 1000
"""Failures never end, so a replay does when so many in a row leave no work done."""

_FREE = RestartCosts(0, 0, 0)
_NEVER_STARTED = "it was still waiting when nothing else was left to happen"
_NEVER_RELEASED = "its hold never ended"
_NEVER_SAVED = "failures kept stopping it before it reached a checkpoint"
_Step = tuple[float, bool, str]
"""When, whether the node then returns, and which."""


@dataclass(slots=True)
class Events:
    """What happened since the scheduler's last turn."""

    found: list[int] = field(default_factory=list)
    """They were running already when the replay began."""
    arrived: list[int] = field(default_factory=list)
    finished: list[int] = field(default_factory=list)
    interrupted: list[int] = field(default_factory=list)
    """They lost a node, and wait again."""
    lost_seats: dict[int, JobPlacement] = field(default_factory=dict)
    """Where those ran."""
    nodes_changed: bool = False


class Scheduler(Protocol):
    def decide(self, replay: "Replay", events: Events) -> float | None:
        """Start, stop and move jobs. Returns when to be called again, should nothing happen before."""


class Replay:
    """`jobs` are in order of arrival. Given the `state` of an earlier replay of them, it goes on.

    `failures` are outages in order of start, and may have no end. A job with a `refusal` is turned away as it
    arrives, so that no scheduler waits or reserves for it.

    A replay of a live cluster has `seats`: those jobs have run there since their arrival, at 0 or before.
    It also keeps its `spells`.
    """

    def __init__(
        self,
        jobs: Sequence[Job],
        restarts: RestartCosts = _FREE,
        outages: Iterable[Outage] = (),
        state: ReplayState | None = None,
        failures: Iterable[Outage] = (),
        refusal: Callable[[Job], str | None] = lambda _: None,
        seats: Mapping[int, JobPlacement] | None = None,
    ) -> None:
        self.jobs, self.restarts, self.state = jobs, restarts, state or ReplayState()
        planned = sorted(step for one in outages for step in _both_steps(one))
        self._planned_until = max((when for when, _, _ in planned if when < math.inf), default=-math.inf)
        self._steps = islice(heapq.merge(planned, _in_order(failures)), self.state.outage_steps, None)
        self._step = next(self._steps, None)
        self._refusal, self._setbacks = refusal, 0
        self._set_back: set[int] = set()
        self._seats, self._holds = seats, Holds(jobs)
        self._spells: list[Spell] = []
        self._list_dues()

    def run(self, scheduler: Scheduler) -> ReplayState:
        for _ in self.turns(scheduler):
            pass
        return self.state

    def turns(self, scheduler: Scheduler) -> Iterator[ReplayState]:
        """Yields after each turn of the scheduler, where the state may be saved, or the replay left."""
        state = self.state
        while state.waiting or state.running or self._next_arrival() < math.inf:
            moment = self._next_moment()
            if moment == math.inf or self._is_stuck():
                for job in [*state.running, *state.waiting]:
                    self.refuse(job, _NEVER_SAVED if job in self._set_back else _NEVER_STARTED)
                break
            state.now = max(state.now, moment)
            state.wake = scheduler.decide(self, self._happen())
            yield state
        for job in self._holds.held:
            state.records[job].refusal = _NEVER_RELEASED

    def start(self, job: int, seat: JobPlacement, delay: float = 0) -> None:
        """Seat a waiting job. `delay` is how long the seat takes to clear, and counts as waiting."""
        state, record = self.state, self.state.records[job]
        record.waited += state.now - state.waiting.pop(job) + delay
        pause = 0 if record.start is None else self.restarts.startup
        if record.failed_at is not None:
            record.lost += state.now - record.failed_at + delay + pause
            record.failed_at = None
        if record.start is None:
            record.start = state.now + delay
            self._holds.note(job, "start", record.start)
        self._seat(job, seat, state.now + delay, state.now + delay + pause)

    def move(self, job: int, seat: JobPlacement) -> None:
        """Start a running job again in another seat. Unless saved first, it loses work as if stopped."""
        now, run, saving = self.state.now, self.state.running[job], self.restarts.checkpoint
        lost = self.restarts.lost(max(0, now - run.works_from)) if saving is None else 0
        record = self._book(job, lost)
        record.left += run.seat.rate * lost
        record.moves += 1
        self._seat(job, seat, now, now + (saving or 0) + self.restarts.startup)

    def resize(self, job: int, seat: JobPlacement) -> None:
        """An elastic job gains or loses pods, and works on."""
        self._book(job)
        self._seat(job, seat, self.state.now, max(self.state.now, self.state.running[job].works_from))

    def stop(self, job: int, saved: bool = False) -> None:
        """Send a running job back to wait. Unless `saved`, it loses its work since its last checkpoint."""
        state, run = self.state, self.state.running[job]
        lost = 0 if saved else self.restarts.lost(max(0, state.now - run.works_from))
        record = self._book(job, lost)
        del state.running[job]
        record.left += run.seat.rate * lost
        record.restarts += 1
        state.waiting[job] = state.now

    def finish(self, job: int) -> None:
        """End a running job now, whatever work it has left."""
        record = self._book(job)
        record.left, record.end = 0, self.state.now
        del self.state.running[job]
        self._holds.note(job, "end", record.end)

    def credit(self, job: int, since: float, until: float, gpus: float, work: float) -> bool:
        """Book a whole turn of a waiting job at once, for a scheduler that never cuts one short.

        Returns whether that is the end of the job.
        """
        waiting, record = self.state.waiting, self.state.records[job]
        if record.start is None:
            record.start = since
        record.waited += since - waiting[job]
        record.ran += until - since
        record.gpu_seconds += (until - since) * gpus
        record.left -= work
        if record.left > 0:
            waiting[job] = until
            return False
        record.end = until
        del waiting[job]
        return True

    def refuse(self, job: int, reason: str) -> None:
        """Give up on a job."""
        if job in self.state.running:
            self.stop(job, saved=True)
        del self.state.waiting[job]
        self.state.records[job].refusal = reason

    def left(self, job: int) -> float:
        """Its work that is not done by now."""
        left, run = self.state.records[job].left, self.state.running.get(job)
        if run is None:
            return left
        return max(0, left - run.seat.rate * max(0, self.state.now - max(run.booked, run.works_from)))

    def spells(self) -> list[Spell]:
        """Those that go on have no end."""
        running = self.state.running.items()
        return self._spells + [
            Spell(job, run.seat, run.seated, math.inf, run.works_from) for job, run in running
        ]

    def asks(self, job: int) -> Gang:
        return self.jobs[job].asks

    def waited(self, job: int) -> float:
        """By a waiting job, in all its waits."""
        return self.state.records[job].waited + self.state.now - self.state.waiting[job]

    def time_left(self, job: int) -> float | None:
        """By its estimate, which may be wrong. Unknown without one, and once the job has outrun it."""
        estimate, state = self.jobs[job].estimate, self.state
        if estimate is None:
            return None
        run = state.running.get(job)
        left = estimate - state.records[job].ran - (state.now - run.booked if run else 0)
        return math.ceil(left) if left > 0 else None

    def _seat(self, job: int, seat: JobPlacement, seated: float, works_from: float) -> None:
        run = self.state.running[job] = RunningJob(seat, seated, seated, works_from)
        self._foresee(job, run)

    def _foresee(self, job: int, run: RunningJob) -> None:
        left, rate = self.state.records[job].left, run.seat.rate
        run.due = max(run.booked, run.works_from) + left / rate if rate else None
        if len(self._dues) > 64 + 4 * len(self.state.running):  # most are of seats that were left
            self._list_dues()
        elif run.due is not None:
            heapq.heappush(self._dues, (run.due, job))

    def _list_dues(self) -> None:
        self._dues = sorted((run.due, job) for job, run in self.state.running.items() if run.due is not None)

    def _book(self, job: int, lost: float = 0) -> JobHistory:
        """As it leaves its seat."""
        record, run = self.state.records[job], self.state.running[job]
        if self._seats is not None:
            self._spells.append(Spell(job, run.seat, run.seated, self.state.now, run.works_from, lost))
        seconds = max(0, self.state.now - run.booked)
        record.left = self.left(job)
        record.ran += seconds
        record.gpu_seconds += seconds * run.seat.gpus
        record.hop_seconds += seconds * run.seat.hops
        record.excess_hop_seconds += seconds * run.seat.excess_hops
        run.booked += seconds
        return record

    def _next_due(self) -> float:
        while self._dues:
            due, job = self._dues[0]
            if (run := self.state.running.get(job)) and run.due == due:
                return due
            heapq.heappop(self._dues)
        return math.inf

    def _next_arrival(self) -> float:
        come = len(self.state.records)
        return min(self.jobs[come].arrival if come < len(self.jobs) else math.inf, self._holds.next_end())

    def _next_moment(self) -> float:
        wake = self.state.wake
        moment = min(self._next_due(), self._next_arrival(), math.inf if wake is None else wake)
        return min(moment, self._step[0]) if self._step else moment

    def _is_stuck(self) -> bool:
        return self._setbacks >= MAX_SETBACKS and self._set_back.issuperset(self.state.running)

    def _happen(self) -> Events:
        state, events = self.state, Events()
        while self._next_due() <= state.now:
            events.finished.append(heapq.heappop(self._dues)[1])
            self.finish(events.finished[-1])
        while self._step and self._step[0] <= state.now:
            self._change_node(*self._step[1:], events)
            self._step = next(self._steps, None)
            state.outage_steps += 1
        while (number := len(state.records)) < len(self.jobs) and self.jobs[number].arrival <= state.now:
            self._arrive(number, events)
        for number in self._holds.lift(state.now):
            state.waiting[number] = state.now
            events.arrived.append(number)
        if events.finished or len(state.records) < len(self.jobs) or state.now <= self._planned_until:
            self._note_progress()
        return events

    def _arrive(self, number: int, events: Events) -> None:
        state, job = self.state, self.jobs[number]
        record = JobHistory(job.name, job.arrival, job.gpus, job.work)
        state.records.append(record)
        if self._seats and number in self._seats:
            record.start = job.arrival
            self._seat(number, self._seats[number], job.arrival, job.arrival)
            self._holds.note(number, "start", job.arrival)
            events.found.append(number)
        elif reason := self._refusal(job):
            record.refusal = reason
        elif job.held_until:
            self._holds.add(number, job.held_until)
        else:
            state.waiting[number] = job.arrival
            events.arrived.append(number)

    def _note_progress(self) -> None:
        self._setbacks = 0
        self._set_back.clear()

    def _change_node(self, returns: bool, node: str, events: Events) -> None:
        state, events.nodes_changed = self.state, True
        state.down[node] = state.down.get(node, 0) + (-1 if returns else 1)
        if not state.down[node]:
            del state.down[node]
        if returns:
            return
        hit = [job for job, run in state.running.items() if any(pod.node == node for pod in run.seat.pods)]
        self._setbacks += bool(hit or not state.running)
        for job in hit:
            worked = max(0, state.now - state.running[job].works_from)
            if self.restarts.lost(worked) < worked:
                self._note_progress()
            else:
                self._set_back.add(job)
            record, events.lost_seats[job] = state.records[job], state.running[job].seat
            unspent = min(self.restarts.startup, max(0, state.running[job].works_from - state.now))
            record.lost += self.restarts.lost(worked) - (unspent if record.restarts or record.moves else 0)
            record.failed_at = state.now
            self.stop(job)
        events.interrupted += hit


def _both_steps(outage: Outage) -> tuple[_Step, _Step]:
    return (outage.start, False, outage.node), (outage.end, True, outage.node)


def _in_order(outages: Iterable[Outage]) -> Iterator[_Step]:
    """The steps of outages that come in order of start."""
    ends: list[_Step] = []
    for start, end in map(_both_steps, outages):
        while ends and ends[0] < start:
            yield heapq.heappop(ends)
        yield start
        heapq.heappush(ends, end)
    yield from sorted(ends)
