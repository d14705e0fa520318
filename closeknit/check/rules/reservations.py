"""Reserved nodes take only gangs that come first, that the holder could preempt, or that end in time.

A reservation, in the round or in the plan, holds while its gang waits or is broken and the plan does not
place it. Its nodes then take new pods only of gangs whose turn comes before its own (or with it, if they are
starving), that it could preempt (by `preemptible`, priority and quota standing, unless it states
`excessHops` or evictions are off), or that end in time. A moved gang has the turn of the gang that it is
for. A plan's reservation for a gang replaces the round's. One that names an unknown gang or node lapses
whole.

On a firm reservation, a gang ends in time if its `duration` is no longer than the longest known `duration`
among the gangs that hold pods on those nodes before the plan. On a `tentative` one, it must be expected to
end by `startsIn`. The solver carries a firm one over, and replaces a tentative one that it does not renew by
one with no nodes.

The solver makes one more firm reservation, for the first starving gang that it does not start, that would
fit the empty cluster, and whose need fits its queue's limits and fair share. It takes the nodes that free
soonest, and where durations are unknown those with the fewest busy GPUs, in the domains with most room. If
the search's best plan leaves another gang starving than greedy's did, the reservation is made afterwards,
and takes back the pods that it keeps out. A search that had proven its plan in under half the limit then
runs once more.

A gang that could start now, and is patient or waits for a tighter place, has such a place as its `fallback`,
if a later stage is waiting. That keeps out only gangs of later stages, unless they are expected to end
within its patience, or else by `startsIn`. So holding out never costs a gang its room to a lower priority.
The round's fallbacks are ignored.

A plan is optimal given its reservations. In that proof, a gang whose reservation states `excessHops` gets no
more of them and preempts nobody, and one that is placed `inTurn` starts, with no more excess hops than it
has.
"""

from collections.abc import Callable, Iterator

from closeknit.check.context import Faults, Placed, PlanContext
from closeknit.models import Reservation

_Admits = Callable[[Placed], bool]


def reservations(context: PlanContext) -> Faults:
    standing = context.standing
    for reservation in _stated(context):
        holder = reservation.gang
        if _unknown(context, reservation) or holder in context.placed:
            continue
        if standing.known[holder].hold or standing.gangs[holder].state == "running":
            continue
        for names, rule in (reservation.nodes, _backfills), (reservation.fallback, _passes_the_patient):
            nodes, admits = set(names), rule(context, reservation)
            for placed in context.gangs if nodes else ():
                node = next((site.node.name for site in placed.new.sites if site.node.name in nodes), None)
                if node and not admits(placed):
                    yield placed.gang.name, f"it gets a pod on {node}, which is reserved for {holder}"


def lapsed(context: PlanContext) -> Iterator[str]:
    """Warn of each reservation that names a gang or a node that is gone."""
    for reservation in _stated(context):
        if reservation.lasts and (what := _unknown(context, reservation)):
            yield f"the reservation for {reservation.gang} lapses, because the round has no {what}"


def _stated(context: PlanContext) -> list[Reservation]:
    replaced = {reservation.gang for reservation in context.plan.reservations}
    carried = [one.replace(fallback=()) for one in context.round.reservations if one.gang not in replaced]
    return [*carried, *context.plan.reservations]


def _unknown(context: PlanContext, reservation: Reservation) -> str | None:
    if reservation.gang not in context.standing.gangs:
        return "such gang"
    return next((f"node {node}" for node in reservation.nodes if node not in context.cluster.sites), None)


def _backfills(context: PlanContext, held: Reservation) -> _Admits:
    standing, holding = context.standing, context.standing.gangs[held.gang]
    residents = (gang for node in held.nodes for gang, _ in context.running.residents.get(node, ()))
    frees_in = max((gang.duration for gang in residents if gang.duration is not None), default=None)
    preempts = held.excess_hops is None and context.round.allows_evictions()

    def admits(placed: Placed) -> bool:
        gang, eviction = placed.gang, context.evicted.get(placed.gang.name)
        own = standing.gangs.get(eviction.entry.for_, placed.standing) if eviction else placed.standing
        if own.turn < holding.turn or (own.turn == holding.turn and own.starving):
            return True
        if preempts and standing.could_preempt(held.gang, gang.name):
            return True
        if held.tentative:
            return _within(standing.remaining(gang), held.starts_in)
        return _within(gang.duration, frees_in)

    return admits


def _passes_the_patient(context: PlanContext, held: Reservation) -> _Admits:
    standing, holding = context.standing, context.standing.gangs[held.gang]
    waits = standing.patience_left(standing.known[held.gang]) if holding.patient else held.starts_in
    return lambda placed: placed.stage <= holding.stage or _within(standing.remaining(placed.gang), waits)


def _within(seconds: float | None, most: float | None) -> bool:
    return seconds is not None and most is not None and seconds <= most
