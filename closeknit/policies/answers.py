"""What a policy may answer: shares of time that name real jobs and types, and that the pool can give."""

import math
import reprlib
from collections.abc import Mapping
from contextlib import suppress
from numbers import Real
from operator import index
from typing import Any

import numpy as np

from closeknit.models.errors import InputError
from closeknit.policies.model import Model, Shares

_TOLERANCE = 1e-4
_NOISE = 1e-7
"""By which an LP solver may miss zero."""
_FORM = "{((job,), type): share}"


def well_formed(model: Model, answer: object) -> Shares:
    """With plain numbers, and the older of a pair first."""
    if not isinstance(answer, Mapping):
        raise _refusal(f"must be a dictionary like {_FORM}, not {reprlib.repr(answer)}")
    shares: Shares = {}
    for key, share in answer.items():
        try:
            place = _place(model, key)
            shares[place] = shares.get(place, 0) + _share(share)
        except ValueError as fault:
            raise _refusal(f"has the entry {reprlib.repr(key)}: {reprlib.repr(share)}, but {fault}") from None
    return shares


def _place(model: Model, key: Any) -> tuple[tuple[int, ...], int]:
    try:
        jobs, column = key
        row, column = tuple(sorted(map(index, jobs))), index(column)
    except (TypeError, ValueError):
        raise ValueError(f"it must be like {_FORM}, with positions in model.jobs and model.types") from None
    if len(row) not in (1, 2) or len(set(row)) < len(row):
        raise ValueError("a row is one job, or two that share the same GPUs")
    if row[0] < 0 or row[-1] >= len(model.jobs):
        raise ValueError(f"the jobs are 0 to {len(model.jobs) - 1}")
    if not 0 <= column < len(model.types):
        raise ValueError(f"the GPU types are 0 to {len(model.types) - 1}")
    return row, column


def _share(share: object) -> float:
    with suppress(OverflowError):
        if isinstance(share, Real | np.bool) and -_NOISE <= (part := float(share)) < math.inf:
            return max(part, 0)
    raise ValueError("a share is a number from 0 to 1")


def check_feasible(model: Model, shares: Shares) -> None:
    jobs, types, usable = model.jobs, model.types, model.usable.tolist()
    time, load = [0.0] * len(jobs), [0.0] * len(types)
    for (row, column), share in shares.items():
        pair_runs = len(row) == 1 or model.pool.together(jobs[row[0]], jobs[row[1]], types[column])
        if not (usable[row[0]][column] and pair_runs):
            names = " with ".join(jobs[job].name for job in row)
            raise _refusal(f"puts {names} on {types[column]}, where that cannot run")
        load[column] += share * jobs[row[0]].gpus
        for job in row:
            time[job] += share
    if (most := max(time)) > 1 + _TOLERANCE:
        raise _refusal(f"gives job {jobs[time.index(most)].name} more than all of the time: {most:g}")
    for gpu_type, used, gpus in zip(types, load, model.capacity.tolist(), strict=True):
        if used > gpus * (1 + _TOLERANCE):
            raise _refusal(f"uses more {gpu_type} GPUs than there are: {used:g} of {gpus:g}")


def _refusal(fault: str) -> InputError:
    return InputError(f"its allocation {fault}", ("policy",))
