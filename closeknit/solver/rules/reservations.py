"""Reserved nodes take only gangs that come first, that end in time, or that the holder could preempt."""

from collections.abc import Collection, Iterable, Iterator

import numpy as np

from closeknit.solver.index import Hold, Index
from closeknit.solver.rules.preemption import outranks
from closeknit.solver.rules.rule import Rule
from closeknit.solver.state.bookkeeping import State
from closeknit.solver.tree import Flags


def hold(index: Index, gang: int, nodes: Flags) -> Hold:
    return Hold(gang, nodes, float(index.known_until[nodes].max(initial=-1)))


def keeps_out(index: Index, held: Hold, gang: int, served: int) -> bool:
    """`served` is the gang itself, or the one that it moves for."""
    holder, member, own = index.gangs[held.gang], index.gangs[gang], index.gangs[served]
    ends_in_time = member.duration is not None and member.duration <= held.horizon
    if held.patient:
        return own.stage > holder.stage and not ends_in_time
    return not (
        served == held.gang
        or own.turn < holder.turn
        or (own.turn == holder.turn and own.starving)
        or ends_in_time
        or (member.yields and outranks(index, holder, member))
    )


def in_force(state: State) -> list[Hold]:
    return [held for held in state.holds if held.gang not in state.draft or not state.draft[held.gang].pods]


def trespassers(state: State, held: Hold, gangs: Iterable[int]) -> Iterator[int]:
    for gang in gangs:
        change = state.draft.get(gang)
        inside = change and any(held.nodes[node] for _, node, _ in change.pods)
        if change and inside and keeps_out(state.index, held, gang, state.cause_of(gang, change)):
            yield gang


def _audit(state: State, gangs: Collection[int]) -> str | None:
    for held in in_force(state) if state.holds else ():
        if next(trespassers(state, held, gangs), None) is not None:
            return f"its place is reserved for {state.index.gangs[held.gang].name}"
    return None


def _closes(state: State, gang: int, moved_for: int) -> Flags | None:
    if not state.holds:
        return None
    served = moved_for if moved_for >= 0 else gang
    closed = [held.nodes for held in in_force(state) if keeps_out(state.index, held, gang, served)]
    return np.logical_or.reduce(closed) if closed else None


def _in_round(index: Index) -> bool:
    return bool(index.holds) or any(member.starving or member.patience for member in index.gangs)


RULE = Rule("reservations", audit=_audit, closes=_closes, in_round=_in_round)
