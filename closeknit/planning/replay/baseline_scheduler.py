"""A baseline as a scheduler: jobs go by priority and arrival, and those that fit pass those that do not."""

import heapq
import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from closeknit.models import Gang, Pod, Queue, Round
from closeknit.models.trace import Job
from closeknit.numerics.arrays import Flags, Ints
from closeknit.planning.replay.backlog import Backlog
from closeknit.planning.replay.baselines import Baseline
from closeknit.planning.replay.baselines.capacity import FreeCapacity
from closeknit.planning.replay.baselines.request import RequestBuilder
from closeknit.planning.timeline.engine import Events, Replay
from closeknit.planning.timeline.outages import windows_ahead
from closeknit.planning.timeline.slowdown import Slowdown, SlowdownModel
from closeknit.state.cluster.tree import Cluster
from closeknit.state.gangs.flavors import given
from closeknit.state.queues.limits import Caps, Used

_BACKFILL_DEPTH = 500
"""The jobs of a lane that one turn looks at without starting them. Slurm stops at as many in all."""
_UNLIMITED = 365 * 86_400
"""What Slurm takes for the time left of a job without a limit."""


class _Closure(NamedTuple):
    """Nodes that are reserved, or go down for maintenance, and take only jobs that end before."""

    nodes: Flags
    starts_in: float
    assumed: float = math.inf
    """How long a job with no estimate is taken to run."""


class _QuotaAdmission:
    """Queue limits, quotas and guarantees, which bind a baseline as they bind the solver."""

    def __init__(self, queues: Sequence[Queue], cluster: Cluster) -> None:
        self._caps, self._sites = Caps(queues, cluster.sites), cluster.sites
        self._held = self._caps.held_by(())

    def admit(self, gang: Gang, pods: Sequence[Pod]) -> bool:
        asked = self._counted(gang, pods)
        after = self._held + asked
        if any(self._caps.fault(cap, self._held, after) for cap in asked):
            return False
        self._held = after
        return True

    def release(self, gang: Gang, pods: Sequence[Pod]) -> None:
        self._held.subtract(self._counted(gang, pods))

    def _counted(self, gang: Gang, pods: Sequence[Pod]) -> Used:
        return self._caps.used_by(gang, pods, given(gang, pods, self._sites))


class BaselineScheduler:
    def __init__(self, baseline: Baseline, round: Round, jobs: Sequence[Job], slowdown: Slowdown) -> None:
        cluster = Cluster(round)
        self._baseline, self._windows, self._jobs = baseline, round.maintenance, jobs
        self._capacity, self._slowdown = FreeCapacity(round, cluster), SlowdownModel(cluster, slowdown)
        self._requests, self._quotas = RequestBuilder(self._capacity), _QuotaAdmission(round.queues, cluster)
        self._backlog = Backlog(jobs)
        self._assumed = round.options.assumed_duration
        self._held: dict[int, tuple[Pod, ...]] = {}
        self._up = np.ones(len(round.nodes), bool)

    def decide(self, replay: Replay, events: Events) -> None:
        for job in (*events.finished, *events.interrupted):
            pods, asks = self._held.pop(job), self._jobs[job].asks
            self._capacity.release(asks.roles[0], pods)
            self._quotas.release(asks, pods)
        for job in (*events.arrived, *events.interrupted):
            self._backlog.add(job)
        if events.nodes_changed:
            self._up = ~self._flags(list(replay.state.down))
        self._backfill(replay)

    def _backfill(self, replay: Replay) -> None:
        turns = [(-asks.priority, lane[0], 0, lane) for asks, lane in self._backlog]
        heapq.heapify(turns)
        windows = windows_ahead(self._windows, replay.state.now) if turns else ()
        closing = [_Closure(self._flags(window.nodes), window.starts_in, self._assumed) for window in windows]
        held: list[_Closure] = []
        blocked: int | None = None
        while turns:
            urgency, job, position, lane = heapq.heappop(turns)
            asks = self._jobs[job].asks
            slots = self._capacity.slots(asks.roles[0]) * self._up
            if self._requests.of(asks, slots) is None:
                blocked = job if blocked is None else blocked
                continue
            if blocked is not None and self._baseline.reserves and not held:
                held = self._reserve(replay, blocked)
            holds = held + ([] if asks.preemptible else closing)
            position = self._try(replay, lane, position, slots, holds)
            if position < len(lane):
                heapq.heappush(turns, (urgency, lane[position], position, lane))

    def _try(self, replay: Replay, lane: list[int], position: int, slots: Ints, holds: list[_Closure]) -> int:
        """Start the job at this position if it may. Returns the position of the next that is worth a try."""

        def barred(job: int) -> list[bool]:
            left = replay.time_left(job)
            return [(left or hold.assumed) > hold.starts_in for hold in holds]

        job, bars = lane[position], barred(lane[position])
        for hold, bar in zip(holds, bars, strict=True):
            slots = slots * ~hold.nodes if bar else slots
        if self._start(replay, job, slots):
            return position
        later = range(position + 1, min(len(lane), _BACKFILL_DEPTH) if any(bars) else 0)
        return next((at for at in later if sum(barred(lane[at])) < sum(bars)), len(lane))

    def _start(self, replay: Replay, job: int, slots: Ints) -> bool:
        asks = self._jobs[job].asks
        pods = self._capacity.seat(asks.roles[0], self._choose(asks, slots))
        if not pods or not self._quotas.admit(asks, pods):
            self._capacity.release(asks.roles[0], pods)
            return False
        self._held[job] = pods
        self._backlog.remove(job)
        replay.start(job, self._slowdown.seat(self._jobs[job], pods))
        return True

    def _choose(self, asks: Gang, slots: Ints) -> list[int]:
        request = self._requests.of(asks, slots)
        return self._baseline.choose(request) if request else []

    def _reserve(self, replay: Replay, job: int) -> list[_Closure]:
        """The nodes that it could have soonest, by the estimates of the jobs on them."""
        asks, room = self._jobs[job].asks, self._capacity
        free_in = np.zeros(len(self._up))
        for other, pods in self._held.items():
            left = replay.time_left(other) or _UNLIMITED
            for pod in pods:
                free_in[room.number[pod.node]] = max(left, free_in[room.number[pod.node]])
        now, then = room.slots(asks.roles[0]) * self._up, room.slots_when_empty(asks.roles[0]) * self._up
        times = np.unique(free_in).tolist()

        def slots_in(seconds: float) -> Ints:
            return np.where(free_in <= seconds, then, now)

        first = bisect_left(times, True, key=lambda at: self._requests.of(asks, slots_in(at)) is not None)
        nodes = np.zeros(len(self._up), bool)
        if first == len(times):
            return [_Closure(nodes, 0)]
        nodes[self._choose(asks, slots_in(times[first]))] = True
        return [_Closure(nodes, times[first])]

    def _flags(self, names: Sequence[str]) -> Flags:
        flags = np.zeros(len(self._up), bool)
        flags[[self._capacity.number[name] for name in names]] = True
        return flags
