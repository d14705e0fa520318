"""Preempt the fewest GPUs, sparing the highest priorities first, and move the fewest."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

from closeknit.models.steps import Measure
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
    Objective(Measure.MOVED, lambda index, member: member.whole, _post_moved, cost=_cost_moved),
)
