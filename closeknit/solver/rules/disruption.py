"""A round evicts no more pods than each disruption budget allows."""

from __future__ import annotations

from typing import TYPE_CHECKING

from closeknit.solver.rules.rule import Rule

if TYPE_CHECKING:
    from collections.abc import Collection

    from closeknit.solver.cpsat.model import RoundModel
    from closeknit.solver.ledger import Ledger


def left(ledger: Ledger) -> list[int]:
    budgets = list(ledger.index.budgets)
    for gang, change in ledger.evicted.items() if budgets else ():
        member = ledger.index.gangs[gang]
        for budget, roles in member.budgets if change.cause != gang else ():
            budgets[budget] -= sum(member.held[position].role in roles for position in change.stopped)
    return budgets


def _audit(ledger: Ledger, gangs: Collection[int]) -> str | None:
    return "it would exceed a disruption budget" if min(left(ledger)) < 0 else None


def _post(model: RoundModel) -> None:
    for budget, pods in enumerate(left(model.ledger)):
        counted = (
            stopped
            for victim in model.victims
            if victim.member.state != "overdue" and (roles := dict(victim.member.budgets).get(budget))
            for holding, stopped in zip(victim.member.held, victim.stopped, strict=True)
            if holding.role in roles
        )
        model.cp.add(model.sum(counted) <= pods)


RULE = Rule("disruption", "relaxed", audit=_audit, post=_post, in_round=lambda index: index.budgets)
