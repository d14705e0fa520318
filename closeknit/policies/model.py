"""The allocation model: all that a policy sees, with the rates in the policy's own view."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from random import Random
from typing import Any

import numpy as np

from closeknit.models.throughputs import reference_rate
from closeknit.numerics.arrays import Flags, Floats
from closeknit.policies.jobs import ActiveJob, GpuPool

Shares = dict[tuple[tuple[int, ...], int], float]
"""A policy's answer. `[(jobs, type)]` is the share of the time that one job or a pair spends on a GPU type.

Jobs and types go by their position in the model.
"""


class View(Enum):
    EQUAL = "equal"
    """Blind to GPU type: every rate is 1."""
    REFERENCE = "reference"
    """Blind to GPU type: a job has its reference rate on all."""
    PERF = "perf"
    PACKED = "packed"
    """True rates, and pairs."""


@dataclass
class Model:
    """Arrays have a row for each job, oldest first, and a column for each GPU type."""

    pool: GpuPool
    jobs: Sequence[ActiveJob]
    """Each can run on some type."""
    view: View
    now: float = 0
    random: Random = field(default_factory=lambda: Random(0))
    memory: dict[str, Any] = field(default_factory=dict)
    """The policy's own, kept from one solve to the next. It must stay fit for JSON."""
    in_rounds: bool = False
    """The shares are for rounds, in which even the least share says who comes next for a spare GPU."""
    notes: list[str] = field(default_factory=list)
    """What the policy has to tell the user."""
    objective: float | None = None
    """The value that it reached, if it optimises one."""

    def copy(self) -> "Model":
        """With jobs and counts of its own. The jobs cannot be reordered, since shares go by position."""
        jobs = tuple(replace(job, rates=dict(job.rates)) for job in self.jobs)
        pool = replace(self.pool, gpus=dict(self.pool.gpus), prices=dict(self.pool.prices))
        return replace(self, pool=pool, jobs=jobs)

    @cached_property
    def types(self) -> list[str]:
        return [gpu_type for gpu_type, count in self.pool.gpus.items() if count]

    @cached_property
    def capacity(self) -> Floats:
        return np.array([self.pool.gpus[gpu_type] for gpu_type in self.types], float)

    @cached_property
    def gpus(self) -> Floats:
        return np.array([job.gpus for job in self.jobs], float)

    @cached_property
    def weights(self) -> Floats:
        return np.array([job.weight for job in self.jobs], float)

    @cached_property
    def steps_left(self) -> Floats:
        """At least one, for as long as a job is there."""
        return np.array([max(job.steps_left, 1) for job in self.jobs], float)

    @cached_property
    def true_rates(self) -> Floats:
        return np.array([[job.rates.get(name, 0) for name in self.types] for job in self.jobs], float)

    @cached_property
    def usable(self) -> Flags:
        """Even a blind policy gives no time where a job cannot run."""
        return (self.true_rates > 0) & (self.gpus[:, None] <= self.capacity)

    @cached_property
    def rates(self) -> Floats:
        if self.view is View.EQUAL:
            return np.ones_like(self.true_rates)
        if self.view is View.REFERENCE:
            by_type = (dict(zip(self.types, row, strict=True)) for row in self.true_rates.tolist())
            return np.outer(list(map(reference_rate, by_type)), np.ones(len(self.types)))
        return self.true_rates

    @cached_property
    def best_rates(self) -> Floats:
        best: Floats = (self.rates * self.usable).max(axis=1)
        return best

    @cached_property
    def mean_rates(self) -> Floats:
        """On a GPU drawn from the whole pool."""
        mean: Floats = self.rates @ self.capacity / self.capacity.sum()
        return mean

    def equal_split(self, gpus: Floats) -> Floats:
        """The time of rows of these sizes, if each owned the same part of every type."""
        time = self.capacity / (len(gpus) * gpus[:, None])
        split: Floats = time / np.maximum(1, time.sum(axis=1, keepdims=True))
        return split

    @cached_property
    def isolated_rates(self) -> Floats:
        """What each job would get from an equal part of the pool."""
        rates: Floats = (self.rates * self.equal_split(self.gpus)).sum(axis=1)
        return rates

    def throughputs(self, shares: Mapping[tuple[tuple[int, ...], int], float], true: bool = False) -> Floats:
        """Each job's steps a second under these shares, as the view has it or in truth."""
        total, solo = np.zeros(len(self.jobs)), self.true_rates if true else self.rates
        for (row, column), share in shares.items():
            if len(row) == 1:
                total[row[0]] += share * solo[row[0], column]
            elif rates := self.pool.together(self.jobs[row[0]], self.jobs[row[1]], self.types[column]):
                total[list(row)] += share * np.array(rates)
        return total
