"""The part of a replay between its empty start and its tail, in which load and utilisation mean something."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from closeknit.models.trace import Job
from closeknit.planning.timeline.state import JobHistory


class SteadySpan(NamedTuple):
    since: float
    until: float
    asked: float
    """The mean of the GPUs that the jobs would hold, had each started as it arrived."""

    def held(self, records: Sequence[JobHistory]) -> float:
        """The mean of the GPUs that they did hold. A job that was stopped counts evenly over its span."""
        seconds = 0.0
        for one in records:
            if one.start is not None and one.ran:
                end = one.start + one.ran if one.end is None else one.end
                inside = max(0, min(end, self.until) - max(one.start, self.since))
                seconds += one.gpu_seconds * inside / (end - one.start)
        return seconds / (self.until - self.since)


def steady_span(jobs: Sequence[Job]) -> SteadySpan | None:
    """From when the jobs first ask for their mean, to the last arrival. It is the same under every placer.

    There is none if they all arrive within the time that one of them runs.
    """
    arrivals, work, gpus = np.array([(job.arrival, job.work, job.gpus) for job in jobs]).reshape(-1, 3).T
    finite = gpus * (work < math.inf)
    if not finite.any():
        return None
    first, last = max(0, arrivals[0]), arrivals[-1]

    def asked(since: float) -> float:
        inside = np.minimum(arrivals + work, last) - np.maximum(arrivals, since)
        return float(gpus @ inside.clip(0) / (last - since))

    if last - first <= np.average(np.nan_to_num(work, posinf=0), weights=finite):
        return None
    moments = np.concatenate([arrivals + work, arrivals])
    order = np.argsort(moments, kind="stable")
    is_full = np.cumsum(np.concatenate([-gpus, gpus])[order]) >= asked(first) * (1 - 1e-9)
    filled = max(first, min(moments[order][is_full.argmax()], np.median(arrivals)))
    since = filled if filled < last else first
    return SteadySpan(float(since), float(last), asked(since))
