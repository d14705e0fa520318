"""What an eviction takes from its gang, and from the quotas above it."""

from collections.abc import Iterable
from typing import NamedTuple

from closeknit.models.steps import WITHIN_QUOTA, Stage
from closeknit.solver.problem.data import BorrowedQuotaData, GangData, ProblemData
from closeknit.solver.problem.specs import Change


def lost(data: GangData, change: Change) -> int:
    return sum(data.held[position].milli for position in change.stopped)


def left_nodes(data: GangData, change: Change) -> set[int]:
    return {data.held[position].node for position in change.stopped}


def stage_of(problem: ProblemData, gang: int, change: Change) -> Stage:
    """Where the costs of a change fall."""
    return problem.gangs[change.cause if change.stopped else gang].stage


class Loss(NamedTuple):
    """What one gang of a queue with a quota loses to a gang outside it."""

    milli: int
    claim: int
    """The least that would undo it: the gang's minimum if it is stopped whole, and otherwise all of it."""
    to_a_borrower: bool
    """The other gang is not within quota."""


def protectors(problem: ProblemData, gang: GangData, victim: GangData) -> list[BorrowedQuotaData]:
    """The victim's loans, of the queues that the gang does not lie under."""
    return [loan for loan in victim.quota.loans if loan.queue not in problem.queues[gang.queue].line]


def loss(problem: ProblemData, data: GangData, change: Change) -> Loss:
    milli, is_whole = lost(data, change), len(change.stopped) == len(data.held)
    return Loss(milli, data.minimum if is_whole else milli, is_borrower(problem.gangs[change.cause]))


def is_borrower(gang: GangData) -> bool:
    return gang.stage.group != WITHIN_QUOTA


def guarding(problem: ProblemData, gang: GangData, numbers: Iterable[int]) -> list[int]:
    """Those that hold against a gang: all but the ones that its claim goes before."""
    if (claim := gang.quota.claim) is None:
        return list(numbers)
    line, priority = problem.queues[claim].line, -gang.stage.urgency
    return [
        number
        for number in numbers
        if (one := problem.guarantees[number]).queue not in line
        or (one.queue == claim and one.priority >= priority)
    ]


def by_any_loss(problem: ProblemData, number: int, victim: GangData) -> bool:
    """A gang on several models may lose its minimum in one of them with its extras."""
    return problem.guarantees[number].by_model and len(victim.quota.held_models) > 1


def dented(problem: ProblemData, victim: GangData, change: Change) -> list[int]:
    """The guarantees that must do without a preempted gang."""
    is_whole = len(change.stopped) == len(victim.held)
    own = guarding(problem, problem.gangs[change.cause], victim.quota.guarantees)
    return [number for number in own if is_whole or by_any_loss(problem, number, victim)]
