"""Preempt the fewest GPUs, sparing owners and then the highest priorities, and move the fewest."""

from closeknit.models.steps import WITHIN_QUOTA, Measure
from closeknit.solver.index import Index, Member
from closeknit.solver.objectives.objective import Objective
from closeknit.solver.shapes import Change
from closeknit.solver.state.losses import lost


def _cost_preempted(index: Index, member: Member, change: Change) -> int:
    preempted = change.stopped and not change.pods and index.gangs[change.cause] is not member
    return lost(member, change) or 1000 if preempted else 0


def _cost_owners(index: Index, member: Member, change: Change) -> int:
    """A gang within quota takes from a borrower, or else its victim would do so next."""
    is_within = change.stopped and index.gangs[change.cause].stage.group == WITHIN_QUOTA
    return _cost_preempted(index, member, change) if is_within else 0


def _cost_moved(index: Index, member: Member, change: Change) -> int:
    return member.milli or 1000 if change.stopped and change.pods else 0


OBJECTIVES = (
    Objective(
        Measure.PREEMPTED,
        lambda index, member: member.preemptible,
        cost=_cost_preempted,
        detail=lambda member: member.stage.urgency,
    ),
    Objective(
        Measure.PREEMPTED_OWNERS,
        lambda index, member: member.preemptible and member.title.is_owner,
        cost=_cost_owners,
    ),
    Objective(Measure.MOVED, lambda index, member: member.whole, cost=_cost_moved),
)
