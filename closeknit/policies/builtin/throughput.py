"""Policies that get the most work out of the pool, whoever's it is."""

import numpy as np

from closeknit.models.errors import quoted
from closeknit.numerics.arrays import Floats
from closeknit.policies.lp.program import Program
from closeknit.policies.model import Model, Shares


def min_total_duration(model: Model) -> Shares:
    """The last job ends as early as it can."""
    program = Program(model, model.steps_left)
    model.objective = 1 / program.raise_level(model.steps_left).height
    return program.shares()


def max_sum_throughput(model: Model) -> Shares:
    """The most steps a second in all, so models with cheap steps win."""
    return _most(model, np.ones(len(model.types)))


def max_throughput_by_cost(model: Model) -> Shares:
    """The same, with a step on each GPU type divided by that type's price."""
    return _most(model, _worth(model))


def max_throughput_by_cost_with_deadlines(model: Model) -> Shares:
    """The same, while every job keeps pace with its deadline."""
    times = np.array([0 if job.deadline is None else job.deadline - model.now for job in model.jobs])
    needs = np.divide(model.steps_left, times, out=np.zeros(len(times)), where=times > 0)
    kept = _attainable(model, needs)
    model.notes += [
        f"the deadline of job {quoted(job.name)} cannot be met, and is left out"
        for job, need in zip(model.jobs, kept, strict=True)
        if job.deadline is not None and not need
    ]
    return _most(model, _worth(model), kept)


def _worth(model: Model) -> Floats:
    return np.array([1 / model.pool.prices.get(gpu_type, 1) for gpu_type in model.types], float)


def _most(model: Model, worth: Floats, floor: Floats | None = None) -> Shares:
    program = Program(model) if floor is None else Program(model, floor)
    model.objective = program.maximise(worth, floor)
    return program.shares()


def _attainable(model: Model, needs: Floats) -> Floats:
    """Where the needs do not all fit, drop just enough of those that take most of what is scarce."""
    needs = np.where(needs > model.best_rates * (1 + 1e-9), 0, needs)
    while needs.any():
        level = Program(model, needs).raise_level(needs, central=False)
        if level.height >= 1 - 1e-9:
            break
        # Priced, the needs add up to 1, and the pool to the height.
        burdens = level.prices * needs
        order = np.lexsort((-np.arange(len(needs)), -burdens))
        enough = np.searchsorted(np.cumsum(burdens[order]), 1 - level.height - 1e-9) + 1
        needs[order[:enough]] = 0
    return needs
