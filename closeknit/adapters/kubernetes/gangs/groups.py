"""The pods by gang. A group is translated again only if its pods, or something that it read, have changed."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache

from closeknit.adapters.kubernetes.cluster import ClusterIndex
from closeknit.adapters.kubernetes.devices.dra.guards import is_guard
from closeknit.adapters.kubernetes.drafts.entry import GangEntry
from closeknit.adapters.kubernetes.drafts.tracker import DependencyTracker
from closeknit.adapters.kubernetes.gangs import standalone_pods, translating
from closeknit.adapters.kubernetes.gangs.unmanaged_pods import claim_entries
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.faults import FAULTS, cause_of, reporting
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.objects.store import Name, Store
from closeknit.adapters.kubernetes.workloads import dialects

_GroupKey = tuple[str, str, object]
"""A namespace, a name, and the dialect that gave the name."""


@dataclass(slots=True)
class GroupState:
    members: dict[str, PodInfo] = field(default_factory=dict)
    tracker: DependencyTracker | None = None
    """None until it is translated."""
    entries: list[GangEntry] = field(default_factory=list)
    node: str | None = None
    """That of a pod that shares the tracker of one like it."""


class GroupIndex:
    def __init__(self, store: Store, cluster: ClusterIndex) -> None:
        self._store, self._cluster = store, cluster
        self._keys: dict[Name, _GroupKey] = {}
        self._groups: dict[_GroupKey, GroupState] = {}
        self._claims: dict[Name, GroupState] = {}

    def __iter__(self) -> Iterator[PodInfo]:
        return (pod for group in self._groups.values() for pod in group.members.values())

    def regroup(self, pods: Iterable[Name]) -> None:
        stored, groups = self._store.all(kinds.POD), self._groups
        for name in pods:
            if (old := self._keys.pop(name, None)) is not None:
                del groups[old].members[name[1]]
                groups[old].tracker = None
            if raw := stored.get(name):
                pod = PodInfo(*name, raw)
                try:
                    pod.read()
                    key = (pod.namespace, *dialects.gang_of(pod, self._store))
                except FAULTS as fault:
                    key, pod.fault = (*name, None), cause_of(fault)
                group = groups.get(key) or groups.setdefault(key, GroupState())
                group.members[pod.name], group.tracker, self._keys[name] = pod, None, key
            if old is not None and not groups[old].members:
                del groups[old]

    def forget_stale(self) -> None:
        is_stale, is_plain = cache(DependencyTracker.is_stale), self._is_plain
        for group in (*self._groups.values(), *self._claims.values()):
            if group.tracker and (is_stale(group.tracker) or (group.node and not is_plain(group.node))):
                group.tracker = None

    def retranslated(self) -> list[GroupState]:
        self.forget_stale()
        return self.translated()

    def _is_plain(self, node: str) -> bool:
        """Alike pods take the same of all such nodes."""
        return self._cluster.has_node(node) and not self._cluster.sharing.is_shared(node)

    def _translate(self, key: _GroupKey, group: GroupState, models: dict[Hashable, GroupState]) -> None:
        members = list(group.members.values())
        pod = members[0]
        is_plain = not pod.node or self._is_plain(pod.node)
        is_movable = self._cluster.settings.all_movable
        likeness = standalone_pods.likeness(pod, is_movable) if key[2] is None and is_plain else None
        if model := models.get(likeness):
            with suppress(*FAULTS):  # the long way reports it
                group.entries = [standalone_pods.entry_like(model.entries[0], pod)]
                group.tracker, group.node = model.tracker, pod.node
                return
        group.tracker, group.node = DependencyTracker(self._store, self._cluster, key[0]), None
        group.entries = translating.entries_of(group.tracker, f"{key[0]}/{key[1]}", key[2], members)
        if likeness and group.entries and not group.entries[0].is_doubtful and not group.tracker.names_a_pod:
            models[likeness] = group

    def translated(self) -> list[GroupState]:
        """With a group for each allocated claim that no one pod holds."""
        held: set[Name] = set()
        models: dict[Hashable, GroupState] = {}
        for key, group in self._groups.items():
            if group.tracker is None:
                self._translate(key, group, models)
            for entry in group.entries:
                if entry.claims:
                    held.update([(key[0], claim) for claim in entry.claims])
        claims = self._store.all(kinds.CLAIM).items()
        unheld = ((name, raw) for name, raw in claims if name not in held and raw.get("status"))
        self._claims = {name: self._claim(name) for name, raw in unheld if not is_guard(raw)}
        return [*self._groups.values(), *self._claims.values()]

    def _claim(self, name: Name) -> GroupState:
        if (group := self._claims.get(name)) is None or group.tracker is None:
            tracker = DependencyTracker(self._store, self._cluster, name[0])
            group = GroupState(tracker=tracker)
            with reporting(tracker.warn, f"the devices of ResourceClaim {'/'.join(name)} are not counted"):
                group.entries = claim_entries(tracker, name[1], tracker.get(kinds.CLAIM, name[1]) or {})
        return group
