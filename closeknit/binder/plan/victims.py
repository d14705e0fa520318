"""A gang that a plan has stopped evicts nobody for a while, however long its pods take to come back."""

import math
from collections.abc import Mapping

from closeknit.adapters.kubernetes import Translation
from closeknit.binder.context import PassContext
from closeknit.binder.journal.records import Victim
from closeknit.binder.observed.view import lone_owner, pods_of
from closeknit.models import Plan, Reservation, Round


def victims_after(plan: Plan, context: PassContext, cluster: Translation, now: float) -> dict[str, Victim]:
    """The earlier ones that still wait, and those of this plan whose eviction has been recorded."""
    placed, earlier = {one.gang for one in plan.placements}, context.journal.memory.victims
    victims = {name: one for name, one in earlier.items() if now < one.until and name not in placed}
    until = {uid: intent.until for intent in context.journal.intents.values() for uid in intent.victims}
    for one in plan.reservations:
        ends = [until[pod.uid] for pod in pods_of(cluster, one.gang) if pod.uid in until]
        if ends and (seconds := one.evicts_after) is not None:
            owner = lone_owner(context.cache, cluster, one.gang)
            victims[one.gang] = Victim(evicts_after=seconds, until=max(ends) + seconds, owner=owner)
    return victims


def with_backoffs(round: Round, context: PassContext, cluster: Translation, now: float) -> Round:
    victims = {name: one for name, one in context.journal.memory.victims.items() if now < one.until}
    if not victims:
        return round
    by_owner = {one.owner: one for one in victims.values() if one.owner}
    reservations = {one.gang: one for one in round.reservations}
    for gang in round.gangs:
        if gang.placement:
            continue
        victim = victims.get(gang.name) or by_owner.get(lone_owner(context.cache, cluster, gang.name) or "")
        if victim and (gang.waited < victim.evicts_after or not gang.waited):
            own = reservations.get(gang.name) or Reservation(gang=gang.name, nodes=())
            reservations[gang.name] = own.replace(evicts_after=victim.evicts_after)
    return round.replace(reservations=tuple(reservations.values()))


def next_lapse(round: Round, victims: Mapping[str, Victim], now: float) -> float:
    """Of a backoff in a round from `with_backoffs`. Waits are counted in whole seconds."""
    backoffs = {one.gang: one.evicts_after for one in round.reservations if one.evicts_after is not None}
    if not backoffs:
        return math.inf
    ends = (now + backoffs[gang.name] - gang.waited + 1 for gang in round.gangs if gang.name in backoffs)
    return min(at for at in (*ends, *(one.until for one in victims.values())) if at > now)
