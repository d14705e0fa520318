"""When time alone changes a round. Between those moments and the cluster's changes, nothing is solved."""

import math

from closeknit.models import Gang, Options, Plan, Round
from closeknit.state.gangs.minimum import is_pending

_REPLAN, _REPLAN_AT_MOST_EVERY = 300.0, 15.0
_SLACK = 1.0
"""Waits are counted in whole seconds."""


def next_deadline(round: Round, now: float) -> float:
    gangs = round.gangs if any(map(is_pending, round.gangs)) else ()
    waits = (wait for gang in gangs for wait in _countdowns(gang, round.options) if wait > 0)
    return now + _SLACK + min(waits, default=math.inf)


def forecast_lasts(plan: Plan) -> float:
    """Seconds. Forecasts drift as gangs age, and what was worth waiting for may cease to be."""
    starts = [one.starts_in for one in plan.reservations if one.starts_in is not None]
    return min(_REPLAN, max(_REPLAN_AT_MOST_EVERY, min(starts) / 2)) if starts else math.inf


def timeless(round: Round) -> object:
    """Of each gang's clocks, only the marks that they have passed. Of reservations, what a solve heeds."""

    def marks(gang: Gang) -> dict[str, object]:
        passed = [wait <= 0 for wait in _countdowns(gang, round.options)]
        return {"waited": passed, "ran_for": None, "since_checkpoint": None, "duration": None}

    return vars(round) | {
        "gangs": [vars(gang) | marks(gang) for gang in round.occupants()],
        "held_room": None,
        "history": None,
        "restarts": [one.replace(expires_in=None) for one in round.restarts],
        "reservations": (
            {one.gang: one.nodes for one in round.reservations if one.lasts},
            {one.gang for one in round.reservations if one.evicts_after is not None},
        ),
    }


def _countdowns(gang: Gang, options: Options) -> tuple[float, ...]:
    """Seconds until its patience ends and until it starves, or until it has run long enough to be evicted."""
    if is_pending(gang) and not gang.placement:
        return options.patience_of(gang) - gang.waited, options.starvation_after - gang.waited
    if gang.ran_for is not None and (gang.preemptible or gang.movable):
        return (options.min_runtime_of(gang) - gang.ran_for,)
    return ()
