"""When time alone changes a round: a job's patience or backoff ends, or one may now be evicted."""

import heapq

from closeknit.models import Options
from closeknit.planning.timeline.engine import Replay
from closeknit.planning.timeline.estimates import patience_of

_ROUNDING = 0.001
"""Rounds state their waits to this."""


class Timers:
    def __init__(self, replay: Replay, options: Options) -> None:
        self._replay, self._options = replay, options
        self._due: list[tuple[float, int, bool]] = []
        """When, for which job, and whether it was waiting."""

    def waits(self, job: int) -> None:
        left = patience_of(self._replay.jobs[job].asks, self._options) - self._replay.waited(job)
        self._add(self._replay.state.now + left, job, waiting=True)

    def backs_off(self, job: int, seconds: float) -> None:
        self._add(self._replay.state.now + seconds + _ROUNDING, job, waiting=True)

    def runs(self, job: int) -> None:
        """It has just got its seat."""
        asks = self._replay.jobs[job].asks
        if asks.movable or asks.preemptible:
            self._add(self._replay.state.running[job].seated + self._options.min_runtime, job, waiting=False)

    def next(self) -> float | None:
        state = self._replay.state
        while self._due:
            at, job, waiting = self._due[0]
            if at > state.now and job in (state.waiting if waiting else state.running):
                return at
            heapq.heappop(self._due)
        return None

    def _add(self, at: float, job: int, waiting: bool) -> None:
        self.next()  # which drops those that have passed
        heapq.heappush(self._due, (at, job, waiting))
