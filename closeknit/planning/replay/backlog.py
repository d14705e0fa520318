"""The waiting jobs, sorted into lanes of jobs that ask for the same."""

from bisect import bisect_left, insort
from collections.abc import Iterator, Sequence

from closeknit.models import Gang
from closeknit.models.trace import Job


class Backlog:
    """A long queue has few lanes, and where the first job of a lane has no room, none has."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self._jobs = jobs
        self._lanes: dict[int, list[int]] = {}

    def __iter__(self) -> Iterator[tuple[Gang, list[int]]]:
        """What each lane asks for, and its jobs in order of arrival."""
        return iter([(self._jobs[lane[0]].asks, lane) for lane in self._lanes.values()])

    def add(self, job: int) -> None:
        insort(self._lanes.setdefault(id(self._jobs[job].asks), []), job)

    def remove(self, job: int) -> None:
        key = id(self._jobs[job].asks)
        lane = self._lanes[key]
        del lane[bisect_left(lane, job)]
        if not lane:
            del self._lanes[key]
