"""How fast each kind of job trains on each type of GPU, in steps a second for the whole job."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

MIN_RATE, MAX_RATE = 1e-9, 1e12
UNNAMED = "gpu"
"""The type of GPUs that state no model."""

Rates = Mapping[str, float]
"""By GPU type. A job cannot run on a type whose rate is 0 or missing."""


class JobKind(NamedTuple):
    job_type: str
    gpus: int


PairRates = Mapping[JobKind, Mapping[JobKind, Rates]]
"""`[kind][partner]` is the rate of `kind` while both share the same GPUs."""


@dataclass(frozen=True)
class Throughputs:
    solo: Mapping[JobKind, Rates]
    paired: PairRates = field(default_factory=dict)
    spread: Mapping[JobKind, Rates] = field(default_factory=dict)
    """With the job's GPUs on several nodes."""

    @property
    def gpu_types(self) -> list[str]:
        return list(dict.fromkeys(gpu_type for rates in self.solo.values() for gpu_type in rates))


def type_of(model: str, known: Sequence[str]) -> str:
    """The longest known type that is among the model's words: `NVIDIA-H100-80GB-HBM3` is an `h100`."""
    named = [gpu_type for gpu_type in known if _words(gpu_type) in _words(model)]
    return max(named, key=len, default=model.lower())


def _words(name: str) -> str:
    return re.sub(r"[\W_]+", " ", f" {name.lower()} ")


def reference_rate(rates: Rates) -> float:
    """One speed to stand for a job: that on a V100, as in Gavel, or without one its best."""
    return rates.get("v100") or max(rates.values())
