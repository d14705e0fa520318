"""When the running jobs are expected to end, by what the replay has seen of those that finished."""

import heapq

from closeknit.models import FinishedGang
from closeknit.planning.session import Occupancy
from closeknit.planning.timeline.engine import Replay
from closeknit.state.forecast import Forecast, GrowingHistory

STALE, STALE_SHARE = 600, 0.25
"""A job's forecast is renewed after so many seconds, or after this share of it if that is longer."""


class ExpectedEnds:
    def __init__(self, replay: Replay, occupancy: Occupancy) -> None:
        self._replay, self._occupancy = replay, occupancy
        self.history = history = occupancy.round.history
        """None while there is nothing to go by."""
        if history is None and any(job.estimate is not None for job in replay.jobs):
            self.history = ()
        self._run_times = GrowingHistory(history or ())
        self.forecast = Forecast(self._run_times.history)
        self._renewals: list[tuple[float, int]] = []
        self._renews_at: dict[int, float] = {}

    def finished(self, job: int) -> None:
        facts, ran = self._replay.jobs[job], self._replay.state.records[job].ran
        if self._run_times.add(FinishedGang(ran=ran, estimate=facts.estimate, gpus=facts.gpus)):
            self.history = self._run_times.history
            self.forecast = Forecast(self.history)

    def age(self, job: int) -> float:
        """Of a running job, since it last started or moved."""
        state = self._replay.state
        return max(0, round(state.now - state.running[job].seated, 3))

    def remaining(self, job: int) -> float:
        age = self.age(job) if job in self._replay.state.running else None
        return self.forecast.remaining(self._replay.time_left(job), age, self._replay.jobs[job].gpus)

    def seated(self, job: int) -> None:
        stated = self._replay.time_left(job)
        self._expect(job, None if stated is None else self._replay.state.now + stated)

    def _expect(self, job: int, stated_end: float | None = None) -> None:
        now, remaining = self._replay.state.now, self.remaining(job)
        self._occupancy.expect(job, now + remaining, stated_end)
        self._renews_at[job] = at = now + min(remaining, max(STALE, STALE_SHARE * remaining))
        heapq.heappush(self._renewals, (at, job))

    def renew(self) -> None:
        state, due = self._replay.state, set[int]()
        while self._renewals and self._renewals[0][0] <= state.now:
            at, job = heapq.heappop(self._renewals)
            if self._renews_at.get(job) == at:
                del self._renews_at[job]
                due.add(job)
        for job in sorted(due):
            if job in state.running:
                self._expect(job)
        self._occupancy.now, self._occupancy.looks_ahead = state.now, self.history is not None
