"""Everything that a plan could do with one gang, short of choosing devices."""

from itertools import combinations, product

from tests.reference import caps, rules
from tests.reference.changes import Change, Seat
from tests.reference.network import layouts
from tests.reference.packing import has_room


def intents(facts, name):
    """Each valid choice of pods to start or stop, and for whom. New pods have no nodes yet."""
    held = facts.held[name]
    found = [Change(name, "add", new) for new in _additions(facts, name, held)]
    if facts.overdue(name):
        found += [Change(name, "move", new, held, name) for new in _additions(facts, name, ())]
        found.append(Change(name, "preempt", (), held, name))
    for other in facts.gangs:
        if held and other != name and not facts.running(other):
            found.append(Change(name, "move", tuple(Seat(*seat[:3]) for seat in held), held, other))
            found += [Change(name, "preempt", (), some, other) for some in _subsets(held) if some]
    return [change for change in found if rules.hold(rules.PODS_OF_ONE_GANG, facts, change)]


def _subsets(items):
    return [some for count in range(len(items) + 1) for some in combinations(items, count)]


def _additions(facts, name, kept):
    choices = []
    for role in facts.gangs[name].roles:
        taken = {seat.index for seat in kept if seat.role == role.name}
        free = tuple(Seat(name, role.name, index) for index in range(role.replicas) if index not in taken)
        # Indexes differ only where slices tie them to held pods.
        choices.append(_subsets(free) if role.slices and taken else [free[:n] for n in range(len(free) + 1)])
    return [new for parts in product(*choices) if (new := sum(parts, ()))]


def ways(facts, intent, staying):
    """The intent on each choice of nodes that keeps its gang's own rules, and has room beside these pods."""
    choices = [
        layouts(facts, intent.gang, role, [seat.index for seat in intent.new if seat.role == role.name])
        for role in facts.gangs[intent.gang].roles
    ]
    for parts in product(*choices):
        way = intent._replace(new=sum(parts, ()))
        if room_for(facts, staying, way.new) and rules.hold(rules.NODES_OF_ONE_GANG, facts, way):
            yield from caps.in_each_flavor(facts, way)


def by_node(facts, seats):
    return {node: tuple(seat for seat in seats if seat.node == node) for node in facts.nodes}


def room_for(facts, staying, new):
    """`staying` is by node."""
    loads = {}
    for gang, role, _, node, *_ in new:
        loads[node] = (*loads.get(node, ()), Seat(gang, role, 0, node))
    return all(has_room(facts, staying[node], load) for node, load in loads.items())
