"""Sampled futures of a snapshot: when its jobs really end, and which jobs are still to come."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count, islice, takewhile
from random import Random
from statistics import NormalDist

from closeknit.models import FinishedGang, Gang, Round
from closeknit.models.trace import Job
from closeknit.planning.forecast.run_times import RunTimes
from closeknit.planning.timeline.live import LiveJobs

MOST_ARRIVALS = 3000
_SHORTEST = 600
_LOG_TILT = NormalDist(0.3, 0.6)
"""Clusters differ, and all jobs of one differ alike, so each future has its own tilt of the run times."""
_AS_BUSY_AS_NOW = 1 / 3
"""The share of futures in which every job that ends has a successor. In the others, fewer have."""
_UNKNOWN_AGE = 6 * 3600
"""A running job that states no age is taken to be halfway to its limit, or without one this old."""


def to_come(trace: Sequence[Job], skipped: float = 0) -> Iterator[Job]:
    """Its jobs from so long after its start, which is now 0. None has the name of a gang."""
    origin = trace[0].arrival + skipped if trace else 0
    return (_arriving(job, job.arrival - origin) for job in trace if job.arrival >= origin)


def _arriving(job: Job, at: float) -> Job:
    return replace(job, name=f"{job.name} (to come)", arrival=at, held_until=None, recorded=None)


class Futures:
    def __init__(self, round: Round, live: LiveJobs, history: Sequence[Job]) -> None:
        self._live, self._history, self._seed = live, history, round.options.seed
        finished = [
            FinishedGang.model_construct(ran=j.work, estimate=j.estimate, gpus=j.gpus) for j in history
        ]
        self._run_times = RunTimes(finished or round.history or (), limits_bind=round.scheduler == "slurm")
        self._ageless = {gang.name for gang in round.gangs if gang.placement and gang.ran_for is None}
        # Slurm's priorities rise with age, so what comes later goes behind all that waits now.
        last = min((gang.priority for gang in round.gangs), default=0)
        self._newcomers: dict[int, Gang] = {
            key: asks.replace(priority=last) if round.scheduler == "slurm" else asks
            for key, asks in {id(job.asks): job.asks for job in (*live.jobs, *history)}.items()
        }

    def to_limits(self) -> LiveJobs:
        """Each job runs to its limit, and one that states none for as long as half of those like it."""
        return self._live.lasting(self._to_its_limit)

    def as_in_history(self) -> LiveJobs:
        """Each runs as long as some past job like it, always the same one. With too few, to its limit."""

        def run_time(job: Job, age: float) -> float:
            if self._run_times.learned(job.gpus, job.estimate, age, 0) is None:
                return self._to_its_limit(job, age)
            return self._run_time(job, age, Random(f"{self._seed}/{job.name}").random())

        return self._live.lasting(run_time)

    def _to_its_limit(self, job: Job, age: float) -> float:
        return self._run_time(job, age, 0.5) if job.estimate is None else job.estimate

    def sampled(self, futures: int, horizon: float) -> Iterator[LiveJobs]:
        """Jobs arrive until `horizon`. What holds for a whole future is spread evenly over them."""
        rng = Random(f"futures/{self._seed}")
        shares = [(number + 0.5) / futures for number in range(futures)]
        for tilt, busy in zip(rng.sample(shares, futures), rng.sample(shares, futures), strict=True):
            yield self._future(rng, math.exp(_LOG_TILT.inv_cdf(tilt)), busy, horizon)

    def _future(self, rng: Random, tilt: float, busy: float, horizon: float) -> LiveJobs:
        live = self._live.lasting(lambda job, age: self._run_time(job, age, rng.random(), tilt))
        arrivals: Iterable[Job]
        if self._history and self._history[-1].arrival > self._history[0].arrival:
            arrivals = takewhile(lambda job: job.arrival <= horizon, self._history_again(busy))
        else:
            arrivals = self._successors(live, rng, tilt, busy / (1 - _AS_BUSY_AS_NOW), horizon)
        some = islice(arrivals, MOST_ARRIVALS)
        return live.followed_by(replace(job, asks=self._newcomers[id(job.asks)]) for job in some)

    def _run_time(self, job: Job, age: float, share: float, tilt: float = 1) -> float:
        if job.name not in self._ageless:
            return self._run_times.quantile(job, age, share, tilt)
        age = _UNKNOWN_AGE if job.estimate is None else job.estimate
        whole = replace(job, estimate=job.estimate and age + job.estimate)
        return self._run_times.quantile(whole, age, share, tilt) - age

    def _history_again(self, share: float) -> Iterator[Job]:
        """From this share of the way through it, round and round."""
        history = self._history
        lap = (history[-1].arrival - history[0].arrival) * len(history) / (len(history) - 1)
        origin = history[0].arrival + share * lap
        for laps in count():
            moments = ((job, job.arrival + laps * lap - origin) for job in history)
            yield from (_arriving(job, at) for job, at in moments if at > 0)

    def _successors(
        self, live: LiveJobs, rng: Random, tilt: float, share: float, horizon: float
    ) -> list[Job]:
        """One after another, jobs like this share of those that run now."""
        arrivals = []
        for job in (live.jobs[number] for number in live.seats if rng.random() < share):
            at = job.arrival + job.work
            while job.gpus and at <= horizon:
                work = max(_SHORTEST, self._run_times.quantile(job, 0, rng.random(), tilt))
                arrivals.append(replace(_arriving(job, at), work=work))
                at += work
        return sorted(arrivals, key=lambda job: job.arrival)
