"""A gang is stopped only for a higher priority or for an owner's quota, and never out of its own quota."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

from closeknit.models.steps import WITHIN_QUOTA
from closeknit.solver.rules import evictions
from closeknit.solver.rules.rule import Rule

if TYPE_CHECKING:
    from collections.abc import Collection, Iterable

    from closeknit.solver.cpsat.model import RoundModel
    from closeknit.solver.cpsat.terms import Amount
    from closeknit.solver.index import Index, Member
    from closeknit.solver.ledger import Ledger


def protectors(index: Index, gang: Member, victim: Member) -> list[int]:
    """The queues with a quota that the victim lies under, and the gang does not."""
    outside = index.queues[victim.queue].line - index.queues[gang.queue].line
    return [queue for queue in outside if index.queues[queue].borrowed is not None]


def outranks(index: Index, gang: Member, victim: Member) -> bool:
    """A quota above both gangs gives neither a claim on the other, or they could evict each other in turn."""
    if not gang.preempts:
        return False
    reclaims = gang.stage.group == WITHIN_QUOTA and bool(protectors(index, victim, gang))
    return (reclaims or gang.stage.urgency < victim.stage.urgency) and all(
        index.queues[queue].borrowed for queue in protectors(index, gang, victim)
    )


def claimants(members: Iterable[Member]) -> list[Member]:
    """Of those that may preempt, one for each sort that `outranks` tells apart."""
    able = (member for member in members if member.state != "running" and member.preempts)
    return list({(member.stage, member.queue): member for member in able}.values())


def shares_a_limit(index: Index, gang: Member, victim: Member) -> bool:
    return any(
        index.queues[queue].limited
        for queue in index.queues[gang.queue].line & index.queues[victim.queue].line
    )


def reclaimed(ledger: Ledger) -> dict[int, list[int]]:
    """For each queue, what each of its gangs loses to a gang outside it."""
    return {queue: list(losses.values()) for queue, losses in ledger.reclaimed.items() if losses}


def still_borrows(index: Index, queue: int, losses: list[int]) -> bool:
    """Whether, with the largest last, each loss came while the queue was above its quota."""
    return sum(losses) - max(losses) < (index.queues[queue].borrowed or 0)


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
        reached = any(change.cause in ledger.arrivals[node] for node in evictions.left_nodes(member, change))
        if not reached and not shares_a_limit(index, cause, member):
            return f"{cause.name} would not use the room of {member.name}"
    for queue, losses in reclaimed(ledger).items() if ledger.evicted.keys() & gangs else ():
        if not still_borrows(index, queue, losses):
            return f"queue {index.queues[queue].name} would lose GPUs within its quota"
    return None


def _post(model: RoundModel) -> None:
    index, settled = model.index, reclaimed(model.ledger)
    evictions.post(model)
    losses: dict[int, list[Amount]] = defaultdict(list)
    for victim in model.victims:
        outsiders = defaultdict(list)
        for cause, flag in victim.preempted_for.items():
            if not shares_a_limit(index, index.gangs[cause], victim.member):
                model.cp.add(model.sum([evictions.reaches(model, model.forms[cause][0], victim)]) >= flag)
            for queue in protectors(index, index.gangs[cause], victim.member):
                outsiders[queue].append(flag)
        for queue, flags in outsiders.items():
            losses[queue].append(model.when(model.sum(flags), victim.lost, victim.member.milli))
    for queue, amounts in losses.items():
        every, largest = [*amounts, *settled.get(queue, ())], model.count(1 << 40)
        model.cp.add_max_equality(largest, every)
        model.cp.add(model.sum(every) - largest < (index.queues[queue].borrowed or 0))


RULE = Rule(
    "preemption",
    "relaxed",
    audit=_audit,
    closes=evictions.closes,
    post=_post,
    in_round=lambda index: bool(index.evictable),
    on_evictions=True,
)
