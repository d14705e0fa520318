"""Reserved nodes take only gangs that come first, that the holder could preempt, or that end in time."""

from collections.abc import Iterator

from closeknit.check.trial import Faults, Placed, Trial
from closeknit.models import Reservation


def check(trial: Trial) -> Faults:
    standing = trial.standing
    for reservation in _stated(trial):
        holder = reservation.gang
        if (
            _unknown(trial, reservation)
            or holder in trial.placed
            or standing.known[holder].hold
            or standing.gangs[holder].state == "running"
        ):
            continue
        nodes, residents = set(reservation.nodes), trial.running.residents
        admitted = _passes_the_patient if reservation.patient else _admitted
        durations = (gang.duration for node in nodes for gang, _ in residents.get(node, ()))
        frees_in = max((duration for duration in durations if duration is not None), default=None)
        if reservation.patient:
            frees_in = standing.patience_left(standing.known[holder])
        for placed in trial.gangs:
            node = next((site.node.name for site in placed.new.sites if site.node.name in nodes), None)
            if node and not admitted(trial, placed, holder, frees_in):
                yield placed.gang.name, f"it gets a pod on {node}, which is reserved for {holder}"


def lapsed(trial: Trial) -> Iterator[str]:
    """Warn of each reservation that names a gang or a node that is gone."""
    for reservation in _stated(trial):
        if reservation.nodes and (what := _unknown(trial, reservation)):
            yield f"the reservation for {reservation.gang} lapses, because the round has no {what}"


def _stated(trial: Trial) -> list[Reservation]:
    replaced = {reservation.gang for reservation in trial.plan.reservations}
    carried = [one for one in trial.round.reservations if one.gang not in replaced and not one.patient]
    return [*carried, *trial.plan.reservations]


def _unknown(trial: Trial, reservation: Reservation) -> str | None:
    if reservation.gang not in trial.standing.gangs:
        return "such gang"
    return next((f"node {node}" for node in reservation.nodes if node not in trial.cluster.sites), None)


def _admitted(trial: Trial, placed: Placed, holder: str, frees_in: float | None) -> bool:
    gang, holding = placed.gang, trial.standing.gangs[holder]
    served = (entry.for_ for entry in trial.plan.evictions if entry.gang == gang.name)
    own = trial.standing.gangs.get(next(served, gang.name), placed.standing)
    first = own.turn < holding.turn or (own.turn == holding.turn and own.starving)
    return (
        first
        or trial.standing.could_preempt(holder, gang.name)
        or (gang.duration is not None and frees_in is not None and gang.duration <= frees_in)
    )


def _passes_the_patient(trial: Trial, placed: Placed, holder: str, starts_in: float | None) -> bool:
    duration = placed.gang.duration
    in_time = duration is not None and starts_in is not None and duration <= starts_in
    return in_time or placed.stage <= trial.standing.gangs[holder].stage
