"""What a pod keeps other pods on its node from using: host ports and in-line disks.

Each is a resource of which every node has one. A pod that excludes all others takes it whole, and one that
only excludes those takes a thousandth.
"""

from collections.abc import Iterable, Iterator

from closeknit.adapters.kubernetes.objects.fields import Raw, entries, flag, listed, mapping, whole
from closeknit.adapters.kubernetes.objects.selectors import shortened

PORT, DISK = "hostPort/", "disk/"
EXCLUSIVE = (PORT, DISK)
"""Begin the names of these resources."""
_SHARED = 0.001
_DISKS = frozenset(("gcePersistentDisk", "awsElasticBlockStore", "iscsi", "rbd"))


def disks_in(spec: Raw) -> list[Raw]:
    return [volume for volume in entries(spec, "volumes") if not _DISKS.isdisjoint(volume)]


def taken(containers: Iterable[Raw], host_network: bool, disks: Iterable[Raw]) -> dict[str, float]:
    found: dict[str, float] = {}
    for name, amount in (*_ports(containers, host_network), *_disks(disks)):
        found[shortened(name)] = max(amount, found.get(shortened(name), 0))
    return found


def _ports(containers: Iterable[Raw], host_network: bool) -> Iterator[tuple[str, float]]:
    for port in (port for container in containers for port in entries(container, "ports")):
        if number := whole(port, "hostPort") or (whole(port, "containerPort") if host_network else 0):
            name = f"{PORT}{port.get('protocol') or 'TCP'}/{number}"
            if (address := port.get("hostIP")) in (None, "", "0.0.0.0"):
                yield name, 1
            else:
                yield from ((name, _SHARED), (f"{name}@{address}", 1))


def _disks(volumes: Iterable[Raw]) -> Iterator[tuple[str, float]]:
    for volume in volumes:
        if disk := mapping(volume, "awsElasticBlockStore"):
            yield f"{DISK}ebs/{disk['volumeID']}", 1
        elif disk := mapping(volume, "gcePersistentDisk"):
            yield f"{DISK}gce/{disk['pdName']}", _use(disk)
        elif disk := mapping(volume, "iscsi"):
            yield f"{DISK}iscsi/{disk['iqn']}", _use(disk)
        elif disk := mapping(volume, "rbd"):
            image = f"{disk.get('pool') or 'rbd'}/{disk['image']}"
            yield from ((f"{DISK}rbd/{image}@{monitor}", _use(disk)) for monitor in listed(disk, "monitors"))


def _use(disk: Raw) -> float:
    return _SHARED if flag(disk, "readOnly") else 1
