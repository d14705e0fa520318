"""Who may use the nodes that are reserved for another gang."""

from tests.reference.evictions import could_preempt
from tests.reference.network import patience_left
from tests.reference.standing import turn


def reservations(facts, changes):
    placed = {change.gang for change in changes if change.new}
    return all(
        _may_backfill(facts, change, owner, nodes)
        for owner, nodes in ((owner, held.nodes) for owner, held in facts.reserved.items())
        if owner in facts.gangs
        and not facts.running(owner)
        and owner not in placed
        and set(nodes) <= set(facts.nodes)
        for change in changes
        if any(seat.node in nodes for seat in change.new)
    )


def _may_backfill(facts, change, owner, nodes):
    gang = facts.gangs[change.gang]
    ends = [facts.gangs[seat.gang].duration for seat in facts.all_held if seat.node in nodes]
    served = change.for_ or change.gang
    if facts.reserved[owner].patient:
        in_time = gang.duration is not None and gang.duration <= patience_left(facts, owner)
        return in_time or turn(facts, served)[0] <= turn(facts, owner)[0]
    return (
        turn(facts, served) < turn(facts, owner)
        or (facts.starving(served) and turn(facts, served) == turn(facts, owner))
        or could_preempt(facts, owner, gang.name)
        or (gang.duration is not None and any(end is not None and gang.duration <= end for end in ends))
    )
