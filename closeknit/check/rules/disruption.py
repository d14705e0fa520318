"""Preempted and moved pods stay within every disruption budget that matches their gang."""

from closeknit.check.trial import Faults, Trial
from closeknit.models.gang import matches


def check(trial: Trial) -> Faults:
    charged = [evicted for evicted in trial.evicted.values() if not evicted.own]
    for position, budget in enumerate(trial.round.disruption_budgets):
        matched = [evicted for evicted in charged if matches(budget.selector, evicted.gang.labels)]
        pods = sum(len(evicted.pods) for evicted in matched)
        if pods > budget.pods:
            allowed = f"disruptionBudgets[{position}], which allows {budget.pods}"
            yield matched[-1].gang.name, f"the plan evicts {pods} pods under {allowed}"
