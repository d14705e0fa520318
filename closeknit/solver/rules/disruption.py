"""A round evicts no more pods than each disruption budget allows."""

from collections.abc import Collection

from closeknit.solver.rules.rule import Rule
from closeknit.solver.state.bookkeeping import Bookkeeping


def left(state: Bookkeeping) -> list[int]:
    budgets = list(state.problem.budgets)
    for gang, change in state.evicted.items() if budgets else ():
        data = state.problem.gangs[gang]
        for budget, roles in data.budgets if change.cause != gang else ():
            budgets[budget] -= sum(data.held[position].role in roles for position in change.stopped)
    return budgets


def _audit(state: Bookkeeping, gangs: Collection[int]) -> str | None:
    return "it would exceed a disruption budget" if min(left(state)) < 0 else None


RULES = [Rule("disruption", audit=_audit, in_round=lambda problem: problem.budgets)]
