"""What a gang holds of its minimum. GPUs are in thousandths."""

from collections.abc import Container, Iterable

from closeknit.models import Gang, Pod


def minimum_gpus(gang: Gang) -> int:
    return sum([role.minimum * role.milli_gpus for role in gang.roles])


def milli_gpus(gang: Gang, pods: Iterable[Pod]) -> int:
    each = {role.name: role.milli_gpus for role in gang.roles}
    return sum([each[pod.role] for pod in pods])


def held_pods(gang: Gang, up: Container[str]) -> tuple[Pod, ...]:
    """`up` is `Round.nodes_up()`. A pod on any other node is missing."""
    for pod in gang.placement:
        if pod.node not in up:
            return tuple(pod for pod in gang.placement if pod.node in up)
    return gang.placement


def lacking(gang: Gang, pods: Iterable[Pod]) -> dict[str, int]:
    """For each role that these pods leave below its minimum, by how many."""
    roles = [pod.role for pod in pods]
    return {role.name: short for role in gang.roles if (short := role.minimum - roles.count(role.name)) > 0}


def has_minimum(gang: Gang, up: Container[str]) -> bool:
    return not lacking(gang, held_pods(gang, up))


def is_pending(gang: Gang) -> bool:
    """It lists fewer pods than its replicas, and is not on hold."""
    return not gang.hold and len(gang.placement) < sum(role.replicas for role in gang.roles)
