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
        if window.stops:
            yield from (Outage(node, window.starts_in, _end(window)) for node in window.nodes)


def windows_at(windows: Sequence[Maintenance], now: float) -> tuple[Maintenance, ...]:
    """As a round of that moment has them."""
    return tuple(
        one.replace(starts_in=one.starts_in - now)
        if one.starts_in > now
        else one.replace(starts_in=0, duration=one.duration and _end(one) - now)
        for one in windows
        if _end(one) > now
    )


def windows_ahead(windows: Sequence[Maintenance], now: float) -> tuple[Maintenance, ...]:
    """Without those that are outages by now."""
    return tuple(one for one in windows_at(windows, now) if one.starts_in or not one.stops)


def next_opening(windows: Sequence[Maintenance], now: float) -> float | None:
    """When the next one ends. The clock does not stop there for one that is no outage."""
    return min((end for one in windows if now < (end := _end(one)) < math.inf), default=None)


def _end(window: Maintenance) -> float:
    return math.inf if window.duration is None else window.starts_in + window.duration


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
    raise InputError(
        f"gives more than the limit of {MAX_FAILURES:,} failures", ("fail_every",), code="pastLimit"
    )
