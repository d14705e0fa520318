"""How many volumes of a CSI driver a node can attach. One that several pods use counts once.

The limit is a resource of the node, and a pod asks for one of it for each volume. That would count a shared
volume for each pod. So the first few that waiting pods share cost them nothing, and have a place kept on each
node that has room. A later one is counted for each pod until its turn comes, which is never too little.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.faults import FAULTS, reporting
from closeknit.adapters.kubernetes.objects.fields import entries, flag, mapping, whole
from closeknit.adapters.kubernetes.objects.selectors import shortened
from closeknit.adapters.kubernetes.objects.store import Name, Store
from closeknit.adapters.kubernetes.volumes import claims
from closeknit.adapters.kubernetes.volumes.claims import Disk
from closeknit.adapters.kubernetes.volumes.mounts import Mounts, VolumeUser

ATTACHED = "attachable-volumes/"
"""Begins the resource of a driver."""
_KEPT_FOR = 4
"""Waiting pods that bring shared volumes. A place that is kept is lost to the pods that come after."""

Limits = dict[str, dict[str, int]]
"""By driver and node."""


def resource_of(driver: str) -> str:
    return shortened(ATTACHED + driver)


def limits_of(store: Store, nodes: Iterable[str], warnings: list[str]) -> Limits:
    limits: Limits = defaultdict(dict)
    installed = set()
    for (_, node), raw in store.all(kinds.CSI_NODE).items():
        with reporting(warnings.append, f"the limits of CSINode {node} cannot be read"):
            for driver in entries(mapping(raw, "spec"), "drivers"):
                installed.add((name := str(driver["name"]), node))
                if (allocatable := mapping(driver, "allocatable")).get("count") is not None:
                    limits[name][node] = whole(allocatable, "count")
    for (_, name), raw in store.all(kinds.CSI_DRIVER).items():
        with reporting(warnings.append, f"CSIDriver {name} cannot be read"):
            if flag(mapping(raw, "spec"), "preventPodSchedulingIfMissing"):
                limits[name] |= {node: 0 for node in nodes if (name, node) not in installed}
    return dict(limits)


class Attachments:
    def __init__(self, store: Store, mounts: Mounts, limits: Limits) -> None:
        self._store, self._mounts, self._limits = store, mounts, limits

    def needs(self, pod: VolumeUser) -> tuple[dict[str, int], frozenset[str]]:
        """Its resources, and the nodes that have no place for a volume that it shares."""
        if not (disks := self._disks(pod)):
            return {}, frozenset()
        _, closed = self._kept
        own = Counter(resource_of(disk.driver) for disk in sorted(disks) if disk not in closed)
        return dict(own), frozenset().union(*(closed.get(disk, ()) for disk in disks))

    def room(self, driver: str) -> dict[str, int]:
        """On each node with a limit, for the volumes that pods are charged for."""
        kept, attached = self._kept[0], self._attached
        return {
            node: max(0, limit - len(attached.get((driver, node), ())) - len(kept.get((driver, node), ())))
            for node, limit in self._limits[driver].items()
        }

    def _disks(self, pod: VolumeUser) -> set[Disk]:
        if not self._limits:
            return set()
        disks = (*pod.disks, *map(self._disk, pod.claims))
        return {one for one in disks if one and one.driver in self._limits}

    def _disk(self, name: Name) -> Disk | None:
        if (claim := self._store.get(kinds.VOLUME_CLAIM, *name)) is None:
            return None
        if volume := self._store.get(kinds.VOLUME, "", claims.volume_named(claim) or ""):
            return claims.disk_of(volume)
        storage_class = self._store.get(kinds.STORAGE_CLASS, "", claims.class_of(claim) or "")
        driver = claims.driver_of(storage_class) if storage_class else None
        return Disk(driver, f"claim {'/'.join(name)}") if driver else None

    @cached_property
    def _attached(self) -> dict[tuple[str, str], set[Disk]]:
        """By driver and node. A volume stays attached for a while after its pod has gone."""
        attached = defaultdict(set)
        for pod in self._mounts.bound.values():
            with suppress(*FAULTS):
                for disk in self._disks(pod):
                    attached[disk.driver, str(pod.node)].add(disk)
        for raw in self._store.all(kinds.VOLUME_ATTACHMENT).values():
            with suppress(*FAULTS):
                spec = raw["spec"]
                volume = self._store.get(kinds.VOLUME, "", spec["source"]["persistentVolumeName"])
                if volume and (held := claims.disk_of(volume)):
                    attached[held.driver, str(spec["nodeName"])].add(held)
        return attached

    @cached_property
    def _kept(self) -> tuple[dict[tuple[str, str], set[Disk]], dict[Disk, set[str]]]:
        """The places that are kept, by driver and node. And for each such volume, the nodes without one."""
        waiting = []
        for pod in self._mounts.in_turn():
            with suppress(*FAULTS):
                waiting.append(self._disks(pod))
        kept: dict[tuple[str, str], set[Disk]] = defaultdict(set)
        closed: dict[Disk, set[str]] = {}
        if not any(waiting):
            return kept, closed
        users = Counter(disk for disks in (*waiting, *self._attached.values()) for disk in disks)
        ahead, turns = Counter[str](), _KEPT_FOR
        for disks in waiting:
            ahead |= Counter(disk.driver for disk in disks if users[disk] == 1)
            if turns and (new := {disk for disk in disks if users[disk] > 1 and disk not in closed}):
                turns -= 1
                closed |= {disk: set() for disk in new}
                for driver in {disk.driver for disk in new}:
                    own = {disk for disk in new if disk.driver == driver}
                    for node, limit in self._limits[driver].items():
                        there = self._attached.get((driver, node), set())
                        if len(there | own) + len(kept[driver, node]) + ahead[driver] <= limit:
                            kept[driver, node] |= own - there
                        else:
                            for disk in own - there:
                                closed[disk].add(node)
        return kept, closed
