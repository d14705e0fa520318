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
        for budget in ledger.index.gangs[gang].budgets if change.cause != gang else ():
            budgets[budget] -= len(change.stopped)
    return budgets


def _audit(ledger: Ledger, gangs: Collection[int]) -> str | None:
    return "it would exceed a disruption budget" if min(left(ledger)) < 0 else None


def _post(model: RoundModel) -> None:
    for budget, pods in enumerate(left(model.ledger)):
        counted = (v for v in model.victims if budget in v.member.budgets and v.member.state != "overdue")
        model.cp.add(model.sum(stopped for victim in counted for stopped in victim.stopped) <= pods)


RULE = Rule("disruption", "relaxed", audit=_audit, post=_post, in_round=lambda index: index.budgets)
