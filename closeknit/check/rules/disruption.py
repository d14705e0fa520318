"""Preempted and moved pods stay within every disruption budget that matches them."""

from collections.abc import Iterator

from closeknit.check.trial import Faults, Trial


def check(trial: Trial) -> Faults:
    charged = [evicted for evicted in trial.evicted.values() if not evicted.own]
    for position, budget in enumerate(trial.round.disruption_budgets):
        matched = [evicted for evicted in charged if evicted.gang.matching(budget.selector)]
        pods = sum(
            len(role.pods) for one in matched for role in one.gone.covered(one.gang.matching(budget.selector))
        )
        if pods > budget.pods:
            allowed = f"disruptionBudgets[{position}], which allows {budget.pods}"
            yield matched[-1].gang.name, f"the plan evicts {pods} pods under {allowed}"


def unmatched(trial: Trial) -> Iterator[str]:
    """Beside an eviction, warn of each budget that covers no gang: a typo would leave its own unguarded."""
    for position, budget in enumerate(trial.round.disruption_budgets if trial.evicted else ()):
        if not trial.standing.matching(budget.selector):
            yield f"disruptionBudgets[{position}] limits no eviction, because its selector matches no gang"
