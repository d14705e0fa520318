"""A claim that only one pod, or one node, can get goes to the first gang that waits for it."""

from collections.abc import Mapping

from closeknit.adapters.kubernetes.objects.edits import Hardware, on_hold
from closeknit.adapters.kubernetes.objects.origins import GangOrigin, Origins
from closeknit.adapters.kubernetes.objects.store import Name
from closeknit.models import Gang, Machine, Node, Role
from closeknit.state.cluster.selection import mismatch


def in_turns(gangs: tuple[Gang, ...], origins: Origins, hardware: Hardware) -> tuple[Gang, ...]:
    """The others are put on hold. A gang that no node could ever take keeps no other waiting."""
    users: dict[Name, list[Gang]] = {}
    for gang in gangs:
        for claim in () if gang.hold else _claims(origins[gang.name]):
            users.setdefault(claim, []).append(gang)
    rivals = {gang.name: gang for own in users.values() if len(own) > 1 for gang in own}
    if not rivals:
        return gangs
    machines, nodes = hardware
    suited: dict[int, bool] = {}

    def has_a_node(role: Role) -> bool:
        if id(role) not in suited:
            suited[id(role)] = any(_suits(role, node, machines) for node in nodes)
        return suited[id(role)] or not role.minimum

    def turn(gang: Gang) -> tuple[object, ...]:
        return not all(map(has_a_node, gang.roles)), -gang.priority, -gang.waited, gang.name

    first: dict[Name, str] = {}
    for gang in sorted(rivals.values(), key=turn):
        own = _claims(origins[gang.name])
        if lost := next((claim for claim in own if claim in first), None):
            hold = f"it shares the PersistentVolumeClaim {lost[1]} with {first[lost]}, which goes first"
            rivals[gang.name] = on_hold(gang, hold)
        else:
            first |= dict.fromkeys(own, gang.name)
    return tuple(rivals.get(gang.name, gang) for gang in gangs)


def _claims(origin: GangOrigin) -> list[Name]:
    return sorted({(pod.namespace, name) for pod in origin.pods.values() for name in pod.sole_volumes})


def _suits(role: Role, node: Node, machines: Mapping[str, Machine]) -> bool:
    if node.unschedulable or mismatch(role, node):
        return False
    if node.machine is None:  # other files say what it has
        return True
    machine = machines[node.machine]
    has = node.resources or machine.resources
    has_resources = all(has.get(name, 0) >= asked for name, asked in role.resources.items())
    return has_resources and len(machine.gpus) >= role.gpus
