"""The names in nodes and gangs must refer to something. A fault's place begins at their position."""

from collections.abc import Callable, Collection, Mapping, Sequence

from closeknit.models import hostlist
from closeknit.models.errors import Faults, InputError, code_of, conflict, quoted, raise_all
from closeknit.models.gang import Gang, stated_levels
from closeknit.models.limits import MAX_CROSSED_SLICES, MAX_NODES
from closeknit.models.machine import Machine
from closeknit.models.names import NameLookup
from closeknit.models.node import Node
from closeknit.models.slowdown import named_levels


def written_out(entries: Sequence[Node]) -> tuple[Node, ...]:
    """One entry for each node."""
    nodes: dict[str, Node] = {}

    def faults() -> Faults:
        for position, entry in enumerate(entries):
            try:
                names = hostlist.expand(entry.name, MAX_NODES - len(nodes))
            except ValueError as error:
                yield InputError(str(error), (position, "name"), code=code_of(error))
                if code_of(error) == "pastLimit":
                    return
                continue
            if entry.ip and len(names) > 1:
                yield conflict("a range of nodes cannot share one address", position, "ip")
            for name in names:
                if name in nodes:
                    yield InputError(
                        f"there is already a node {quoted(name)}", (position, "name"), code="duplicate"
                    )
                    break
                nodes[name] = entry if name == entry.name else entry.replace(name=name)

    raise_all(faults())
    return tuple(nodes.values())


def applied(named: Machine | None, node: Node) -> Machine:
    """A node's own hardware, laid over the machine that it names."""
    base = named or Machine()
    own = {field: value for field in Machine.model_fields if (value := getattr(node, field)) is not None}
    return base.model_copy(update=own | {"resources": base.resources | (node.resources or {})})


def faults_of_nodes(
    entries: Sequence[Node],
    levels: Sequence[str],
    machines: Mapping[str, Machine],
    default: str | None,
    names: NameLookup,
) -> Faults:
    for position, entry in enumerate(entries):
        if entry.machine is not None and entry.machine not in machines:
            yield from names.unknown("machine", entry.machine, machines, (position, "machine"))
        for level in entry.topology:
            if level not in levels:
                yield from names.unknown("level", level, levels, (position, "topology", level))
        if entry.gpus or entry.nics or entry.devices or entry.counters is not None:
            machine = entry.machine or default
            if "device" not in names.unsure and (machine is None or machine in machines):
                hardware = applied(machines[machine] if machine else None, entry)
                yield from (fault.under((position,)) for fault in hardware.faults_of_names())


def faults_of_levels(
    gangs: Sequence[Gang], main: Sequence[str], side: Sequence[str], names: NameLookup
) -> Faults:
    """`main` ends in the level of the nodes, which lie in both trees."""
    for g, gang in enumerate(gangs):
        for name, where in stated_levels(gang):
            if name is not None and name not in main and name not in side:
                yield from names.unknown("level", name, (*main, *side), (g, *where))
        for name in named_levels(gang.slowdown) if gang.slowdown else ():
            yield from names.unknown("level", name, main, (g, "slowdown", name))
        for r, role in enumerate(gang.roles) if side else ():
            named = {level for rule in role.slices for level in (rule.required, rule.preferred)}
            if len(role.slices) > MAX_CROSSED_SLICES and named & set(side) and named & set(main[:-1]):
                cause = f"with both levels and sideLevels, the limit is {MAX_CROSSED_SLICES} entries"
                yield InputError(cause, (g, "roles", r, "slices"), code="pastLimit")


def faults_of_queues(gangs: Sequence[Gang], queues: Collection[str], names: NameLookup) -> Faults:
    """A round that lists no queues may still name them. Each then has the defaults."""
    for g, gang in enumerate(gangs) if queues or names.elsewhere.get("queue") else ():
        if gang.queue not in queues:
            yield from names.unknown("queue", gang.queue, queues, (g, "queue"))


def faults_of_devices(
    gangs: Sequence[Gang],
    nodes: Mapping[str, Node],
    machine_of: Callable[[Node], Machine | None],
    names: NameLookup,
) -> Faults:
    """A pod on a node that is gone is missing, which is no error."""
    known: dict[int, tuple[object, dict[str, list[str]]]] = {}
    for g, gang in enumerate(gangs):
        for p, pod in enumerate(gang.placement):
            if pod.node not in nodes:
                continue
            machine = machine_of(nodes[pod.node])
            if id(machine) not in known:
                lists = (machine.gpus, machine.nics, machine.all_devices) if machine else ((), (), ())
                listed = ([device.name for device in devices] for devices in lists)
                known[id(machine)] = machine, dict(zip(("GPU", "NIC", "device"), listed, strict=True))
            answers = [name for answer in pod.devices.values() for name in answer]
            kinds = ("GPU", "gpus", pod.gpus), ("NIC", "nics", pod.nics), ("device", "devices", answers)
            for what, field, held in kinds:
                for name in held:
                    if name not in (there := known[id(machine)][1][what]):
                        for one in names.unknown(what, name, there, (g, "placement", p, field)):
                            yield InputError(f"{pod.node} has {one.cause}", one.place, code=one.code)
                        break
