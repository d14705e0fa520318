"""The figures of a replay, from the records of its jobs."""

import math
from collections.abc import Sequence

from closeknit.models.document import Document
from closeknit.planning.timeline.state import JobHistory
from closeknit.planning.timeline.steady import SteadySpan

LARGE = 64
"""The GPUs of a large gang."""
OF_FINISHED_JOBS = (
    *("avg_jct_hours", "p99_jct_hours", "makespan_hours", "hops", "excess_hops"),
    *("avg_wait_hours", "gpu_weighted_wait_hours", "longest_large_wait_hours"),
)
"""The figures that mean nothing where no job finishes."""
_HOUR = 3600


class RefusedJob(Document):
    job: str
    reason: str


class Summary(Document):
    """Times and hops are those of the jobs that finished."""

    jobs: int
    finished_jobs: int
    avg_jct_hours: float
    p99_jct_hours: float
    makespan_hours: float
    utilization: float
    """GPU time held by jobs, as a share of all GPU time in the steady span, or else in the makespan."""
    avg_wait_hours: float
    gpu_weighted_wait_hours: float
    longest_large_wait_hours: float
    hops: int | float
    excess_hops: int | float
    """Summed over jobs. A job that ran in several places counts each for its share of the time."""
    started_gpus: int | float
    """A job counts once, however often it starts."""
    moved_gpus: int | float
    restarts: int
    refused: tuple[RefusedJob, ...]


def summarise(records: Sequence[JobHistory], gpus: float, steady: SteadySpan | None = None) -> Summary:
    """`gpus` are those of the cluster. The makespan counts from the first arrival."""
    done = [record for record in records if record.end is not None]
    ends = [record.end for record in done if record.end is not None]
    jcts = sorted(end - record.arrival for end, record in zip(ends, done, strict=True))
    origin = min((record.arrival for record in done), default=0)
    makespan = max(ends, default=origin) - origin
    weighted_wait = _ratio(sum(one.gpus * one.waited for one in done), sum(one.gpus for one in done))
    held = steady.held(records) if steady else _ratio(sum(one.gpu_seconds for one in records), makespan)
    return Summary(
        jobs=len(records),
        finished_jobs=len(done),
        avg_jct_hours=_ratio(sum(jcts), len(jcts)) / _HOUR,
        p99_jct_hours=jcts[math.ceil(0.99 * len(jcts)) - 1] / _HOUR if jcts else 0,
        makespan_hours=makespan / _HOUR,
        utilization=_ratio(held, gpus),
        avg_wait_hours=_ratio(sum(one.waited for one in done), len(done)) / _HOUR,
        gpu_weighted_wait_hours=weighted_wait / _HOUR,
        longest_large_wait_hours=max((one.waited for one in done if one.gpus >= LARGE), default=0) / _HOUR,
        hops=_count(sum(_ratio(one.hop_seconds, one.ran) for one in done)),
        excess_hops=_count(sum(_ratio(one.excess_hop_seconds, one.ran) for one in done)),
        started_gpus=_count(sum(one.gpus for one in records if one.start is not None)),
        moved_gpus=_count(sum(one.gpus * one.moves for one in records)),
        restarts=sum(one.restarts for one in records),
        refused=tuple(RefusedJob(job=one.name, reason=one.refusal) for one in records if one.refusal),
    )


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0


def _count(amount: float) -> int | float:
    amount = round(amount, 3)
    return int(amount) if amount == int(amount) else amount
