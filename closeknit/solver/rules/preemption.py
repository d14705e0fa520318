"""A gang is stopped only for a higher priority or for an owner's quota, and never out of its own quota."""

from collections.abc import Collection, Iterable

from closeknit.check.preemption_policy import Party, refusal
from closeknit.models.steps import WITHIN_QUOTA
from closeknit.solver.index import Index, Loan, Member
from closeknit.solver.rules import evictions, guarantees
from closeknit.solver.rules.rule import Rule
from closeknit.solver.state.bookkeeping import State
from closeknit.solver.state.losses import Loss, guarding, left_nodes, protectors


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
    return outranks(index, gang, victim) and not guarding(index, gang, victim.title.essential)


def claimants(members: Iterable[Member]) -> list[Member]:
    """Of those that may preempt, one of each rank."""
    able = (member for member in members if member.state != "running" and member.preempts)
    return list({member.rank: member for member in able}.values())


def shares_a_limit(index: Index, gang: Member, victim: Member) -> bool:
    return any(
        index.queues[queue].limited
        for queue in index.queues[gang.queue].line & index.queues[victim.queue].line
    )


def reclaimed(state: State) -> dict[Loan, list[Loss]]:
    return {loan: list(losses.values()) for loan, losses in state.reclaimed.items() if losses}


def bears(loan: Loan, losses: list[Loss]) -> bool:
    """No victim is within quota afterwards, and borrowers take nothing that a waiting gang would reclaim."""
    if sum(one.milli for one in losses) - min(one.claim for one in losses) >= loan.borrowed:
        return False
    return loan.least_need is None or to_borrowers(losses) < loan.borrowed + loan.least_need


def to_borrowers(losses: list[Loss]) -> int:
    return sum(one.milli for one in losses if one.to_a_borrower)


def only_extras(member: Member, stopped: set[int]) -> bool:
    for runs, spare in member.spares:
        gone = [position for run in runs if stopped.issuperset(run) for position in run]
        if len(gone) > spare:
            return False
        stopped = stopped.difference(gone)
    return not stopped


def _audit(state: State, gangs: Collection[int]) -> str | None:
    index = state.index
    for _, member, change in evictions.caused(state, moves=False, near=gangs):
        cause = index.gangs[change.cause]
        if fault := evictions.unfounded(state, member, change):
            return fault
        if not member.preemptible or not outranks(index, cause, member):
            return f"{cause.name} may not preempt {member.name}"
        if len(change.stopped) < len(member.held) and not only_extras(member, set(change.stopped)):
            return f"{member.name} would be left below its minimum"
        owed = guarantees.owed_models(index, cause, member)
        if owed is not None and not guarantees.runs_on_one_of(state, change.cause, owed):
            return f"{cause.name} would preempt by its quota, and run on other GPUs"
        reached = any(change.cause in state.arrivals[node] for node in left_nodes(member, change))
        if not reached and not shares_a_limit(index, cause, member):
            return f"{cause.name} would not use the room of {member.name}"
    for loan, losses in reclaimed(state).items() if state.evicted.keys() & gangs else ():
        if not bears(loan, losses):
            return f"queue {index.queues[loan.queue].name} would lose GPUs within its quota"
    if state.dents and (fallen := guarantees.fallen(state, state.evicted.keys() & gangs)):
        return f"queue {index.queues[fallen.queue].name} would lose GPUs that its quota guarantees"
    return None


RULE = Rule(
    "preemption",
    audit=_audit,
    closes=evictions.closes,
    in_round=lambda index: bool(index.evictable),
    on_evictions=True,
)
