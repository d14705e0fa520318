"""Preempted and moved pods stay within every disruption budget that matches them, and the allowance.

A plan that evicts warns of each budget that matches no gang. While nothing is left of the allowance, a gang
that greedy would start by evictions waits with the reason `evictions`, and is told that they are off, or
until when they are spent.
"""

from closeknit.check.context import Faults, PlanContext


def disruption(context: PlanContext) -> Faults:
    charged = [evicted for evicted in context.evicted.values() if not evicted.own]
    for position, budget in enumerate(context.round.eviction_budgets()):
        matched = [evicted for evicted in charged if evicted.gang.matching(budget.selector)]
        roles = (role for one in matched for role in one.gone.covered(one.gang.matching(budget.selector)))
        pods = sum(len(role.pods) for role in roles)
        if pods > budget.pods:
            is_stated = position < len(context.round.disruption_budgets)
            where = f"disruptionBudgets[{position}]" if is_stated else "evictionAllowance"
            name = matched[-1].gang.name
            yield name, f"the plan evicts {pods} pods under {where}, which allows {budget.pods}"
