"""What really happened, as one more scheduler: each job starts when and where its trace says."""

import heapq
from collections.abc import Sequence
from dataclasses import replace

from closeknit.models import Pod
from closeknit.models.trace import Job
from closeknit.planning.timeline.engine import Events, Replay
from closeknit.planning.timeline.slowdown import SlowdownModel
from closeknit.planning.timeline.state import JobPlacement

AS_IT_HAPPENED = "as it happened"
_NEARLY_ALL = 0.95


def has_starts(jobs: Sequence[Job]) -> bool:
    return all(job.recorded for job in jobs)


def has_node_lists(jobs: Sequence[Job]) -> bool:
    """Nearly all the jobs of several pods do, which alone can have hops."""
    known = [bool(job.recorded and job.recorded.nodes) for job in jobs if job.asks.roles[0].replicas > 1]
    return sum(known) >= _NEARLY_ALL * len(known)


def at_full_speed(jobs: Sequence[Job], slowdown: SlowdownModel) -> list[Job]:
    """A recorded run time has the slowdown of its recorded place in it, which must not be charged twice."""
    return [replace(job, work=job.work * _seat(job, slowdown).rate) if job.recorded else job for job in jobs]


def _seat(job: Job, slowdown: SlowdownModel) -> JobPlacement:
    nodes, role = job.recorded.nodes if job.recorded else (), job.asks.roles[0].name
    if len(nodes) < 2:
        return JobPlacement(job.gpus)
    return slowdown.seat(job, tuple(Pod(role=role, index=n, node=node) for n, node in enumerate(nodes)))


class RecordedScheduler:
    """It checks no room."""

    def __init__(self, slowdown: SlowdownModel) -> None:
        self._slowdown = slowdown
        self._starts: list[tuple[float, int]] = []

    def decide(self, replay: Replay, events: Events) -> float | None:
        for number in events.arrived:
            job = replay.jobs[number]
            heapq.heappush(self._starts, (job.arrival + (job.recorded.waited if job.recorded else 0), number))
        while self._starts and self._starts[0][0] <= replay.state.now:
            number = heapq.heappop(self._starts)[1]
            replay.start(number, _seat(replay.jobs[number], self._slowdown))
        return self._starts[0][0] if self._starts else None
