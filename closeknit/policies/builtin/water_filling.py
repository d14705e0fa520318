"""Max-min fairness that goes on: once the worst-off jobs can rise no more, the others rise without them."""

import numpy as np

from closeknit.numerics.arrays import Flags, Floats
from closeknit.policies.jobs import Entity
from closeknit.policies.lp.program import Program
from closeknit.policies.model import Model, Shares

_SLACK = 1 - 1e-8
"""A level is held just short of where it was found, or rounding could put it out of reach."""


def water_filling(model: Model) -> Shares:
    """Entities, if there are any, rise by their weights, and each divides its rise in its own way."""
    teams = _teams(model)
    program = Program(model, model.weights, model.mean_rates, _places(model, teams))
    levels, rising = np.zeros(len(model.jobs)), np.ones(len(model.jobs), bool)
    while rising.any():
        slope = _weights(model, teams, rising) * model.mean_rates / model.gpus
        floor = levels * _SLACK
        level = program.raise_level(slope, floor, central=False)
        levels = np.where(slope > 0, floor + level.height * slope, levels)
        rising &= ~level.binding
    program.raise_level(levels)
    return program.shares()


Teams = list[tuple[Entity, list[int]]]


def _teams(model: Model) -> Teams:
    members: dict[str, list[int]] = {}
    for position, job in enumerate(model.jobs):
        if job.entity is not None:
            members.setdefault(job.entity, []).append(position)
    return [(model.pool.entities.get(name, Entity()), jobs) for name, jobs in members.items()]


def _places(model: Model, teams: Teams) -> Floats:
    """Equal for jobs that the hierarchy treats alike."""
    places = np.full(len(model.jobs), -1.0)
    for entity, jobs in teams:
        places[jobs] = jobs if entity.policy == "fifo" else jobs[0]
    return places


def _weights(model: Model, teams: Teams, rising: Flags) -> Floats:
    """A job of no entity keeps its own weight."""
    weights = model.weights * rising
    for entity, jobs in teams:
        if rising[jobs].any():
            parts = weights[jobs]
            if entity.policy == "fifo":
                parts = np.arange(len(jobs)) == rising[jobs].argmax()
            weights[jobs] = entity.weight * parts / parts.sum()
    return weights
