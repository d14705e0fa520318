"""How long a job will really run, given its limit and age: by the cluster's history, or a published one."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from statistics import NormalDist

import numpy as np

from closeknit.models import FinishedGang
from closeknit.models.trace import Job

_USED, _SHARE_OF_JOBS = (0, 0.1, 0.41, 1), (0, 0.27, 0.5, 0.87)
"""Of their limits, in the log of the KTH SP2. The other 13 % of its jobs run to theirs."""
_LOG_SECONDS = NormalDist(math.log(19 * 60), 2.34)
"""In Microsoft's Philly trace the median job runs for 19 minutes, and 3.2 % for over a day."""
_LEAST_AGE = 600
"""Most of that trace's shorter jobs are trials on one GPU, which nobody waits for."""
_ENOUGH = 30
"""Finished jobs to draw from."""
_NEARLY_ONE = 1 - 1e-9

_Kind = tuple[bool, int | None, int | None]
"""Whether a job has a limit, and the classes of its size and of its limit."""


class RunTimes:
    def __init__(self, history: Iterable[FinishedGang], limits_bind: bool) -> None:
        """Unless `limits_bind`, a job that has reached its limit is taken to have none."""
        self._limits_bind = limits_bind
        self._seen: dict[_Kind, list[float]] = defaultdict(list)
        """Run times in order, as shares of the limit where there is one."""
        for gang in history:
            for limit in {gang.estimate or None, None}:
                for kind in _kinds(gang.gpus, limit):
                    self._seen[kind].append(gang.ran / (limit or 1))
        for seen in self._seen.values():
            seen.sort()

    def quantile(self, job: Job, age: float, share: float, tilt: float = 1) -> float:
        """Its whole run time, which so large a share of alike jobs of its age do not exceed.

        Where the history has too few, a `tilt` above 1 stands for a cluster whose jobs run longer than most.
        """
        limit = job.estimate
        if limit is not None and limit <= age:
            if self._limits_bind or not age:
                return age
            limit = None
        if (learned := self.learned(job.gpus, limit, age, share)) is not None:
            return learned
        if limit:
            below = _beyond(float(np.interp(age / limit, _USED, _SHARE_OF_JOBS)), share, tilt)
            return max(age, limit * float(np.interp(below, _SHARE_OF_JOBS, _USED)))
        below = _beyond(_LOG_SECONDS.cdf(math.log(max(age, _LEAST_AGE))), share, tilt)
        return max(age, math.exp(_LOG_SECONDS.inv_cdf(min(below, _NEARLY_ONE))))

    def learned(self, gpus: float, limit: float | None, age: float, share: float) -> float | None:
        """The same by the history alone. None if that has too few such jobs."""
        for kind in _kinds(gpus, limit):
            seen = self._seen.get(kind, [])
            ended = bisect_right(seen, age / (limit or 1))
            if len(seen) - ended >= _ENOUGH:
                drawn = seen[ended + int(share * (len(seen) - ended))] * (limit or 1)
                return min(drawn, limit) if limit and self._limits_bind else drawn
        return None


def _kinds(gpus: float, limit: float | None) -> Iterator[_Kind]:
    """The most alike first."""
    size = math.ceil(gpus).bit_length() // 2
    if limit:
        yield True, size, math.ceil(limit).bit_length()
    yield bool(limit), size, None
    yield bool(limit), None, None


def _beyond(ended: float, share: float, tilt: float) -> float:
    """The share of all jobs that end sooner than this `share` of those that have not `ended`."""
    return math.pow(ended**tilt + share * (1 - ended**tilt), 1 / tilt)
