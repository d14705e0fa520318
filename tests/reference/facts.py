"""What is so before the plan. Every held pod must name its devices, and held room be for all of a gang."""

from collections import Counter
from functools import cache

from closeknit.models import NODE, Machine, Queue
from tests.reference.changes import seat_of
from tests.reference.eligibility import may_use
from tests.reference.kits import kits


def remembered(function):
    """Caches a function of (facts, ...) on the facts, so that the cache ends with the round."""

    def recall(facts, *arguments):
        key = (function, arguments)
        if key not in facts.memory:
            facts.memory[key] = function(facts, *arguments)
        return facts.memory[key]

    return recall


class Facts:
    def __init__(self, round, reservations=()):
        self.round, self.options, self.memory = round, round.options, {}
        self.gangs = {gang.name: gang for gang in round.gangs}
        for number, room in enumerate(round.held_room):
            name = f"held {number}"
            self.gangs[name] = room.replace(name=name, preemptible=False, movable=False)
        gangs = self.gangs.values()
        self.roles = {(gang.name, role.name): role for gang in gangs for role in gang.roles}
        self.nodes = {node.name: node for node in round.nodes}
        up = [node.name for node in round.nodes if not node.down]
        self.closed = {node.name for node in round.nodes if node.unschedulable or node.down}
        self.machines = {node.name: round.machine_of(node) or Machine() for node in round.nodes}
        self.devices = {(n, each.name): each for n, m in self.machines.items() for each in m.all_devices}
        self.held = {
            gang.name: tuple(seat_of(gang.name, pod) for pod in gang.placement if pod.node in up)
            for gang in gangs
        }
        self.all_held = [seat for seats in self.held.values() for seat in seats]
        carried = [each.replace(fallback=(), excess_hops=None) for each in round.reservations]
        self.reserved = {each.gang: each for each in (*carried, *reservations)}
        self.evicts_after = {each.gang: each.evicts_after for each in round.reservations}
        self.queues = {gang.queue: Queue(name=gang.queue or "-") for gang in gangs}
        self.queues |= {queue.name: queue for queue in round.queues}
        for name in ("domain", "sizes", "kits", "missing", "line"):
            setattr(self, name, cache(getattr(self, name)))

    def domain(self, level, node):
        if level == NODE:
            return node
        tree = self.round.levels if level in self.round.levels else self.round.side_levels
        path = tuple(self.nodes[node].topology.get(wider) for wider in tree[: tree.index(level) + 1])
        return node if None in path else path

    def domains(self, level, seats):
        return {self.domain(level, seat.node) for seat in seats}

    def sizes(self, level):
        """The GPUs of each domain."""
        return Counter(self.domain(level, node) for node, m in self.machines.items() for _ in m.gpus)

    def role(self, seat):
        return self.roles[seat.gang, seat.role]

    def labels(self, seat):
        return self.gangs[seat.gang].labels | self.role(seat).labels

    def gpus(self, seats):
        """In thousandths, as are all amounts of GPUs."""
        return sum(self.role(seat).milli_gpus for seat in seats)

    def gpus_of(self, seat):
        return [self.devices[seat.node, name] for name in seat.kit.gpus]

    def by_model(self, seats):
        amounts = Counter()
        for seat in seats:
            for gpu in self.gpus_of(seat):
                amounts[gpu.model] += self.gpus([seat]) // len(seat.kit.gpus)
        return amounts

    def rails(self, seat):
        nics = enumerate(self.machines[seat.node].nics)
        return frozenset(nic.rail or str(position) for position, nic in nics if nic.name in seat.kit.nics)

    def kits(self, gang, role, node):
        """Every kit of one pod on the empty node. There is none if the role may not use the node."""
        role = self.roles[gang, role]
        return list(kits(role, self.machines[node])) if may_use(self.round, role, self.nodes[node]) else []

    def missing(self, gang):
        """How many pods each role lacks of its minimum."""
        held = Counter(seat.role for seat in self.held[gang])
        return {role.name: max(0, role.minimum - held[role.name]) for role in self.gangs[gang].roles}

    def need(self, gang):
        return sum(self.roles[gang, role].milli_gpus * count for role, count in self.missing(gang).items())

    def waiting(self, gang):
        return not self.gangs[gang].placement

    def running(self, gang):
        return not any(self.missing(gang).values())

    def broken(self, gang):
        return not self.waiting(gang) and not self.running(gang)

    def overdue(self, gang):
        late = self.gangs[gang].overdue
        if late is None:
            late = self.gangs[gang].waited >= self.options.repair_timeout
        return self.broken(gang) and late and bool(self.held[gang])

    def starving(self, gang):
        return self.waiting(gang) and self.gangs[gang].waited >= self.options.starvation_after

    def line(self, gang):
        """Its queue, and those above it."""
        line = [self.gangs[gang].queue]
        while parent := self.queues[line[-1]].parent:
            line.append(parent)
        return line

    def under(self, queue, seats):
        return [seat for seat in seats if queue in self.line(seat.gang)]

    def kept(self, change):
        return [seat for seat in self.held[change.gang] if seat not in change.stopped]

    def after(self, changes):
        stopped = {seat for change in changes for seat in change.stopped}
        return [seat for seat in self.all_held if seat not in stopped] + [s for c in changes for s in c.new]
