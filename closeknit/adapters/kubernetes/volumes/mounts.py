"""Which pods use which claims and disks."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.faults import FAULTS
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, mapping, whole
from closeknit.adapters.kubernetes.objects.pods import LOWEST, PodInfo, scheduler_of
from closeknit.adapters.kubernetes.objects.store import Name, Store, has_ended
from closeknit.adapters.kubernetes.volumes.claims import Disk, in_tree_disk


class VolumeUser(NamedTuple):
    """A pod that has not ended, and has claims or disks."""

    name: Name
    node: str | None
    claims: tuple[Name, ...]
    disks: tuple[Disk, ...]
    """Those that its spec names itself."""
    spec: Raw
    turn: tuple[bool, int, str, Name]


def claims_of(pod: PodInfo) -> tuple[str, ...]:
    return _claims(pod.name, pod.spec)


def has_any(pod: PodInfo) -> bool:
    """Of the volumes that bear on its place."""
    return "volumes" in pod.spec and bool(claims_of(pod) or _disks(pod.spec))


def _claims(pod: str, spec: Raw) -> tuple[str, ...]:
    names = {}
    for volume in entries(spec, "volumes"):
        if "persistentVolumeClaim" in volume:
            names[str(volume["persistentVolumeClaim"]["claimName"])] = True
        elif "ephemeral" in volume:
            names[f"{pod}-{volume['name']}"] = True
    return tuple(names)


def _disks(spec: Raw) -> tuple[Disk, ...]:
    return tuple(filter(None, map(in_tree_disk, entries(spec, "volumes"))))


class Mounts:
    def __init__(self, store: Store, schedulers: frozenset[str] | None) -> None:
        self._store, self._schedulers = store, schedulers
        self.bound: dict[Name, VolumeUser] = {}
        self.waiting: dict[Name, VolumeUser] = {}
        """Only those that we place."""
        self._users: dict[Name, dict[Name, VolumeUser]] = defaultdict(dict)

    def users(self, claim: Name) -> list[VolumeUser]:
        return list(self._users[claim].values()) if claim in self._users else []

    def in_turn(self) -> list[VolumeUser]:
        return sorted(self.waiting.values(), key=lambda pod: pod.turn)

    def refresh(self, pods: Iterable[Name]) -> bool:
        """True if any of these has or had volumes."""
        stored, changed = self._store.all(kinds.POD), False
        for name in pods:
            if old := self.bound.pop(name, None) or self.waiting.pop(name, None):
                changed = True
                for claim in old.claims:
                    del self._users[claim][name]
                    if not self._users[claim]:
                        del self._users[claim]
            if (raw := stored.get(name)) and type(spec := raw.get("spec")) is dict and "volumes" in spec:
                with suppress(*FAULTS):  # its gang reports it
                    changed |= self._add(name, raw, spec)
        return changed

    def _add(self, name: Name, raw: Raw, spec: Raw) -> bool:
        claims, disks = tuple((name[0], claim) for claim in _claims(name[1], spec)), _disks(spec)
        if not (claims or disks) or has_ended(raw):
            return False
        node, metadata = spec.get("nodeName"), mapping(raw, "metadata")
        is_ours = self._schedulers is None or scheduler_of(spec) in self._schedulers
        if not node and (not is_ours or metadata.get("deletionTimestamp")):
            return False
        priority, created = whole(spec, "priority", 0, LOWEST), str(metadata.get("creationTimestamp") or "~")
        turn = bool(spec.get("schedulingGates")), -priority, created, name
        pod = VolumeUser(name, str(node) if node else None, claims, disks, spec, turn)
        (self.bound if node else self.waiting)[name] = pod
        for claim in claims:
            self._users[claim][name] = pod
        return True
