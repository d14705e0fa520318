"""Reserved nodes take only gangs that come first, that end in time, or that the holder could preempt."""

from collections.abc import Collection, Iterable, Iterator

import numpy as np

from closeknit.numerics.arrays import Flags
from closeknit.solver.problem.data import GangData, ProblemData, ReservationData
from closeknit.solver.rules.preemption import outranks
from closeknit.solver.rules.rule import Rule
from closeknit.solver.state.bookkeeping import Bookkeeping


def reservation_of(problem: ProblemData, gang: int, nodes: Flags) -> ReservationData:
    return ReservationData(gang, nodes, float(problem.known_until[nodes].max(initial=-1)))


def ends_in_time(reservation: ReservationData, gang: GangData) -> bool:
    seconds = gang.duration if reservation.kind == "firm" else gang.remaining
    return seconds is not None and seconds <= reservation.horizon


def keeps_out(problem: ProblemData, reservation: ReservationData, gang: int, served: int) -> bool:
    """`served` is the gang itself, or the one that it moves for."""
    holder, data, own = problem.gangs[reservation.gang], problem.gangs[gang], problem.gangs[served]
    if ends_in_time(reservation, data):
        return False
    if reservation.kind == "fallback":
        return own.stage > holder.stage
    return not (
        served == reservation.gang
        or own.turn < holder.turn
        or (own.turn == holder.turn and own.starving)
        or (data.says_preemptible and reservation.max_excess is None and outranks(problem, holder, data))
    )


def in_force(state: Bookkeeping) -> list[ReservationData]:
    decisions = state.decisions
    return [one for one in state.reservations if one.gang not in decisions or not decisions[one.gang].pods]


def trespassers(state: Bookkeeping, reservation: ReservationData, gangs: Iterable[int]) -> Iterator[int]:
    for gang in gangs:
        change = state.decisions.get(gang)
        inside = change and any(reservation.nodes[node] for _, node, _ in change.pods)
        if change and inside and keeps_out(state.problem, reservation, gang, state.cause_of(gang, change)):
            yield gang


def _audit(state: Bookkeeping, gangs: Collection[int]) -> str | None:
    for reservation in in_force(state) if state.reservations else ():
        if next(trespassers(state, reservation, gangs), None) is not None:
            return f"its place is reserved for {state.problem.gangs[reservation.gang].name}"
    return None


def _closes(state: Bookkeeping, gang: int, moved_for: int) -> Flags | None:
    if not state.reservations:
        return None
    served = moved_for if moved_for >= 0 else gang
    closed = [one.nodes for one in in_force(state) if keeps_out(state.problem, one, gang, served)]
    return np.logical_or.reduce(closed) if closed else None


def _in_round(problem: ProblemData) -> bool:
    may_reserve = problem.looks_ahead or any(gang.starving or gang.patience for gang in problem.gangs)
    return may_reserve or bool(problem.reservations)


RULES = [Rule("reservations", audit=_audit, closes=_closes, in_round=_in_round)]
