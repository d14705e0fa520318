"""When nodes are out: at random, and for the cluster's planned maintenance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from closeknit.models import InputError, Round
from closeknit.models.trace import Job, Outage

MAX_FAILURES = 1_000_000


@dataclass(frozen=True)
class Failures:
    """In seconds."""

    every: float | None = None
    """The mean time that one node runs until it fails. None for never."""
    repair: float = 3600


def outages(cluster: Round, jobs: Sequence[Job], failures: Failures, seed: int) -> list[Outage]:
    """Nodes fail until the last job would have ended had it not waited. Every placer meets the same."""
    found = [
        Outage(
            node,
            window.starts_in,
            math.inf if window.duration is None else window.starts_in + window.duration,
        )
        for window in cluster.maintenance
        for node in window.nodes
    ]
    if not failures.every or not jobs:
        return found
    first, last = jobs[0].arrival, max(job.arrival + job.work for job in jobs)
    if len(cluster.nodes) * (last - first) / (failures.every + failures.repair) > MAX_FAILURES:
        raise InputError(f"gives more than the limit of {MAX_FAILURES:,} failures", ("--fail-every",))
    rng = Random(f"failures/{seed}")
    for node in cluster.nodes:
        now = first
        while (now := now + rng.expovariate(1 / failures.every)) < last:
            found.append(Outage(node.name, now, now := now + failures.repair))
    return found
