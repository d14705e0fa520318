"""The raw objects, and which of them have changed in a way that bears on scheduling."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from closeknit.adapters.kubernetes.objects.faults import FAULTS
from closeknit.adapters.kubernetes.objects.fields import Raw, condition, entries, mapping
from closeknit.adapters.kubernetes.objects.kinds import KINDS, NODE, POD, Kind, kind_of
from closeknit.adapters.kubernetes.objects.pods import ENDED
from closeknit.adapters.kubernetes.objects.steering import as_scheduled, is_steered

Name = tuple[str, str]
"""A namespace, which is empty for a kind that has none, and a name."""

_METADATA = ("uid", "labels", "annotations", "deletionTimestamp", "ownerReferences")
_CONTENT = (
    *("spec", "data", "binaryData", "value", "globalDefault", "volumeBindingMode", "allowedTopologies"),
    *("provisioner", "capacity", "maximumVolumeSize", "overhead", "scheduling"),
)


def name_of(kind: Kind, raw: Raw) -> Name:
    metadata = raw["metadata"]
    return (metadata.get("namespace") or "default") if kind.namespaced else "", metadata["name"]


def has_ended(pod: Raw) -> bool:
    return mapping(pod, "status").get("phase") in ENDED


def _bearing(kind: Kind, raw: Raw) -> list[object]:
    status = mapping(raw, "status")
    found = [*map(raw["metadata"].get, _METADATA), *map(raw.get, _CONTENT), *map(status.get, kind.status)]
    if kind is NODE:
        found.append(condition(raw, "Ready").get("status"))
    elif kind is POD:
        found += has_ended(raw), status.get("resourceClaimStatuses")
        found += status.get("extendedResourceClaimStatus"), status.get("nominatedNodeName")
        found.append(condition(raw, "PodResizePending").get("reason"))
        for one in (status, *entries(status, "containerStatuses"), *entries(status, "initContainerStatuses")):
            found += one.get("allocatedResources"), one.get("resources")
    return found


class Store:
    def __init__(self) -> None:
        self._objects: dict[Kind, dict[Name, Raw]] = {kind: {} for kind in KINDS}
        self._changed: dict[Kind, dict[Name, None]] = defaultdict(dict)

    def put(self, raw: Raw) -> bool:
        """Add or replace an object, which must not change afterwards. False if no round would differ."""
        kind = kind_of(raw)
        return kind is not None and self.put_as(kind, name_of(kind, raw), raw)

    def put_as(self, kind: Kind, name: Name, raw: Raw) -> bool:
        objects = self._objects[kind]
        old, objects[name] = objects.get(name), raw
        try:
            if kind is POD and is_steered(raw):
                objects[name] = raw = as_scheduled(raw)
            if old is not None and _bearing(kind, old) == _bearing(kind, raw):
                return False
        except FAULTS:
            pass  # whoever reads it says what is wrong
        self._changed[kind][name] = None
        return True

    def drop(self, raw: Raw) -> bool:
        kind = kind_of(raw)
        if kind is None or self._objects[kind].pop(name := name_of(kind, raw), None) is None:
            return False
        self._changed[kind][name] = None
        return True

    def get(self, kind: Kind, namespace: str, name: str) -> Raw | None:
        return self._objects[kind].get((namespace if kind.namespaced else "", name))

    def all(self, kind: Kind) -> Mapping[Name, Raw]:
        return self._objects[kind]

    def _take_changes(self, everything: bool) -> dict[Kind, dict[Name, None]]:
        changed, self._changed = self._changed, defaultdict(dict)
        if everything:
            return {kind: dict.fromkeys(objects) for kind, objects in self._objects.items()}
        return dict(changed)


class Key(NamedTuple):
    kind: Kind
    namespace: str
    """Empty for a kind without namespaces."""
    name: str

    def __str__(self) -> str:
        return f"{self.kind.name} {self.namespace}{'/' if self.namespace else ''}{self.name}"
