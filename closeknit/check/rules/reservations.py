"""Reserved nodes take only gangs that come first, that the holder could preempt, or that end in time."""

from collections.abc import Iterator

from closeknit.check.context import Faults, Placed, PlanContext
from closeknit.models import Reservation


def reservations(context: PlanContext) -> Faults:
    standing = context.standing
    for reservation in _stated(context):
        holder = reservation.gang
        if _unknown(context, reservation) or holder in context.placed:
            continue
        if standing.known[holder].hold or standing.gangs[holder].state == "running":
            continue
        nodes, residents = set(reservation.nodes), context.running.residents
        admitted = _passes_the_patient if reservation.patient else _admitted
        durations = (gang.duration for node in nodes for gang, _ in residents.get(node, ()))
        frees_in = max((duration for duration in durations if duration is not None), default=None)
        if reservation.patient:
            frees_in = standing.patience_left(standing.known[holder])
        for placed in context.gangs:
            node = next((site.node.name for site in placed.new.sites if site.node.name in nodes), None)
            if node and not admitted(context, placed, holder, frees_in):
                yield placed.gang.name, f"it gets a pod on {node}, which is reserved for {holder}"


def lapsed(context: PlanContext) -> Iterator[str]:
    """Warn of each reservation that names a gang or a node that is gone."""
    for reservation in _stated(context):
        if reservation.nodes and (what := _unknown(context, reservation)):
            yield f"the reservation for {reservation.gang} lapses, because the round has no {what}"


def _stated(context: PlanContext) -> list[Reservation]:
    replaced = {reservation.gang for reservation in context.plan.reservations}
    carried = [one for one in context.round.reservations if one.gang not in replaced and not one.patient]
    return [*carried, *context.plan.reservations]


def _unknown(context: PlanContext, reservation: Reservation) -> str | None:
    if reservation.gang not in context.standing.gangs:
        return "such gang"
    return next((f"node {node}" for node in reservation.nodes if node not in context.cluster.sites), None)


def _admitted(context: PlanContext, placed: Placed, holder: str, frees_in: float | None) -> bool:
    gang, holding = placed.gang, context.standing.gangs[holder]
    served = (entry.for_ for entry in context.plan.evictions if entry.gang == gang.name)
    own = context.standing.gangs.get(next(served, gang.name), placed.standing)
    first = own.turn < holding.turn or (own.turn == holding.turn and own.starving)
    return first or context.standing.could_preempt(holder, gang.name) or _ends_within(placed, frees_in)


def _passes_the_patient(context: PlanContext, placed: Placed, holder: str, starts_in: float | None) -> bool:
    return _ends_within(placed, starts_in) or placed.stage <= context.standing.gangs[holder].stage


def _ends_within(placed: Placed, seconds: float | None) -> bool:
    return placed.gang.duration is not None and seconds is not None and placed.gang.duration <= seconds
