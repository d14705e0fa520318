"""From one round to the next: carry out a plan, and let time pass."""

from datetime import timedelta
from typing import Any

from closeknit.models import EvictionAllowance, Gang, Maintenance, Plan, Reservation, Round
from closeknit.models.limits import MAX_SECONDS
from closeknit.models.restrictions import HOUR
from closeknit.state.gangs.as_held import as_held
from closeknit.state.gangs.minimum import has_minimum
from closeknit.state.gangs.standing import backs_off
from closeknit.state.outcome import Outcome


def apply(round: Round, plan: Plan) -> Round:
    """The round once a valid plan is carried out, in no time. A gang that is stopped whole waits again."""
    outcome = Outcome(round, plan)
    touched = outcome.placed.keys() | outcome.evicted.keys()
    gangs = tuple(_carried_out(gang, outcome) if gang.name in touched else gang for gang in round.gangs)
    if (allowance := round.eviction_allowance) and (spent := outcome.pods_evicted_for().total()):
        allowance = allowance.replace(left=max(0, allowance.pods - spent))
    if round.restarts:
        round = round.replace(restarts=tuple(one for one in round.restarts if one.gang not in outcome.placed))
    return round.replace(gangs=gangs, reservations=_reservations(outcome), eviction_allowance=allowance)


def _carried_out(gang: Gang, outcome: Outcome) -> Gang:
    pods, eviction = outcome.after(gang.name), outcome.evicted.get(gang.name)
    overdue = None if gang.overdue else gang.overdue
    fields: dict[str, Any] = {"placement": pods, "waited": 0, "overdue": overdue}
    if not pods or not outcome.held(gang.name) or (eviction and eviction.action == "move"):
        fields |= {"ran_for": 0 if pods else None, "since_checkpoint": None}
        if gang.placement and gang.duration is not None:  # what it had not saved is to be done again
            unsaved = gang.ran_for if gang.since_checkpoint is None else gang.since_checkpoint
            fields["duration"] = _later(gang.duration, unsaved or 0)
    return gang.replace(**fields)


def _reservations(outcome: Outcome) -> tuple[Reservation, ...]:
    """The plan's, and those of the round's that still hold. Another tool's plan may not repeat them."""
    planned = outcome.plan.reservations
    done = {one.gang for one in planned} | outcome.placed.keys() | outcome.evicted.keys()

    def holds(held: Reservation) -> bool:
        gang = outcome.gangs.get(held.gang)
        if gang is None or gang.name in done or not outcome.lacking(gang.name, outcome.held(gang.name)):
            return False
        return bool(held.nodes) or backs_off(gang, held)

    return (*planned, *filter(holds, outcome.round.reservations))


def advance(round: Round, seconds: float) -> Round:
    """The round so much later, if nothing else happens. A gang stays when its `duration` is over."""
    up, allowance = round.nodes_up(), round.eviction_allowance
    holds = ((one, one.seconds_left(round.options.restart_hold) - seconds) for one in round.restarts)
    windows = (_window_after(window, seconds) for window in round.maintenance)
    return round.replace(
        now=round.now and round.now + timedelta(seconds=seconds),
        gangs=tuple(_gang_after(gang, seconds, has_minimum(gang, up)) for gang in round.gangs),
        held_room=tuple(gang.replace(waited=_later(gang.waited, seconds)) for gang in round.held_room),
        maintenance=tuple(filter(None, windows)),
        restarts=tuple(one.replace(expires_in=left) for one, left in holds if left > 0),
        reservations=tuple(_reservation_after(one, seconds) for one in round.reservations),
        eviction_allowance=allowance and _allowance_after(allowance, seconds),
    )


def _later(clock: float, seconds: float) -> float:
    return min(clock + seconds, MAX_SECONDS)


def _gang_after(gang: Gang, seconds: float, is_running: bool) -> Gang:
    """The pods of a broken gang age, but get no work done.

    An unknown age is counted from 0 if the gang may be evicted, or `minRuntime` would protect it for ever.
    """
    fields: dict[str, Any] = {}
    if until := gang.hold_until:
        fields["hold_until"] = until.replace(seconds=max(0, until.seconds - seconds))
        if until.seconds <= seconds and not until.after:
            fields |= {"hold": None, "hold_until": None}
    if gang.placement and (gang.ran_for is not None or gang.preemptible or gang.movable):
        fields["ran_for"] = _later(gang.ran_for or 0, seconds)
    if is_running and gang.since_checkpoint is not None:
        fields["since_checkpoint"] = _later(gang.since_checkpoint, seconds)
    if not is_running:
        fields["waited"] = _later(gang.waited, seconds)
    elif gang.duration is not None:
        fields["duration"] = max(0, gang.duration - seconds)
    return gang.replace(**fields) if fields else gang


def _reservation_after(held: Reservation, seconds: float) -> Reservation:
    return held.replace(starts_in=max(0, held.starts_in - seconds)) if held.starts_in else held


def _window_after(window: Maintenance, seconds: float) -> Maintenance | None:
    under_way = max(0, seconds - window.starts_in)
    left = None if window.duration is None else window.duration - under_way
    if under_way and left is not None and left <= 0:
        return None
    return window.replace(starts_in=max(0, window.starts_in - seconds), duration=left)


def _allowance_after(allowance: EvictionAllowance, seconds: float) -> EvictionAllowance:
    if seconds < allowance.renews_in:
        return allowance.replace(renews_in=allowance.renews_in - seconds)
    into_the_hour = (seconds - allowance.renews_in) % HOUR
    return EvictionAllowance(per_hour=allowance.per_hour, renews_in=HOUR - into_the_hour)


def settled(round: Round, plan: Plan, **fields: Any) -> Round:
    """The round that a part of a plan leaves for the rest. Its gangs ask for no more, and get `fields`."""
    outcome, gangs = Outcome(round, plan), []
    for gang in round.gangs:
        if gang.name not in outcome.placed and gang.name not in outcome.evicted:
            gangs.append(gang)
        elif pods := outcome.after(gang.name):
            gangs.append(as_held(gang, pods).replace(**fields))
    return round.replace(gangs=tuple(gangs))
