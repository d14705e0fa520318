"""Check that the names in a round refer to something."""

from __future__ import annotations

from typing import TYPE_CHECKING

from closeknit.models.document import require_unique
from closeknit.models.errors import InputError, quoted, unknown
from closeknit.models.gang import stated_levels

if TYPE_CHECKING:
    from closeknit.models.round import Round


def check_references(round: Round, node_level: str) -> None:
    """A pod on a node that is gone is missing, and a stale reservation lapses. Neither is an error."""
    if round.default_machine is not None and round.default_machine not in round.machines:
        raise InputError(unknown("machine", round.default_machine, round.machines), ("defaultMachine",))
    require_unique("gang", (gang.name for gang in round.gangs), ("gangs",))
    require_unique(
        "reservation for", (held.gang for held in round.reservations), ("reservations",), ("gang",)
    )
    _check_levels(round, (*round.levels, node_level))
    _check_queues(round)
    _check_nodes(round)


def _check_levels(round: Round, main: tuple[str, ...]) -> None:
    side = round.side_levels
    for position, level in enumerate(side):
        if level in (*main, *side[:position]):
            raise InputError(f"there is already a level {quoted(level)}", ("sideLevels", position))
    for name, place in [
        (round.boundary, ("boundary",)),
        *((at, ("levelCosts", at)) for at in round.level_costs),
    ]:
        if name is not None and name not in main:
            raise InputError(unknown("level", name, main), place)
    for g, gang in enumerate(round.gangs):
        for name, where in stated_levels(gang):
            if name is not None and name not in main and name not in side:
                raise InputError(unknown("level", name, (*main, *side)), ("gangs", g, *where))
        for r, role in enumerate(gang.roles) if side else ():
            named = {level for rule in role.slices for level in (rule.required, rule.preferred)}
            if named & set(side) and named & set(round.levels):
                cause = "the slices of one role cannot name both levels and sideLevels, which do not nest"
                raise InputError(cause, ("gangs", g, "roles", r, "slices"))


def _check_queues(round: Round) -> None:
    """A round that lists no queues may still name them. Each then has the defaults."""
    queues = {queue.name for queue in round.queues}
    for g, gang in enumerate(round.gangs) if queues else ():
        if gang.queue is not None and gang.queue not in queues:
            raise InputError(unknown("queue", gang.queue, sorted(queues)), ("gangs", g, "queue"))


def _check_nodes(round: Round) -> None:
    nodes = {node.name: node for node in round.nodes}
    for position, window in enumerate(round.maintenance):
        for name in window.nodes:
            if name not in nodes:
                raise InputError(unknown("node", name, nodes), ("maintenance", position, "nodes"))
    known: dict[int, tuple[object, dict[str, list[str]]]] = {}
    for g, gang in enumerate(round.gangs):
        for p, pod in enumerate(gang.placement):
            if pod.node not in nodes:
                continue
            machine = round.machine_of(nodes[pod.node])
            if id(machine) not in known:
                lists = (machine.gpus, machine.nics, machine.all_devices) if machine else ((), (), ())
                names = ([device.name for device in devices] for devices in lists)
                known[id(machine)] = machine, dict(zip(("GPU", "NIC", "device"), names, strict=True))
            answers = [name for names in pod.devices.values() for name in names]
            for what, field, held in (
                ("GPU", "gpus", pod.gpus),
                ("NIC", "nics", pod.nics),
                ("device", "devices", answers),
            ):
                for name in held:
                    if name not in (there := known[id(machine)][1][what]):
                        cause = f"{pod.node} has {unknown(what, name, there)}"
                        raise InputError(cause, ("gangs", g, "placement", p, field))
