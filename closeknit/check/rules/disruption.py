"""Preempted and moved pods stay within every disruption budget that matches them."""

from closeknit.check.context import Faults, PlanContext


def check(context: PlanContext) -> Faults:
    charged = [evicted for evicted in context.evicted.values() if not evicted.own]
    for position, budget in enumerate(context.round.disruption_budgets):
        matched = [evicted for evicted in charged if evicted.gang.matching(budget.selector)]
        pods = sum(
            len(role.pods) for one in matched for role in one.gone.covered(one.gang.matching(budget.selector))
        )
        if pods > budget.pods:
            allowed = f"disruptionBudgets[{position}], which allows {budget.pods}"
            yield matched[-1].gang.name, f"the plan evicts {pods} pods under {allowed}"
