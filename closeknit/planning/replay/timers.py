"""When time alone calls for a round: a job's patience or backoff ends, or one may now be evicted."""

import heapq
from collections.abc import Iterable

from closeknit.models import Options
from closeknit.planning.timeline.engine import Replay

FREE_TRIES = 2
"""The rounds that may leave a job waiting before its search for evictions is throttled."""
THROTTLE = 900
"""Seconds. Meanwhile the job starts as soon as it fits, or by evictions in a round held for another."""


class Timers:
    def __init__(self, replay: Replay, options: Options) -> None:
        self._replay, self._options = replay, options
        self._due: list[tuple[float, int, bool]] = []
        """When, for which job, and whether it was waiting."""
        self._failures: dict[tuple[int, bool], int] = {}
        """By job, and whether it was patient."""
        self._throttled_until, self._has_throttled = 0.0, False

    def add(self, job: int, at: float) -> None:
        """It lapses if the job starts or stops before then."""
        self._first_due()
        heapq.heappush(self._due, (at, job, job in self._replay.state.waiting))

    def failed(self, jobs: Iterable[int]) -> None:
        """A round has left these waiting."""
        replay, until = self._replay, self._options.patient_until
        keys = ((job, round(replay.waited(job), 3) < until(replay.asks(job))) for job in jobs)
        self._failures = {key: self._failures.get(key, 0) + 1 for key in keys}
        self._throttled_until, self._has_throttled = replay.state.now + THROTTLE, False

    def throttles(self, job: int, patient: bool) -> bool:
        """A search for evictions that would start a job is dear, and mostly fails as the last one did."""
        now = self._replay.state.now
        throttled = now < self._throttled_until and self._failures.get((job, patient), 0) >= FREE_TRIES
        self._has_throttled |= throttled
        return throttled

    def next(self) -> float | None:
        times = self._first_due(), self._throttled_until if self._has_throttled else None
        return min((at for at in times if at is not None and at > self._replay.state.now), default=None)

    def _first_due(self) -> float | None:
        """It drops those that have passed or lapsed."""
        state = self._replay.state
        while self._due:
            at, job, waiting = self._due[0]
            if at > state.now and job in (state.waiting if waiting else state.running):
                return at
            heapq.heappop(self._due)
        return None
