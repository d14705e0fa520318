"""Made-up loads, with the job sizes that LLM clusters have published."""

from dataclasses import dataclass
from functools import cache
from itertools import accumulate, pairwise
from random import Random

from closeknit.models import Gang, Role, Round
from closeknit.models.trace import Job
from closeknit.planning.replay.assumptions import at_load, node_gpus, with_estimates

_MEAN_SECONDS = 6 * 3600
"""The mean run time of the jobs that hold a GPU at some moment, leaving out the spread within a size."""
_SPREAD = 1.0
"""The deviation of the logarithm of the run times within a size."""
_SHARE_OF_CLUSTER = 1 / 8
"""The most that one job takes."""
_ODD_SIZES = 0.25
"""The share of the jobs of 32 GPUs and more that take three quarters of a power of two."""


@dataclass(frozen=True)
class Mix:
    """The percent of GPU time, and of jobs, at or below 1, 2, 4, ... 1,024 GPUs."""

    gpu_time: tuple[float, ...]
    jobs: tuple[float, ...] | None = None
    """Without it, all sizes run equally long."""


# From the figures of AcmeTrace (InternLM, CC BY 4.0), on its clusters Seren and Kalos.
_SEREN_TIME = (1.35, 1.79, 2.37, 11.92, 13.15, 19.12, 27.59, 41.69, 56.3, 66.92, 100)
MIXES = {
    "llm": Mix(_SEREN_TIME),
    "seren": Mix(_SEREN_TIME, (54.04, 65.43, 67.95, 96.75, 97.86, 98.82, 99.32, 99.55, 99.73, 99.82, 100)),
    "kalos": Mix(
        (0.16, 0.16, 0.16, 0.62, 0.63, 1.96, 3.26, 3.75, 24.88, 50.45, 100),
        (86.28, 88.36, 88.36, 93.92, 94.26, 94.65, 95.3, 95.68, 96.9, 98.07, 100),
    ),
}


def synthesise(cluster: Round, mix: Mix, count: int, load: float, seed: int) -> list[Job]:
    """Poisson arrivals of movable jobs, with wrong estimates. A pod takes a whole node where it can."""
    rng, gpus = Random(f"trace/{seed}"), node_gpus(cluster)
    kinds = _kinds(mix, max(max(gpus), int(sum(gpus) * _SHARE_OF_CLUSTER)))
    drawn = rng.choices(list(kinds), list(kinds.values()), k=count)
    jobs: list[Job] = []
    for arrival, (size, mean) in zip(accumulate(rng.expovariate(1) for _ in drawn), drawn, strict=True):
        size = size * 3 // 4 if size >= 32 and rng.random() < _ODD_SIZES else size
        work = max(1, round(mean * rng.lognormvariate(-(_SPREAD**2) / 2, _SPREAD)))
        jobs.append(Job(f"job-{len(jobs) + 1}", arrival, work, _gang(size, max(gpus))))
    return with_estimates(at_load(jobs, sum(gpus), load), "wrong", seed)


def _kinds(mix: Mix, most: int) -> dict[tuple[int, float], float]:
    """How often each size and mean run time is drawn. Sizes above `most` are cut, and keep their GPU time."""
    times = {2**power: b - a for power, (a, b) in enumerate(pairwise((0, *mix.gpu_time))) if b > a}
    counts = {2**power: b - a for power, (a, b) in enumerate(pairwise((0, *(mix.jobs or ()))))}
    lengths = {size: time / size / counts[size] if counts else 1 for size, time in times.items()}
    scale = _MEAN_SECONDS * 100 / sum(times[size] * length for size, length in lengths.items())
    kinds: dict[tuple[int, float], float] = {}
    for size, length in lengths.items():
        kind = min(size, 1 << most.bit_length() - 1), scale * length
        kinds[kind] = kinds.get(kind, 0) + times[size] / kind[0] / length
    return kinds


@cache
def _gang(gpus: int, widest: int) -> Gang:
    each = min(gpus, widest)
    return Gang(name="job", movable=True, roles=(Role(name="worker", replicas=gpus // each, gpus=each),))
