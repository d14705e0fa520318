"""A gang is stopped only for a higher priority or for an owner's quota, and never out of its own quota."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING, NamedTuple

from closeknit.check.preemption_policy import Party, refusal
from closeknit.models.steps import WITHIN_QUOTA
from closeknit.solver.rules import evictions, guarantees
from closeknit.solver.rules.rule import Rule

if TYPE_CHECKING:
    from collections.abc import Collection, Iterable

    from ortools.sat.python.cp_model import IntVar

    from closeknit.solver.cpsat.model import RoundModel
    from closeknit.solver.cpsat.terms import Amount
    from closeknit.solver.cpsat.variables import Victim
    from closeknit.solver.index import Index, Loan, Member
    from closeknit.solver.ledger import Ledger
    from closeknit.solver.shapes import Change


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


def _reclaims(index: Index, gang: Member, victim: Member) -> bool:
    """Only where the victim could not answer in kind: by a quota of its own, in a model that it covers."""
    claim, claims, holds = gang.title.claim, gang.title.claims, victim.title.holds
    its_own = claim is not None and claim not in index.queues[victim.queue].line
    covered = claims is None or not holds or not claims.isdisjoint(holds)
    return gang.stage.group == WITHIN_QUOTA and covered and its_own


def _is_forbidden(index: Index, gang: Member, victim: Member) -> bool:
    if not index.queues[gang.queue].stated:
        return False
    own, other = (Party(index.queues[one.queue].stated, -one.stage.urgency) for one in (gang, victim))
    return refusal(own, other, _reclaims(index, gang, victim)) is not None


def outranks(index: Index, gang: Member, victim: Member) -> bool:
    return (
        gang.preempts
        and (gang.stage.urgency < victim.stage.urgency or _reclaims(index, gang, victim))
        and not _is_forbidden(index, gang, victim)
        and all(loan.borrowed for loan in protectors(index, gang, victim))
    )


def may_preempt(index: Index, gang: Member, victim: Member) -> bool:
    """It outranks a running gang, and no guarantee rests on that one."""
    return outranks(index, gang, victim) and not guarantees.guarding(index, gang, victim.title.essential)


def claimants(members: Iterable[Member]) -> list[Member]:
    """Of those that may preempt, one of each rank."""
    able = (member for member in members if member.state != "running" and member.preempts)
    return list({member.rank: member for member in able}.values())


def shares_a_limit(index: Index, gang: Member, victim: Member) -> bool:
    return any(
        index.queues[queue].limited
        for queue in index.queues[gang.queue].line & index.queues[victim.queue].line
    )


def loss(index: Index, member: Member, change: Change) -> Loss:
    milli, is_whole = evictions.lost(member, change), len(change.stopped) == len(member.held)
    return Loss(milli, member.minimum if is_whole else milli, _borrows(index.gangs[change.cause]))


def _borrows(gang: Member) -> bool:
    return gang.stage.group != WITHIN_QUOTA


def reclaimed(ledger: Ledger) -> dict[Loan, list[Loss]]:
    return {loan: list(losses.values()) for loan, losses in ledger.reclaimed.items() if losses}


def bears(loan: Loan, losses: list[Loss]) -> bool:
    """No victim is within quota afterwards, and borrowers take nothing that a waiting gang would reclaim."""
    if sum(one.milli for one in losses) - min(one.claim for one in losses) >= loan.borrowed:
        return False
    return loan.least_need is None or _to_borrowers(losses) < loan.borrowed + loan.least_need


def _to_borrowers(losses: list[Loss]) -> int:
    return sum(one.milli for one in losses if one.to_a_borrower)


def only_extras(member: Member, stopped: set[int]) -> bool:
    for runs, spare in member.spares:
        gone = [position for run in runs if stopped.issuperset(run) for position in run]
        if len(gone) > spare:
            return False
        stopped = stopped.difference(gone)
    return not stopped


def _audit(ledger: Ledger, gangs: Collection[int]) -> str | None:
    index = ledger.index
    for _, member, change in evictions.caused(ledger, moves=False, near=gangs):
        cause = index.gangs[change.cause]
        if fault := evictions.unfounded(ledger, member, change):
            return fault
        if not member.preemptible or not outranks(index, cause, member):
            return f"{cause.name} may not preempt {member.name}"
        if len(change.stopped) < len(member.held) and not only_extras(member, set(change.stopped)):
            return f"{member.name} would be left below its minimum"
        owed = guarantees.owed_models(index, cause, member)
        if owed is not None and not guarantees.runs_on_one_of(ledger, change.cause, owed):
            return f"{cause.name} would preempt by its quota, and run on other GPUs"
        reached = any(change.cause in ledger.arrivals[node] for node in evictions.left_nodes(member, change))
        if not reached and not shares_a_limit(index, cause, member):
            return f"{cause.name} would not use the room of {member.name}"
    for loan, losses in reclaimed(ledger).items() if ledger.evicted.keys() & gangs else ():
        if not bears(loan, losses):
            return f"queue {index.queues[loan.queue].name} would lose GPUs within its quota"
    if ledger.dents and (fallen := guarantees.fallen(ledger, ledger.evicted.keys() & gangs)):
        return f"queue {index.queues[fallen.queue].name} would lose GPUs that its quota guarantees"
    return None


def _post(model: RoundModel) -> None:
    index, settled = model.index, reclaimed(model.ledger)
    evictions.post(model)
    guarantees.post(model)
    losses: dict[Loan, list[tuple[Victim, IntVar]]] = defaultdict(list)
    taken: dict[Loan, list[Amount]] = defaultdict(list)
    for victim in model.victims:
        outsiders, borrowers = defaultdict(list), defaultdict(list)
        for cause, flag in victim.preempted_for.items():
            if not shares_a_limit(index, index.gangs[cause], victim.member):
                model.cp.add(model.sum([evictions.reaches(model, model.forms[cause][0], victim)]) >= flag)
            for loan in protectors(index, index.gangs[cause], victim.member):
                outsiders[loan].append(flag)
                if loan.least_need is not None and _borrows(index.gangs[cause]):
                    borrowers[loan].append(flag)
        for loan, flags in borrowers.items():
            taken[loan].append(model.when(model.sum(flags), victim.lost, victim.member.milli))
        for loan, flags in outsiders.items():
            losses[loan].append((victim, model.positive(model.sum(flags))))
    for loan, victims in losses.items():
        _post_quota(model, loan.borrowed, victims, settled.get(loan, []))
    for loan, amounts in taken.items():
        left = loan.borrowed + (loan.least_need or 0) - _to_borrowers(settled.get(loan, []))
        model.cp.add(model.sum(amounts) < left)


def _post_quota(
    model: RoundModel, borrowed: int, victims: list[tuple[Victim, IntVar]], settled: list[Loss]
) -> None:
    """Each victim comes with whether it loses pods to a gang outside the queue."""
    before = sum(one.milli for one in settled)
    lost = model.count(before + sum(victim.member.milli for victim, _ in victims))
    amounts = (model.when(loses, victim.lost, victim.member.milli) for victim, loses in victims)
    model.cp.add(lost == before + model.sum(amounts))
    if settled:
        model.cp.add(lost - min(one.claim for one in settled) < borrowed)
    for victim, loses in victims:
        model.cp.add(lost - victim.lost < borrowed).only_enforce_if(loses)
        if victim.member.minimum < victim.member.milli:
            model.cp.add(lost - victim.member.minimum < borrowed).only_enforce_if(loses, *victim.stopped)


RULE = Rule(
    "preemption",
    "relaxed",
    audit=_audit,
    closes=evictions.closes,
    post=_post,
    in_round=lambda index: bool(index.evictable),
    on_evictions=True,
)
