"""Reserved nodes take only gangs that come first, that end in time, or that the holder could preempt."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from closeknit.solver.index import Hold
from closeknit.solver.rules.preemption import outranks
from closeknit.solver.rules.rule import Rule

if TYPE_CHECKING:
    from collections.abc import Collection, Iterable, Iterator

    from closeknit.solver.cpsat.model import RoundModel
    from closeknit.solver.index import Index
    from closeknit.solver.ledger import Ledger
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


def in_force(ledger: Ledger) -> list[Hold]:
    return [
        held for held in ledger.holds if held.gang not in ledger.draft or not ledger.draft[held.gang].pods
    ]


def trespassers(ledger: Ledger, held: Hold, gangs: Iterable[int]) -> Iterator[int]:
    for gang in gangs:
        change = ledger.draft.get(gang)
        inside = change and any(held.nodes[node] for _, node, _ in change.pods)
        if change and inside and keeps_out(ledger.index, held, gang, ledger.cause_of(gang, change)):
            yield gang


def _audit(ledger: Ledger, gangs: Collection[int]) -> str | None:
    for held in in_force(ledger) if ledger.holds else ():
        if next(trespassers(ledger, held, gangs), None) is not None:
            return f"its place is reserved for {ledger.index.gangs[held.gang].name}"
    return None


def _closes(ledger: Ledger, gang: int, moved_for: int) -> Flags | None:
    if not ledger.holds:
        return None
    served = moved_for if moved_for >= 0 else gang
    closed = [held.nodes for held in in_force(ledger) if keeps_out(ledger.index, held, gang, served)]
    return np.logical_or.reduce(closed) if closed else None


def _post(model: RoundModel) -> None:
    for held in in_force(model.ledger):
        lapsed = model.positive(model.sum(gang.started for gang in model.forms.get(held.gang, ())))
        if next(trespassers(model.ledger, held, model.ledger.draft), None) is not None:
            model.cp.add_bool_or(lapsed)
        nodes = np.flatnonzero(held.nodes).tolist()
        for gang in model.gangs:
            pods = model.pods_on(gang, nodes)
            for served, flag in model.served(gang).items() if pods is not None else ():
                if keeps_out(model.index, held, gang.number, served):
                    model.cp.add(pods == 0).only_enforce_if(~lapsed, flag)


def _in_round(index: Index) -> bool:
    return bool(index.holds) or any(member.starving or member.patience for member in index.gangs)


RULE = Rule("reservations", "relaxed", audit=_audit, closes=_closes, post=_post, in_round=_in_round)
