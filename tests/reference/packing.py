"""One node at a time: do these pods fit beside those that stay, and with which devices?"""

from itertools import combinations, combinations_with_replacement

from closeknit.models.units import thousandths
from tests.reference.changes import Seat
from tests.reference.eligibility import may_use
from tests.reference.facts import remembered
from tests.reference.kits import gpu_sets


def packings(facts, staying, new):
    """Every way to give kits to the new pods. All these pods are on one node."""
    if resources_fit(facts, staying, new):
        yield from _equipped(facts, list(staying), list(new))


@remembered
def has_room(facts, staying, new):
    return any(True for _ in packings(facts, staying, new))


@remembered
def slots(facts, gang, name, node):
    """The pods of a role, up to its replicas, that the empty node could hold if they made no requests."""
    role, machine = facts.roles[gang, name], facts.machines[node]
    sets = [{gpu.name for gpu in gpus} for gpus in gpu_sets(role, machine, role.mix_models)]

    def holds(pods):
        if role.gpu_share:
            enough = any(
                all(_can_share(gpu, [role] * sum(gpu.name in one for one in some)) for gpu in machine.gpus)
                for some in combinations_with_replacement(sets, pods)
            )
        elif role.gpus > 1:
            enough = any(len(set().union(*some)) == pods * role.gpus for some in combinations(sets, pods))
        else:
            enough = not role.gpus or pods <= len(sets)
        seats = [Seat(gang, name, 0, node)] * pods
        return enough and pods * role.nics <= len(machine.nics) and resources_fit(facts, [], seats)

    return (
        sum(map(holds, range(1, role.replicas + 1))) if may_use(facts.round, role, facts.nodes[node]) else 0
    )


def _equipped(facts, others, new):
    if not new:
        yield ()
        return
    for kit in facts.kits(new[0].gang, new[0].role, new[0].node):
        seat = new[0]._replace(kit=kit)
        if devices_are_free(facts, others, seat) and counters_suffice(facts, others, seat):
            for rest in _equipped(facts, [*others, seat], new[1:]):
                yield seat, *rest


def resources_fit(facts, staying, new):
    asked = {(s.node, name) for s in new for name, amount in facts.role(s).resources.items() if amount}
    return all(
        sum(thousandths(facts.role(seat).resources.get(name, 0)) for seat in (*staying, *new))
        <= thousandths(facts.machines[node].resources.get(name, 0))
        for node, name in asked
    )


def devices_are_free(facts, others, seat):
    names = seat.kit.names
    rivals = [other for other in others if names & other.kit.names]
    if not rivals:
        return True
    only_gpus = all(names & rival.kit.names <= set(seat.kit.gpus) for rival in rivals)
    all_share = all(facts.role(each).gpu_share for each in (seat, *rivals))
    return (
        only_gpus
        and all_share
        and all(
            _can_share(
                facts.devices[seat.node, name],
                [facts.role(each) for each in (seat, *rivals) if name in each.kit.names],
            )
            for name in seat.kit.gpus
        )
    )


def _can_share(gpu, roles):
    """Only what the first asks for counts."""
    return sum(thousandths(role.gpu_share) for role in roles) <= 1000 and all(
        sum(role.gpu_resources.get(name, 0) for role in roles) <= gpu.resources.get(name, 0)
        for first in roles[:1]
        for name in first.gpu_resources
    )


def counters_suffice(facts, others, seat):
    if not (counters := facts.machines[seat.node].counters):
        return True
    before = {name for other in others for name in other.kit.names}
    draws = {name: facts.devices[seat.node, name].consumes for name in before | seat.kit.names}
    return all(
        sum(thousandths(each.get(counter, 0)) for each in draws.values()) <= thousandths(counters[counter])
        for name in seat.kit.names - before
        for counter, amount in draws[name].items()
        if amount
    )
