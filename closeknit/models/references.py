"""Check that the names in gangs refer to something. The place of each error begins at the gang's position."""

from collections.abc import Callable, Collection, Mapping, Sequence

from closeknit.models.errors import InputError, require_known, unknown
from closeknit.models.gang import Gang, stated_levels
from closeknit.models.machine import Machine
from closeknit.models.node import Node
from closeknit.models.slowdown import named_levels


def check_levels(gangs: Sequence[Gang], main: Sequence[str], side: Sequence[str]) -> None:
    """`main` ends in the level of the nodes, which lie in both trees."""
    for g, gang in enumerate(gangs):
        for name, where in stated_levels(gang):
            if name is not None and name not in main and name not in side:
                raise InputError(unknown("level", name, (*main, *side)), (g, *where))
        for name in named_levels(gang.slowdown) if gang.slowdown else ():
            require_known("level", name, main, (g, "slowdown", name))
        for r, role in enumerate(gang.roles) if side else ():
            named = {level for rule in role.slices for level in (rule.required, rule.preferred)}
            if named & set(side) and named & set(main[:-1]):
                cause = "the slices of one role cannot name both levels and sideLevels, which do not nest"
                raise InputError(cause, (g, "roles", r, "slices"))


def check_queues(gangs: Sequence[Gang], queues: Collection[str]) -> None:
    """A round that lists no queues may still name them. Each then has the defaults."""
    for g, gang in enumerate(gangs) if queues else ():
        if gang.queue is not None and gang.queue not in queues:
            raise InputError(unknown("queue", gang.queue, sorted(queues)), (g, "queue"))


def check_devices(
    gangs: Sequence[Gang], nodes: Mapping[str, Node], machine_of: Callable[[Node], Machine | None]
) -> None:
    """A pod on a node that is gone is missing, which is no error."""
    known: dict[int, tuple[object, dict[str, list[str]]]] = {}
    for g, gang in enumerate(gangs):
        for p, pod in enumerate(gang.placement):
            if pod.node not in nodes:
                continue
            machine = machine_of(nodes[pod.node])
            if id(machine) not in known:
                lists = (machine.gpus, machine.nics, machine.all_devices) if machine else ((), (), ())
                names = ([device.name for device in devices] for devices in lists)
                known[id(machine)] = machine, dict(zip(("GPU", "NIC", "device"), names, strict=True))
            answers = [name for names in pod.devices.values() for name in names]
            kinds = ("GPU", "gpus", pod.gpus), ("NIC", "nics", pod.nics), ("device", "devices", answers)
            for what, field, held in kinds:
                for name in held:
                    if name not in (there := known[id(machine)][1][what]):
                        cause = f"{pod.node} has {unknown(what, name, there)}"
                        raise InputError(cause, (g, "placement", p, field))
