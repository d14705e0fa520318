"""Preempt the fewest GPUs, sparing owners and then the highest priorities, and move the fewest."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

from closeknit.models.steps import WITHIN_QUOTA, Measure
from closeknit.solver.objectives.objective import Objective
from closeknit.solver.rules.evictions import lost

if TYPE_CHECKING:
    from closeknit.solver.cpsat.model import RoundModel
    from closeknit.solver.cpsat.terms import Amount
    from closeknit.solver.index import Index, Member
    from closeknit.solver.shapes import Change


def _cost_preempted(index: Index, member: Member, change: Change) -> int:
    preempted = change.stopped and not change.pods and index.gangs[change.cause] is not member
    return lost(member, change) or 1000 if preempted else 0


def _cost_owners(index: Index, member: Member, change: Change) -> int:
    """A gang within quota takes from a borrower, or else its victim would do so next."""
    is_within = change.stopped and index.gangs[change.cause].stage.group == WITHIN_QUOTA
    return _cost_preempted(index, member, change) if is_within else 0


def _post_preempted(model: RoundModel) -> None:
    for victim in model.victims:
        member, stages = victim.member, defaultdict(list)
        for cause, flag in victim.preempted_for.items():
            stages[model.index.gangs[cause].stage].append(flag)
        for stage, flags in stages.items():
            cost: Amount = (member.milli or 1000) * model.sum(flags)
            if member.spares:
                amount = victim.lost + 1000 - 1000 * model.positive(victim.lost)
                cost = model.when(model.sum(flags), amount, member.milli + 1000)
            model.add_cost(OBJECTIVES[0].step(stage, member), cost)
            if stage.group == WITHIN_QUOTA and member.title.is_owner:
                model.add_cost(OBJECTIVES[1].step(stage), cost)


def _cost_moved(index: Index, member: Member, change: Change) -> int:
    return member.milli or 1000 if change.stopped and change.pods else 0


def _post_moved(model: RoundModel) -> None:
    for gang in model.gangs:
        if gang.whole:
            model.charge(gang, Measure.MOVED, (gang.member.milli or 1000) * gang.started)


OBJECTIVES = (
    Objective(
        Measure.PREEMPTED,
        lambda index, member: member.preemptible,
        _post_preempted,
        cost=_cost_preempted,
        detail=lambda member: member.stage.urgency,
    ),
    Objective(
        Measure.PREEMPTED_OWNERS,
        lambda index, member: member.preemptible and member.title.is_owner,
        lambda model: None,  # charged with `PREEMPTED`, from the same variables
        cost=_cost_owners,
    ),
    Objective(Measure.MOVED, lambda index, member: member.whole, _post_moved, cost=_cost_moved),
)
