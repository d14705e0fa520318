"""Policies that start jobs in some order, and stop at the first that finds no room."""

from collections.abc import Iterable

import numpy as np

from closeknit.numerics.arrays import Floats
from closeknit.policies.builtin.integral_allocation import IntegralAllocation
from closeknit.policies.model import Model, Shares, View


def fifo(model: Model) -> Shares:
    """Oldest first, each on a random type, where it stays."""
    allocation = IntegralAllocation.kept(model)
    for job in allocation.unassigned(range(len(model.jobs))):
        if not (choices := allocation.choices(job)):
            break
        allocation.assign(job, choices[model.random.randrange(len(choices))])
    return allocation.keep()


def fifo_afresh(model: Model) -> Shares:
    """Oldest first, each on its fastest type. One that cannot use what is free is passed over."""
    allocation, rest = IntegralAllocation(model), list(range(len(model.jobs)))
    for job in range(len(model.jobs)):
        if not any(allocation.free):
            break
        # As in Gavel, the job that stops the queue while some GPU is free is not packed either.
        rest.remove(job)
        if not allocation.assign_fastest(job) and max(allocation.free) < model.gpus[job]:
            break
    if model.view is View.PACKED:
        allocation.pack(rest)
    return allocation.shares()


def lifo(model: Model) -> Shares:
    """Newest first, each on its fastest type, where it stays."""
    return _in_order(IntegralAllocation.kept(model), reversed(range(len(model.jobs)))).keep()


def sjf(model: Model) -> Shares:
    """Shortest first, each on its fastest type, where it stays."""
    order = _shortest(model, [job.steps for job in model.jobs])
    return _in_order(IntegralAllocation.kept(model), order).keep()


def sjf_packed(model: Model) -> Shares:
    """Shortest first, afresh at each solve. Those left over join those that run."""
    order = _shortest(model, [job.steps for job in model.jobs])
    allocation = _in_order(IntegralAllocation(model), order)
    allocation.pack(allocation.unassigned(order))
    return allocation.shares()


def srtf(model: Model) -> Shares:
    """Nearest to its end first, afresh at each solve."""
    return _in_order(IntegralAllocation(model), _shortest(model, model.steps_left)).shares()


def _shortest(model: Model, steps: Floats | list[float]) -> list[int]:
    order: list[int] = np.argsort(np.divide(steps, model.best_rates), kind="stable").tolist()
    return order


def _in_order(allocation: IntegralAllocation, order: Iterable[int]) -> IntegralAllocation:
    for job in allocation.unassigned(order):
        if not allocation.assign_fastest(job):
            break
    return allocation
