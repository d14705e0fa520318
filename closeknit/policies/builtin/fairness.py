"""Policies that share the pool fairly, each by its own measure."""

import numpy as np

from closeknit.numerics.arrays import Floats
from closeknit.policies.lp.program import Program
from closeknit.policies.model import Model, Shares, View

_CLOSE = 1e-7
_MOST_STEPS = 100


def isolated(model: Model) -> Shares:
    """Every job owns an equal part of every GPU type."""
    time = model.equal_split(model.gpus)
    return {((job,), column): float(time[job, column]) for job, column in np.argwhere(model.usable).tolist()}


def max_min_fairness(model: Model) -> Shares:
    """The most for the job that gets least, by its weight, its size and its speed on a mean GPU."""
    slope = model.weights * model.mean_rates / model.gpus
    program = Program(model, slope)
    model.objective = program.raise_level(slope).height
    return program.shares()


def finish_time_fairness(model: Model) -> Shares:
    """The least rho: the worst ratio of a job's time to finish here, to that on an equal part of the pool.

    At a given rho, each job needs a known rate. That need is convex in rho, so Newton's steps from a rho that
    is too low rise to the optimum and never pass it.
    """
    work = model.steps_left * (model.weights if model.view is View.PACKED else 1)
    ages = np.array([max(0, model.now - job.arrival) for job in model.jobs])
    alone = _isolated_time_so_far(model) + model.steps_left / model.isolated_rates
    program = Program(model, work, ages, alone)
    # Twice its best rate is more than any job gets, in a pair or not.
    rho = float(((ages + work / (2 * model.best_rates)) / alone).max())

    def step(central: bool) -> float:
        time = rho * alone - ages
        return -program.raise_level(work * alone / time**2, work / time, central).height

    for _ in range(_MOST_STEPS):
        rise = step(central=False)
        rho += rise
        if rise < _CLOSE * rho:
            break
    model.objective = rho + step(central=True)
    return program.shares()


def _isolated_time_so_far(model: Model) -> Floats:
    """How long each job's finished steps would have taken on an equal part of the pool, as it was then."""
    now = zip(model.jobs, model.steps_left.tolist(), model.isolated_rates.tolist(), strict=True)
    before, after = model.memory.get("isolated", {}), {}
    for job, left, rate in now:
        time, left_then, rate_then = before.get(job.name, (0, left, rate))
        after[job.name] = [time + max(0, left_then - left) / rate_then, left, rate]
    model.memory["isolated"] = after
    return np.array([time for time, _, _ in after.values()])
