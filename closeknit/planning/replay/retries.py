"""When to look again for evictions that would start a job. Such a search is dear, and mostly fails alike."""

from collections.abc import Hashable, Iterable

AT_ONCE = 2
"""The rounds that may leave a job waiting before it backs off."""
BACKOFF = 900
"""Seconds. Meanwhile the job starts as soon as it fits, or by evictions in a round held for another."""


class Retries:
    def __init__(self) -> None:
        self._failures: dict[Hashable, int] = {}
        self._until = 0.0
        self._missed = False

    def failed(self, jobs: Iterable[Hashable], now: float) -> None:
        """A round has left these waiting."""
        self._failures = {job: self._failures.get(job, 0) + 1 for job in jobs}
        self._until, self._missed = now + BACKOFF, False

    def backs_off(self, job: Hashable, now: float) -> bool:
        held_back = now < self._until and self._failures.get(job, 0) >= AT_ONCE
        self._missed |= held_back
        return held_back

    def next(self) -> float | None:
        """When the backoff ends, if it has held any job back."""
        return self._until if self._missed else None
