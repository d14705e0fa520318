"""A round evicts no more pods than each disruption budget allows."""

from collections.abc import Collection

from closeknit.solver.rules.rule import Rule
from closeknit.solver.state.bookkeeping import State


def left(state: State) -> list[int]:
    budgets = list(state.index.budgets)
    for gang, change in state.evicted.items() if budgets else ():
        member = state.index.gangs[gang]
        for budget, roles in member.budgets if change.cause != gang else ():
            budgets[budget] -= sum(member.held[position].role in roles for position in change.stopped)
    return budgets


def _audit(state: State, gangs: Collection[int]) -> str | None:
    return "it would exceed a disruption budget" if min(left(state)) < 0 else None


RULE = Rule("disruption", audit=_audit, in_round=lambda index: index.budgets)
