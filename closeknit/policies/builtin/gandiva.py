"""Gandiva: when the pool is short of GPUs, pair jobs at random, and keep the pairs that turn out well."""

import numpy as np

from closeknit.policies.builtin.fairness import isolated
from closeknit.policies.model import Model, Shares


def gandiva(model: Model) -> Shares:
    positions = {job.name: position for position, job in enumerate(model.jobs)}
    remembered = [[positions.get(name, -1) for name in pair] for pair in model.memory.get("pairs", [])]
    pairs = [(one, other) for one, other in remembered if min(one, other) >= 0 and _good(model, one, other)]
    if model.gpus.sum() <= model.capacity.sum():
        _remember(model, pairs)
        return isolated(model)
    singles = sorted(set(range(len(model.jobs))).difference(*pairs))
    for _ in range(len(singles)):
        if len(singles) < 2:
            break
        one, other = sorted(model.random.sample(singles, 2))
        if model.gpus[one] == model.gpus[other]:
            pairs.append((one, other))
            singles.remove(one)
            singles.remove(other)
    _remember(model, pairs)
    rows: list[tuple[int, ...]] = [*pairs, *((job,) for job in singles)]
    time = model.equal_split(model.gpus[[row[0] for row in rows]])
    shares = {(rows[at], column): share for (at, column), share in np.ndenumerate(time)}
    return {key: share for key, share in shares.items() if _runs(model, *key)}


def _remember(model: Model, pairs: list[tuple[int, int]]) -> None:
    model.memory["pairs"] = [[model.jobs[job].name for job in pair] for pair in pairs]


def _good(model: Model, one: int, other: int) -> bool:
    gains = [model.pool.gain(model.jobs[one], model.jobs[other], gpu_type) for gpu_type in model.types]
    return all(gains) and sum(gains) >= 1


def _runs(model: Model, row: tuple[int, ...], column: int) -> bool:
    if len(row) == 1:
        return bool(model.usable[row[0], column])
    return model.pool.together(model.jobs[row[0]], model.jobs[row[1]], model.types[column]) is not None
