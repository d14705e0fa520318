"""Policies that seat jobs in some order, and stop at the first that finds no room."""

from collections.abc import Iterable

import numpy as np

from closeknit.policies.model import Model, Shares, View
from closeknit.policies.seating import Seating
from closeknit.solver.problem.tree import Floats


def fifo(model: Model) -> Shares:
    """Oldest first, each on a random type, where it stays."""
    seating = Seating.kept(model)
    for job in seating.unseated(range(len(model.jobs))):
        if not (choices := seating.choices(job)):
            break
        seating.seat(job, choices[model.random.randrange(len(choices))])
    return seating.keep()


def fifo_afresh(model: Model) -> Shares:
    """Oldest first, each on its fastest type. One that cannot use what is free is passed over."""
    seating, rest = Seating(model), list(range(len(model.jobs)))
    for job in range(len(model.jobs)):
        if not any(seating.free):
            break
        # As in Gavel, the job that stops the queue while some GPU is free is not packed either.
        rest.remove(job)
        if not seating.seat_on_fastest(job) and max(seating.free) < model.gpus[job]:
            break
    if model.view is View.PACKED:
        seating.pack(rest)
    return seating.shares()


def lifo(model: Model) -> Shares:
    """Newest first, each on its fastest type, where it stays."""
    return _in_order(Seating.kept(model), reversed(range(len(model.jobs)))).keep()


def sjf(model: Model) -> Shares:
    """Shortest first, each on its fastest type, where it stays."""
    return _in_order(Seating.kept(model), _shortest(model, _steps(model))).keep()


def sjf_packed(model: Model) -> Shares:
    """Shortest first, afresh at each solve. Those left over join the seated."""
    order = _shortest(model, _steps(model))
    seating = _in_order(Seating(model), order)
    seating.pack(seating.unseated(order))
    return seating.shares()


def srtf(model: Model) -> Shares:
    """Nearest to its end first, afresh at each solve."""
    return _in_order(Seating(model), _shortest(model, model.steps_left)).shares()


def _steps(model: Model) -> Floats:
    return np.array([job.steps for job in model.jobs], float)


def _shortest(model: Model, steps: Floats) -> list[int]:
    order: list[int] = np.argsort(steps / model.best_rates, kind="stable").tolist()
    return order


def _in_order(seating: Seating, order: Iterable[int]) -> Seating:
    for job in seating.unseated(order):
        if not seating.seat_on_fastest(job):
            break
    return seating
