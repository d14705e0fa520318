"""When nodes are out: at random, and for the cluster's planned maintenance."""

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

from closeknit import defaults
from closeknit.models import InputError, Maintenance, Round
from closeknit.models.trace import Job, Outage

MAX_FAILURES = 1_000_000


@dataclass(frozen=True)
class FailureRate:
    """In seconds."""

    every: float | None = None
    """The mean time that one node runs until it fails. None for never."""
    repair: float = defaults.REPAIR_TIME


def planned_outages(cluster: Round) -> Iterator[Outage]:
    for window in cluster.maintenance:
        end = math.inf if window.duration is None else window.starts_in + window.duration
        yield from (Outage(node, window.starts_in, end) for node in window.nodes)


def windows_ahead(windows: Sequence[Maintenance], now: float) -> tuple[Maintenance, ...]:
    """Those under way are outages."""
    return tuple(one.replace(starts_in=one.starts_in - now) for one in windows if one.starts_in > now)


def random_outages(cluster: Round, jobs: Sequence[Job], failures: FailureRate, seed: int) -> Iterator[Outage]:
    """In order of start, for as long as a replay asks. Every placer meets the same."""
    if not failures.every or not jobs or not cluster.nodes:
        return
    first, soonest_end = jobs[0].arrival, max(job.arrival + job.work for job in jobs)
    if len(cluster.nodes) * (soonest_end - first) / (failures.every + failures.repair) <= MAX_FAILURES:
        rng, rate = Random(f"failures/{seed}"), 1 / failures.every
        coming = sorted((first + rng.expovariate(rate), node.name) for node in cluster.nodes)
        for _ in range(MAX_FAILURES):
            start, node = coming[0]
            heapq.heapreplace(coming, (start + failures.repair + rng.expovariate(rate), node))
            yield Outage(node, start, start + failures.repair)
    raise InputError(f"gives more than the limit of {MAX_FAILURES:,} failures", ("--fail-every",))
