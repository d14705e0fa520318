"""What a gang holds of its minimum. GPUs are in thousandths."""

from collections import Counter
from collections.abc import Container, Sequence

from closeknit.models import Gang, Pod, Role


def minimum_gpus(gang: Gang) -> int:
    return minimum_of(gang.roles)


def minimum_of(roles: Sequence[Role]) -> int:
    return sum([role.minimum * role.milli_gpus for role in roles])


def by_role(gang: Gang, pods: Sequence[Pod]) -> list[tuple[Role, int]]:
    """How many of these pods each role has."""
    if len(gang.roles) == 1:
        return [(gang.roles[0], len(pods))]
    counts = Counter([pod.role for pod in pods])
    return [(role, counts[role.name]) for role in gang.roles]


def milli_gpus(gang: Gang, pods: Sequence[Pod]) -> int:
    return sum([role.milli_gpus * count for role, count in by_role(gang, pods)])


def held_pods(gang: Gang, up: Container[str]) -> tuple[Pod, ...]:
    """`up` is `Round.nodes_up()`. A pod on any other node is missing."""
    for pod in gang.placement:
        if pod.node not in up:
            return tuple(pod for pod in gang.placement if pod.node in up)
    return gang.placement


def lacking(gang: Gang, pods: Sequence[Pod]) -> dict[str, int]:
    """For each role that these pods leave below its minimum, by how many."""
    return {role.name: role.minimum - count for role, count in by_role(gang, pods) if count < role.minimum}


def need(gang: Gang, pods: Sequence[Pod]) -> int:
    """The GPUs of the pods that are `lacking`."""
    return sum([role.milli_gpus * max(0, role.minimum - count) for role, count in by_role(gang, pods)])


def has_minimum(gang: Gang, up: Container[str]) -> bool:
    return not lacking(gang, held_pods(gang, up))


def is_pending(gang: Gang) -> bool:
    """It lists fewer pods than its replicas, and is not on hold."""
    return not gang.hold and len(gang.placement) < sum(role.replicas for role in gang.roles)
