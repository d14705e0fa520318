"""A move makes room for a gang that starts, and a round moves no more than its budget or those gangs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from closeknit.solver.rules import evictions
from closeknit.solver.rules.rule import Rule

if TYPE_CHECKING:
    from collections.abc import Collection

    from closeknit.solver.cpsat.model import RoundModel
    from closeknit.solver.ledger import Ledger


def _started(ledger: Ledger, gang: int) -> int:
    change = ledger.draft[gang]
    shape = ledger.shape(gang, change)
    return sum(shape.parts[part].kind.milli for part, _, _ in change.pods) or 1000


def _totals(ledger: Ledger) -> tuple[int, int]:
    """The GPUs moved, and those started by moves."""
    moves = list(evictions.caused(ledger, moves=True))
    causes = {change.cause for _, _, change in moves if change.cause in ledger.draft}
    return sum(member.milli or 1000 for _, member, _ in moves), sum(_started(ledger, gang) for gang in causes)


def allowance(ledger: Ledger, milli: int) -> int:
    """What may still be moved for one more gang of so many GPUs."""
    moved, started = _totals(ledger)
    return min(ledger.index.move_budget, started + (milli or 1000)) - moved


def _audit(ledger: Ledger, gangs: Collection[int]) -> str | None:
    for gang, member, change in evictions.caused(ledger, moves=True):
        if fault := evictions.unfounded(ledger, member, change):
            return fault
        if member.state != "running" or len(change.stopped) < len(member.held):
            return f"{member.name} cannot be moved"
        takers = {
            other for node in evictions.left_nodes(member, change) for other in ledger.arrivals[node]
        } - {gang}
        if not any(ledger.cause_of(other, ledger.draft[other]) == change.cause for other in takers):
            return f"nothing would use the room of {member.name}"
    moved, started = _totals(ledger)
    return (
        "more GPUs would move than the budget allows"
        if moved > min(ledger.index.move_budget, started)
        else None
    )


def _post(model: RoundModel) -> None:
    movers = [victim for victim in model.victims if victim.moved_for]
    if not movers:
        return
    for victim in movers:
        others = [(other, model.forms[other.number][-1]) for other in movers if other is not victim]
        follows = [
            (other, model.positive(model.sum([evictions.reaches(model, form, victim)])))
            for other, form in others
        ]
        for cause, flag in victim.moved_for.items():
            takers = [evictions.reaches(model, model.forms[cause][0], victim)]
            for other, lands in follows:
                if cause in other.moved_for:
                    takers.append(both := model.flag())
                    model.cp.add_bool_and(lands, other.moved_for[cause]).only_enforce_if(both)
            model.cp.add(model.sum(takers) >= flag)
    moved, started = _totals(model.ledger)
    total = (
        model.sum((v.member.milli or 1000) * flag for v in movers for flag in v.moved_for.values()) + moved
    )
    gains = []
    for cause in sorted({cause for victim in movers for cause in victim.moved_for}):
        helped = model.positive(model.sum(victim.moved_for.get(cause, 0) for victim in movers))
        for gang in model.forms[cause][:1]:
            most = sum(part.most * part.kind.milli for part in gang.shape.parts)
            gpus = gang.milli + 1000 * gang.started - 1000 * model.positive(gang.milli)
            gains.append(model.when(helped, gpus, most + 1000))
    model.cp.add(total <= model.index.move_budget)
    model.cp.add(total <= model.sum(gains) + started)


RULE = Rule(
    "moves",
    "relaxed",
    audit=_audit,
    post=_post,
    in_round=lambda index: any(member.whole for member in index.gangs),
    on_evictions=True,
)
