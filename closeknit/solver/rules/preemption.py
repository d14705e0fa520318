"""A gang is stopped only for a higher priority or for an owner's quota, and never out of its own quota."""

from collections.abc import Collection, Iterable

from closeknit.models.steps import WITHIN_QUOTA
from closeknit.solver.problem.data import BorrowedQuotaData, GangData, ProblemData
from closeknit.solver.rules import evictions, protected_gpus
from closeknit.solver.rules.rule import Rule
from closeknit.solver.state.bookkeeping import Bookkeeping
from closeknit.solver.state.losses import Loss, foreign_borrowings, left_nodes, protections_against
from closeknit.state.queues.preemption_policy import Contender, refusal


def _reclaims(problem: ProblemData, gang: GangData, victim: GangData) -> bool:
    """Only where the victim could not answer in kind: by a quota of its own, in a model that it covers."""
    claim, claims, models = gang.quota.claim, gang.quota.claims, victim.quota.held_models
    its_own = claim is not None and claim not in problem.queues[victim.queue].line
    covered = claims is None or not models or not claims.isdisjoint(models)
    return gang.stage.group == WITHIN_QUOTA and covered and its_own


def _is_forbidden(problem: ProblemData, gang: GangData, victim: GangData) -> bool:
    if not problem.queues[gang.queue].stated:
        return False
    own, other = (Contender(problem.queues[one.queue].stated, -one.stage.urgency) for one in (gang, victim))
    return refusal(own, other, _reclaims(problem, gang, victim)) is not None


def outranks(problem: ProblemData, gang: GangData, victim: GangData) -> bool:
    return (
        gang.preempts
        and (gang.stage.urgency < victim.stage.urgency or _reclaims(problem, gang, victim))
        and not _is_forbidden(problem, gang, victim)
        and all(borrowing.borrowed for borrowing in foreign_borrowings(problem, gang, victim))
    )


def may_preempt(problem: ProblemData, gang: GangData, victim: GangData) -> bool:
    """It outranks a running gang, and no protected GPUs rest on that one."""
    return outranks(problem, gang, victim) and not protections_against(problem, gang, victim.quota.essential)


def claimants(gangs: Iterable[GangData]) -> list[GangData]:
    """Of those that may preempt, one of each rank."""
    able = (gang for gang in gangs if gang.state != "running" and gang.preempts)
    return list({gang.rank: gang for gang in able}.values())


def shares_a_limit(problem: ProblemData, gang: GangData, victim: GangData) -> bool:
    common = problem.queues[gang.queue].line & problem.queues[victim.queue].line
    return any(problem.queues[queue].limited for queue in common)


def reclaimed(state: Bookkeeping) -> dict[BorrowedQuotaData, list[Loss]]:
    return {borrowing: list(losses.values()) for borrowing, losses in state.reclaimed.items() if losses}


def bears(borrowing: BorrowedQuotaData, losses: list[Loss]) -> bool:
    """No victim is within quota afterwards, and borrowers take nothing that a waiting gang would reclaim."""
    if sum(one.milli for one in losses) - min(one.claim for one in losses) >= borrowing.borrowed:
        return False
    return borrowing.least_need is None or to_borrowers(losses) < borrowing.borrowed + borrowing.least_need


def to_borrowers(losses: list[Loss]) -> int:
    return sum(one.milli for one in losses if one.to_a_borrower)


def only_extras(gang: GangData, stopped: set[int]) -> bool:
    for runs, spare in gang.spares:
        gone = [position for run in runs if stopped.issuperset(run) for position in run]
        if len(gone) > spare:
            return False
        stopped = stopped.difference(gone)
    return not stopped


def _audit(state: Bookkeeping, gangs: Collection[int]) -> str | None:
    problem = state.problem
    for _, gang, change in evictions.caused(state, moves=False, near=gangs):
        cause = problem.gangs[change.cause]
        if fault := evictions.unfounded(state, gang, change):
            return fault
        if not gang.preemptible or not outranks(problem, cause, gang):
            return f"{cause.name} may not preempt {gang.name}"
        if len(change.stopped) < len(gang.held) and not only_extras(gang, set(change.stopped)):
            return f"{gang.name} would be left below its minimum"
        owed = protected_gpus.owed_models(problem, cause, gang)
        if owed is not None and not protected_gpus.runs_on_one_of(state, change.cause, owed):
            return f"{cause.name} would preempt by its quota, and run on other GPUs"
        reached = any(change.cause in state.arrivals[node] for node in left_nodes(gang, change))
        if not reached and not shares_a_limit(problem, cause, gang):
            return f"{cause.name} would not use the room of {gang.name}"
    for borrowing, losses in reclaimed(state).items() if state.evicted.keys() & gangs else ():
        if not bears(borrowing, losses):
            return f"queue {problem.queues[borrowing.queue].name} would lose GPUs within its quota"
    if state.protected_losses and (fallen := protected_gpus.fallen(state, state.evicted.keys() & gangs)):
        return f"queue {problem.queues[fallen.queue].name} would lose GPUs that its quota guarantees"
    return None


def _in_round(problem: ProblemData) -> bool:
    return bool(problem.evictable)


RULES = [Rule("preemption", audit=_audit, closes=evictions.closes, in_round=_in_round, on_evictions=True)]
