"""Jobs go by priority and arrival, and every one that fits passes those that do not."""

import heapq
from collections.abc import Sequence

import numpy as np

from closeknit.models import Round
from closeknit.models.trace import Job
from closeknit.numerics.arrays import Flags
from closeknit.planning.replay.backlog import Backlog
from closeknit.planning.replay.baselines.seating import Seating
from closeknit.planning.timeline.engine import Events, Replay
from closeknit.planning.timeline.outages import windows_ahead

_DEPTH = 500
"""The jobs of a lane that one turn looks at without starting them."""

Closure = tuple[Flags, float]
"""Nodes that take only jobs which end within so many seconds."""


class FirstFit:
    def __init__(self, seating: Seating, round: Round, jobs: Sequence[Job]) -> None:
        self._seating, self._jobs, self._backlog = seating, jobs, Backlog(jobs)
        self._windows, self._assumed = round.maintenance, round.options.assumed_duration

    def turn(self, replay: Replay, events: Events) -> float | None:
        for job in (*events.arrived, *events.interrupted):
            self._backlog.add(job)
        seating = self._seating
        turns = [(-asks.priority, lane[0], 0, lane) for asks, lane in self._backlog if seating.may_fit(asks)]
        heapq.heapify(turns)
        windows = windows_ahead(self._windows, replay.state.now) if turns else ()
        flags = [seating.flags(window.nodes) for window in windows]
        while turns:
            urgency, job, position, lane = heapq.heappop(turns)
            asks = self._jobs[job].asks
            if not seating.may_fit(asks):
                continue
            closures = [
                (nodes, window.starts_in or -1)
                for nodes, window in zip(flags, windows, strict=True)
                if not window.is_for(asks) and not (asks.preemptible and window.starts_in)
            ]
            position = self._try(replay, lane, position, closures)
            if position < len(lane):
                heapq.heappush(turns, (urgency, lane[position], position, lane))
        return None

    def _try(self, replay: Replay, lane: list[int], position: int, closures: list[Closure]) -> int:
        """Start the job at this position if it may. Returns the position of the next that is worth a try."""

        def barred(job: int) -> list[bool]:
            left = replay.time_left(job) or self._assumed
            return [left > starts_in for _, starts_in in closures]

        job, bars = lane[position], barred(lane[position])
        open = np.ones_like(self._seating.up)
        for (nodes, _), bar in zip(closures, bars, strict=True):
            open = open & ~nodes if bar else open
        if self._seating.start(replay, job, self._jobs[job].asks, open):
            self._backlog.remove(job)
            return position
        later = range(position + 1, min(len(lane), _DEPTH) if any(bars) else 0)
        return next((at for at in later if sum(barred(lane[at])) < sum(bars)), len(lane))
