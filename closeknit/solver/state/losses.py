"""What an eviction takes from its gang, and from the quotas above it."""

from collections.abc import Iterable
from typing import NamedTuple

from closeknit.models.steps import WITHIN_QUOTA, Stage
from closeknit.solver.problem.data import BorrowedQuotaData, GangData, ProblemData
from closeknit.solver.problem.specs import Change


def lost(gang: GangData, change: Change) -> int:
    return sum(gang.held[position].milli for position in change.stopped)


def left_nodes(gang: GangData, change: Change) -> set[int]:
    return {gang.held[position].node for position in change.stopped}


def stage_of(problem: ProblemData, gang: int, change: Change) -> Stage:
    """That of the gang that a change is for."""
    return problem.gangs[change.cause if change.stopped else gang].stage


class Loss(NamedTuple):
    """What one gang of a queue with a quota loses to a gang outside it."""

    milli: int
    claim: int
    """The least that would undo it: the gang's minimum if it is stopped whole, and otherwise all of it."""
    to_a_borrower: bool
    """The other gang is not within quota."""


def foreign_borrowings(problem: ProblemData, gang: GangData, victim: GangData) -> list[BorrowedQuotaData]:
    """The victim's borrowings, of the queues that the gang does not lie under."""
    line = problem.queues[gang.queue].line
    return [borrowing for borrowing in victim.quota.borrowings if borrowing.queue not in line]


def loss(problem: ProblemData, gang: GangData, change: Change) -> Loss:
    milli, is_whole = lost(gang, change), len(change.stopped) == len(gang.held)
    return Loss(milli, gang.minimum if is_whole else milli, is_borrower(problem.gangs[change.cause]))


def is_borrower(gang: GangData) -> bool:
    return gang.stage.group != WITHIN_QUOTA


def protections_against(problem: ProblemData, gang: GangData, numbers: Iterable[int]) -> list[int]:
    """Of some protections, those that hold against a gang: all but the ones that its claim goes before."""
    if (claim := gang.quota.claim) is None:
        return list(numbers)
    line, priority = problem.queues[claim].line, -gang.stage.urgency
    return [
        number
        for number in numbers
        if (one := problem.protections[number]).queue not in line
        or (one.queue == claim and one.priority >= priority)
    ]


def by_any_loss(problem: ProblemData, number: int, victim: GangData) -> bool:
    """A gang on several models may lose its minimum in one of them with its extras."""
    return problem.protections[number].by_model and len(victim.quota.held_models) > 1


def protections_hit(problem: ProblemData, victim: GangData, change: Change) -> list[int]:
    """The protections that must do without a preempted gang."""
    is_whole = len(change.stopped) == len(victim.held)
    own = protections_against(problem, problem.gangs[change.cause], victim.quota.protections)
    return [number for number in own if is_whole or by_any_loss(problem, number, victim)]
