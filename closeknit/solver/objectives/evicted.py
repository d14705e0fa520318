"""Preempt the fewest GPUs, sparing owners and high priorities. Lose the least work, and move the fewest."""

from closeknit.models.steps import Measure
from closeknit.solver.objectives.objective import Objective
from closeknit.solver.problem.data import GangData, ProblemData
from closeknit.solver.problem.specs import Change, GangSpec
from closeknit.solver.state.losses import is_borrower, lost


def _is_preemptible(problem: ProblemData, gang: GangData) -> bool:
    return gang.preemptible


def _is_preemptible_owner(problem: ProblemData, gang: GangData) -> bool:
    return gang.preemptible and gang.quota.is_owner


def _preempted(problem: ProblemData, gang: GangData, change: Change) -> int:
    return 0 if problem.gangs[change.cause] is gang else lost(gang, change) or 1000


def _of_owners(problem: ProblemData, gang: GangData, change: Change) -> int:
    """A gang within quota takes from a borrower, or else its victim would do so next."""
    return 0 if is_borrower(problem.gangs[change.cause]) else _preempted(problem, gang, change)


def _lost_work(problem: ProblemData, gang: GangData, change: Change) -> int:
    return _preempted(problem, gang, change) * gang.unsaved_minutes


def _moved(problem: ProblemData, gang: GangData, spec: GangSpec, change: Change) -> int:
    return gang.milli or 1000 if change.stopped else 0


OBJECTIVES = [
    Objective(Measure.PREEMPTED, _is_preemptible, stopped=_preempted, detail=lambda gang: gang.stage.urgency),
    Objective(Measure.PREEMPTED_OWNERS, _is_preemptible_owner, stopped=_of_owners),
    Objective(Measure.LOST_WORK, lambda problem, gang: gang.unsaved_minutes, stopped=_lost_work),
    Objective(Measure.MOVED, lambda problem, gang: gang.full_spec, _moved),
]
