"""Jobs that no scheduler sees until a time has come, or until other jobs have started or ended."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from closeknit.models.gang import HoldEnd
from closeknit.models.trace import Job


class Holds:
    def __init__(self, jobs: Sequence[Job]) -> None:
        self.held: dict[int, HoldEnd] = {}
        self._jobs = jobs
        self._dependents: dict[str, list[int]] = defaultdict(list)
        for number, job in enumerate(jobs):
            for dependency in job.held_until.after if job.held_until else ():
                self._dependents[dependency.gang].append(number)
        self._happened: dict[tuple[str, str], float] = {}
        self._ends: list[tuple[float, int]] = []

    def add(self, job: int, until: HoldEnd) -> None:
        self.held[job] = until
        self._foresee(job)

    def note(self, job: int, event: str, at: float) -> None:
        """The job has come to its `start` or its `end`."""
        if (name := self._jobs[job].name) in self._dependents:
            self._happened.setdefault((name, event), at)
            for dependent in filter(self.held.__contains__, self._dependents[name]):
                self._foresee(dependent)

    def next_end(self) -> float:
        while self._ends and self._ends[0][1] not in self.held:
            heapq.heappop(self._ends)
        return self._ends[0][0] if self._ends else math.inf

    def lift(self, now: float) -> Iterator[int]:
        while self.next_end() <= now:
            job = heapq.heappop(self._ends)[1]
            del self.held[job]
            yield job

    @cached_property
    def _names(self) -> set[str]:
        return {job.name for job in self._jobs}

    def _foresee(self, job: int) -> None:
        until = self.held[job]
        met = [
            self._happened.get((one.gang, one.event), math.inf) + one.delay if one.gang in self._names else 0
            for one in until.after
        ]
        end = max(until.seconds, (min if until.any else max)(met, default=0))
        if end < math.inf:
            heapq.heappush(self._ends, (end, job))
