"""Made-up jobs and throughputs, so that a policy can be tried with no files. Nothing here is measured."""

from collections.abc import Mapping
from functools import cache
from itertools import accumulate, product
from random import Random
from typing import NamedTuple

from closeknit.models.errors import InputError
from closeknit.models.throughputs import JobKind, Throughputs, reference_rate
from closeknit.models.trace import TrainingJob
from closeknit.policies.jobs import ActiveJob, GpuPool

CLUSTER = "h100=4,a100=4,v100=8"


class JobMix(NamedTuple):
    sizes: Mapping[int, float]
    """How often a job has so many GPUs."""
    heavy: float = 0
    """The share of jobs with weight 5."""
    slos: tuple[float | None, ...] = (None,)


_SIZES = {1: 0.7, 2: 0.1, 4: 0.15, 8: 0.05}
MIXES = {"single": JobMix({1: 1}), "multi": JobMix(_SIZES), "full": JobMix(_SIZES, 0.2, (1.2, 2, 10))}

_SPEEDS = {"b200": 12, "h200": 7, "h100": 6, "a100": 2.6, "l40s": 2.2, "v100": 1, "p100": 0.6, "k80": 0.2}


class _JobType(NamedTuple):
    rate: float
    """On one V100."""
    gain: float
    """The power of a GPU's speed that it gets."""
    busy: float
    """The part of a GPU that it uses. Two that together use too much cannot share one."""
    talk: float
    """The part of its speed that it loses when it is spread."""


_MODELS = {
    "synthetic-language": _JobType(2, 1, 0.95, 0.45),
    "synthetic-diffusion": _JobType(4, 0.85, 0.8, 0.25),
    "synthetic-vision": _JobType(12, 0.7, 0.65, 0.2),
    "synthetic-speech": _JobType(20, 0.5, 0.45, 0.15),
    "synthetic-recommender": _JobType(30, 0.25, 0.3, 0.35),
    "synthetic-agent": _JobType(8, 0.1, 0.2, 0.05),
}


@cache
def throughputs() -> Throughputs:
    solo, spread, paired = {}, {}, {}
    for (name, model), gpus in product(_MODELS.items(), _SIZES):
        kind = JobKind(name, gpus)
        solo[kind] = {at: round(model.rate * fast**model.gain * gpus**0.9, 3) for at, fast in _SPEEDS.items()}
        spread[kind] = _times(solo[kind], 1 - model.talk)
        paired[kind] = {
            JobKind(other, gpus): _times(solo[kind], 0.9 / max(1, model.busy + partner.busy))
            for other, partner in _MODELS.items()
            if model.busy + partner.busy <= 1.4
        }
    return Throughputs(solo, paired, spread)


def _times(rates: Mapping[str, float], factor: float) -> dict[str, float]:
    return {gpu_type: round(rate * factor, 3) for gpu_type, rate in rates.items()}


def jobs(table: Throughputs, pool: GpuPool, mix: JobMix, count: int, seed: int) -> list[TrainingJob]:
    """Gavel's recipe, with Poisson arrivals a second apart. Only kinds that can run here are drawn."""
    kinds: dict[int, list[JobKind]] = {}
    for kind in sorted(table.solo):
        if kind.gpus in mix.sizes and pool.obstacle(ActiveJob("", table.solo[kind], kind.gpus)) is None:
            kinds.setdefault(kind.gpus, []).append(kind)
    if not kinds:
        raise InputError("no job type of the throughputs can run on this cluster in a size of this mix")
    rng, made = Random(f"training/{seed}"), list[TrainingJob]()
    for arrival in list(accumulate((rng.expovariate(1) for _ in range(count - 1)), initial=0.0)):
        kind = rng.choice(kinds[rng.choices(list(kinds), [mix.sizes[gpus] for gpus in kinds])[0]])
        minutes = 10 ** (rng.uniform(1.5, 3) if rng.random() < 0.8 else rng.uniform(3, 4))
        steps = float(max(1, round(60 * minutes * reference_rate(table.solo[kind]))))
        weight = 5.0 if rng.random() < mix.heavy else 1.0
        made.append(TrainingJob(str(len(made)), kind, steps, arrival, weight, rng.choice(mix.slos)))
    return made
