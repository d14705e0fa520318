"""What an eviction takes from its gang, and from the quotas above it."""

from collections.abc import Iterable
from typing import NamedTuple

from closeknit.models.steps import WITHIN_QUOTA, Stage
from closeknit.solver.index import Index, Loan, Member
from closeknit.solver.shapes import Change


def lost(member: Member, change: Change) -> int:
    return sum(member.held[position].milli for position in change.stopped)


def left_nodes(member: Member, change: Change) -> set[int]:
    return {member.held[position].node for position in change.stopped}


def stage_of(index: Index, gang: int, change: Change) -> Stage:
    """Where the costs of a change fall."""
    return index.gangs[change.cause if change.stopped else gang].stage


class Loss(NamedTuple):
    """What one gang of a queue with a quota loses to a gang outside it."""

    milli: int
    claim: int
    """The least that would undo it: the gang's minimum if it is stopped whole, and otherwise all of it."""
    to_a_borrower: bool
    """The other gang is not within quota."""


def protectors(index: Index, gang: Member, victim: Member) -> list[Loan]:
    """The victim's loans, of the queues that the gang does not lie under."""
    return [loan for loan in victim.title.loans if loan.queue not in index.queues[gang.queue].line]


def loss(index: Index, member: Member, change: Change) -> Loss:
    milli, is_whole = lost(member, change), len(change.stopped) == len(member.held)
    return Loss(milli, member.minimum if is_whole else milli, is_borrower(index.gangs[change.cause]))


def is_borrower(gang: Member) -> bool:
    return gang.stage.group != WITHIN_QUOTA


def guarding(index: Index, gang: Member, numbers: Iterable[int]) -> list[int]:
    """Those that hold against a gang: all but the ones that its claim goes before."""
    if (claim := gang.title.claim) is None:
        return list(numbers)
    line, priority = index.queues[claim].line, -gang.stage.urgency
    return [
        number
        for number in numbers
        if (one := index.guarantees[number]).queue not in line
        or (one.queue == claim and one.priority >= priority)
    ]


def by_any_loss(index: Index, number: int, victim: Member) -> bool:
    """A gang on several models may lose its minimum in one of them with its extras."""
    return index.guarantees[number].by_model and len(victim.title.holds) > 1


def dented(index: Index, victim: Member, change: Change) -> list[int]:
    """The guarantees that must do without a preempted gang."""
    is_whole = len(change.stopped) == len(victim.held)
    own = guarding(index, index.gangs[change.cause], victim.title.guarantees)
    return [number for number in own if is_whole or by_any_loss(index, number, victim)]
