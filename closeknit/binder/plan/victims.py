"""A gang that a plan has stopped evicts nobody for a while, however long its pods take to come back."""

import math
from collections.abc import Iterable, Mapping

from closeknit.adapters.kubernetes import Translation
from closeknit.binder.journal.records import Intent, Victim
from closeknit.binder.observed.view import pods_of
from closeknit.kube.cache import Cache
from closeknit.kube.objects import controller_of
from closeknit.models import Plan, Reservation, Round


def victims_of(plan: Plan, begun: Iterable[Intent], found: Translation, cache: Cache) -> dict[str, Victim]:
    """Those whose eviction has been recorded."""
    until = {uid: intent.until for intent in begun for uid in intent.victims}
    victims = {}
    for one in plan.reservations:
        ends = [until[pod.uid] for pod in pods_of(found, one.gang) if pod.uid in until]
        if ends and (seconds := one.evicts_after) is not None:
            owner = _owner(found, cache, one.gang)
            victims[one.gang] = Victim(evicts_after=seconds, until=max(ends) + seconds, owner=owner)
    return victims


def with_backoffs(
    round: Round, found: Translation, cache: Cache, victims: Mapping[str, Victim], now: float
) -> Round:
    if not (victims := {name: one for name, one in victims.items() if now < one.until}):
        return round
    by_owner = {one.owner: one for one in victims.values() if one.owner}
    reservations = {one.gang: one for one in round.reservations}
    for gang in round.gangs:
        if gang.placement:
            continue
        victim = victims.get(gang.name) or by_owner.get(_owner(found, cache, gang.name) or "")
        if victim and (gang.waited < victim.evicts_after or not gang.waited):
            own = reservations.get(gang.name) or Reservation(gang=gang.name, nodes=())
            reservations[gang.name] = own.model_copy(update={"evicts_after": victim.evicts_after})
    return round.model_copy(update={"reservations": tuple(reservations.values())})


def next_lapse(round: Round, victims: Mapping[str, Victim], now: float) -> float:
    """Of a backoff in a round from `with_backoffs`. Waits are counted in whole seconds."""
    backoffs = {one.gang: one.evicts_after for one in round.reservations if one.evicts_after is not None}
    if not backoffs:
        return math.inf
    ends = (now + backoffs[gang.name] - gang.waited + 1 for gang in round.gangs if gang.name in backoffs)
    return min(at for at in (*ends, *(one.until for one in victims.values())) if at > now)


def _owner(found: Translation, cache: Cache, gang: str) -> str | None:
    pods = pods_of(found, gang)
    pod = cache.get(pods[0].uid) if len(pods) == 1 else None
    return controller_of(pod) if pod else None
