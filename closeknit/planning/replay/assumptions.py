"""The same jobs under other assumptions: of their load, their estimates, and whether they may move."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

from closeknit.models import Round
from closeknit.models.trace import Job

_MISSING = 0.2
_BIAS, _ERROR = 0.5, 0.6
"""The mean and deviation of the logarithm of estimate ÷ run time. One estimate in five is too short."""


def node_gpus(cluster: Round) -> list[int]:
    """Of each node that takes pods."""
    machines = (cluster.machine_of(node) for node in cluster.nodes if not node.is_closed)
    return [len(machine.gpus) for machine in machines if machine]


def offered_gpus(jobs: Sequence[Job]) -> float | None:
    """The GPU time asked for, over the time in which the jobs arrive. None if they arrive all at once."""
    span = jobs[-1].arrival - jobs[0].arrival
    return sum(job.gpus * job.work for job in jobs) / span if span else None


def at_load(jobs: Sequence[Job], gpus: float, load: float) -> list[Job]:
    """Arrivals are stretched or squeezed, so that the jobs ask for this share of these GPUs."""
    first, factor = jobs[0].arrival, (offered_gpus(jobs) or 0) / (load * gpus)
    return [replace(job, arrival=round((job.arrival - first) * factor, 3), recorded=None) for job in jobs]


def with_estimates(jobs: Sequence[Job], kind: str, seed: int) -> list[Job]:
    """`exact`, `wrong` or `none`."""
    rng = Random(f"estimates/{seed}")

    def estimate(job: Job) -> float | None:
        if kind == "wrong" and rng.random() >= _MISSING:
            return max(1, round(job.work * rng.lognormvariate(_BIAS, _ERROR)))
        return job.work if kind == "exact" else None

    return [replace(job, estimate=estimate(job)) for job in jobs]


def with_movable(jobs: Sequence[Job], movable: bool) -> list[Job]:
    shapes = {id(job.asks): job.asks for job in jobs}
    changed = {key: asks.replace(movable=movable) for key, asks in shapes.items()}
    return [replace(job, asks=changed[id(job.asks)]) for job in jobs]
