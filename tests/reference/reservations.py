"""Who may use the nodes that are reserved for another gang, and what a gang that holds out may take."""

from tests.reference.evictions import could_preempt
from tests.reference.network import excess_hops, is_patient, patience_left
from tests.reference.standing import turn
from tests.reference.times import remaining


def reservations(facts, changes):
    placed = {change.gang for change in changes if change.new}
    return all(_holds_out(facts, change) for change in changes) and all(
        allows(facts, change, held)
        for owner, held in facts.reserved.items()
        if owner in facts.gangs
        and not facts.running(owner)
        and owner not in placed
        and set(held.nodes) <= set(facts.nodes)
        for nodes, allows in ((held.nodes, _may_backfill), (held.fallback, _may_pass))
        for change in changes
        if any(seat.node in nodes for seat in change.new)
    )


def _holds_out(facts, change):
    own, served = (facts.reserved.get(name) for name in (change.gang, change.for_))
    if served and served.excess_hops is not None and not change.new:
        return False
    if not own or own.excess_hops is None or not change.new:
        return True
    return excess_hops(facts, facts.gangs[change.gang], change.new, {}) <= own.excess_hops


def _may_pass(facts, change, held):
    waits = patience_left(facts, held.gang) if is_patient(facts, held.gang) else held.starts_in
    in_time = waits is not None and remaining(facts, change.gang) <= waits
    return in_time or turn(facts, change.for_ or change.gang)[0] <= turn(facts, held.gang)[0]


def _may_backfill(facts, change, held):
    gang, owner, served = facts.gangs[change.gang], held.gang, change.for_ or change.gang
    if held.tentative:
        in_time = held.starts_in is not None and remaining(facts, gang.name) <= held.starts_in
    else:
        ends = [facts.gangs[seat.gang].duration for seat in facts.all_held if seat.node in held.nodes]
        in_time = gang.duration is not None and any(end is not None and gang.duration <= end for end in ends)
    allowance = facts.round.eviction_allowance
    preempts = held.excess_hops is None and not (allowance and allowance.per_hour == 0)
    return (
        turn(facts, served) < turn(facts, owner)
        or (facts.starving(served) and turn(facts, served) == turn(facts, owner))
        or (preempts and could_preempt(facts, owner, gang.name))
        or in_time
    )
