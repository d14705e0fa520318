"""What a policy decides about: jobs, and the pool of GPUs that they share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from closeknit.models.errors import quoted
from closeknit.models.throughputs import JobKind, PairRates, Rates

Row = tuple[str, ...]
"""What gets time on GPUs: one job, or two that share the same GPUs, the older first."""


@dataclass(slots=True)
class ActiveJob:
    name: str
    rates: Rates
    """Steps a second, alone on each GPU type."""
    gpus: int = 1
    """All of one type, all at once."""
    steps: float = 1
    steps_left: float = 1
    arrival: float = 0
    weight: float = 1
    deadline: float | None = None
    """On the same clock as `arrival`."""
    job_type: str | None = None
    """Its key among the rates of pairs. A job without one is never packed."""
    entity: str | None = None


@dataclass(frozen=True)
class Entity:
    """A team, for hierarchical water filling."""

    weight: float = 1
    policy: Literal["fairness", "fifo"] = "fairness"


@dataclass(frozen=True)
class GpuPool:
    gpus: Mapping[str, int]
    """By type, in the order in which a round fills them."""
    prices: Mapping[str, float] = field(default_factory=dict)
    """Of a GPU-hour."""
    paired: PairRates = field(default_factory=dict)
    entities: Mapping[str, Entity] = field(default_factory=dict)

    def suits(self, job: ActiveJob, gpu_type: str) -> bool:
        return job.rates.get(gpu_type, 0) > 0 and job.gpus <= self.gpus.get(gpu_type, 0)

    def obstacle(self, job: ActiveJob) -> str | None:
        """Why the job can never run here."""
        for gpu_type in self.gpus:
            if self.suits(job, gpu_type):
                return None
        counts = [count for gpu_type, count in self.gpus.items() if job.rates.get(gpu_type, 0) > 0]
        if counts:
            most = max(counts)
            return f"needs {job.gpus} GPUs of one type, and no type that it runs on has more than {most}"
        what = f"job type {quoted(job.job_type)} " if job.job_type else ""
        return f"{what}has no throughput on {' or '.join(self.gpus)}"

    def together(self, first: ActiveJob, second: ActiveJob, gpu_type: str) -> tuple[float, float] | None:
        """The rates of two jobs on the same GPUs, if they can share them."""
        if first.job_type is None or second.job_type is None or first.gpus != second.gpus:
            return None
        one, other = JobKind(first.job_type, first.gpus), JobKind(second.job_type, second.gpus)
        try:
            rates = self.paired[one][other][gpu_type], self.paired[other][one][gpu_type]
        except KeyError:
            return None
        return rates if all(rates) and self.suits(first, gpu_type) and self.suits(second, gpu_type) else None

    def gain(self, first: ActiveJob, second: ActiveJob, gpu_type: str) -> float:
        """The work of a pair, where each job alone does 1."""
        rates = self.together(first, second, gpu_type)
        return rates[0] / first.rates[gpu_type] + rates[1] / second.rates[gpu_type] if rates else 0
