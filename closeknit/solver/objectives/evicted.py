"""Preempt the fewest GPUs, sparing owners and then the highest priorities, and move the fewest."""

from closeknit.models.steps import WITHIN_QUOTA, Measure
from closeknit.solver.objectives.objective import Objective
from closeknit.solver.problem.data import GangData, ProblemData
from closeknit.solver.problem.specs import Change
from closeknit.solver.state.losses import lost


def _is_preemptible(problem: ProblemData, gang: GangData) -> bool:
    return gang.preemptible


def _is_preemptible_owner(problem: ProblemData, gang: GangData) -> bool:
    return gang.preemptible and gang.quota.is_owner


def _cost_preempted(problem: ProblemData, gang: GangData, change: Change) -> int:
    preempted = change.stopped and not change.pods and problem.gangs[change.cause] is not gang
    return lost(gang, change) or 1000 if preempted else 0


def _cost_owners(problem: ProblemData, gang: GangData, change: Change) -> int:
    """A gang within quota takes from a borrower, or else its victim would do so next."""
    is_within = change.stopped and problem.gangs[change.cause].stage.group == WITHIN_QUOTA
    return _cost_preempted(problem, gang, change) if is_within else 0


def _cost_moved(problem: ProblemData, gang: GangData, change: Change) -> int:
    return gang.milli or 1000 if change.stopped and change.pods else 0


OBJECTIVES = [
    Objective(Measure.PREEMPTED, _is_preemptible, _cost_preempted, detail=lambda gang: gang.stage.urgency),
    Objective(Measure.PREEMPTED_OWNERS, _is_preemptible_owner, _cost_owners),
    Objective(Measure.MOVED, lambda problem, gang: gang.full_spec, _cost_moved),
]
