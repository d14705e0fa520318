"""A cluster's volumes: the questions that gangs ask of them, and what they add to a round."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from typing import NamedTuple

from closeknit.adapters.kubernetes.nodes.hosts import Host
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.edits import Hardware, altered, reusing
from closeknit.adapters.kubernetes.objects.fields import Raw
from closeknit.adapters.kubernetes.objects.kinds import Kind
from closeknit.adapters.kubernetes.objects.settings import ObjectSource
from closeknit.adapters.kubernetes.objects.store import Name, Store
from closeknit.adapters.kubernetes.volumes import attaching
from closeknit.adapters.kubernetes.volumes.attaching import Attachments, Limits
from closeknit.adapters.kubernetes.volumes.mounts import Mounts
from closeknit.adapters.kubernetes.volumes.offers import VolumeOffer
from closeknit.adapters.kubernetes.volumes.reach import NodeIndex, Nodes
from closeknit.adapters.kubernetes.volumes.supply import VolumeInventory, VolumeSupply
from closeknit.models import Gang, Node
from closeknit.models.limits import MAX_REPLICAS

_INVENTORY = (kinds.VOLUME, kinds.STORAGE_CLASS, kinds.CSI_DRIVER, kinds.STORAGE_CAPACITY)
_OTHERS = (kinds.VOLUME_CLAIM, kinds.CSI_NODE, kinds.VOLUME_ATTACHMENT)


class Unbound(NamedTuple):
    """What an unbound claim asks of its pod's node."""

    resources: tuple[str, ...] = ()
    nodes: Nodes | None = None
    """None if its class's topologies say all."""
    has_volumes: bool = False
    """Some pre-made volume suits it."""


class Storage:
    """What it works out is kept until one of its sources changes."""

    def __init__(self, store: Store, schedulers: frozenset[str] | None, source: ObjectSource) -> None:
        self._store, self._source = store, source
        self.mounts = Mounts(store, schedulers)
        self._hosts: Mapping[str, Host] = {}
        self._can_count = False
        self.reach = NodeIndex({})
        self._drivers: set[str] = set()
        """Those that machines count. One stays, since a machine that changes is indexed again."""
        self._nodes: tuple[Node, ...] = ()
        self.warnings: list[str] = []

    def refresh(
        self, changed: Mapping[Kind, Iterable[Name]], hosts: Mapping[str, Host], counts: bool
    ) -> bool:
        """True if an answer may have changed. With `counts`, these objects say what the nodes have."""
        stale: list[str] = []
        if hosts is not self._hosts or kinds.VOLUME in changed:
            self._hosts, self._can_count, self.reach = hosts, counts, NodeIndex(hosts)
            stale += "_inventory", "_limits"
        if not changed.keys().isdisjoint(_INVENTORY):
            stale.append("_inventory")
        if kinds.CSI_NODE in changed or kinds.CSI_DRIVER in changed:
            stale.append("_limits")
        if self.mounts.refresh(changed.get(kinds.POD, ())) or stale or not changed.keys().isdisjoint(_OTHERS):
            stale += "_supply", "_attachments"
        for name in stale:
            vars(self).pop(name, None)
        return bool(stale)

    @cached_property
    def _inventory(self) -> VolumeInventory:
        return VolumeInventory(self._store, self.reach, self._source)

    @cached_property
    def _supply(self) -> VolumeSupply:
        return VolumeSupply(self._store, self.mounts, self._inventory, self._can_count)

    @cached_property
    def _limits(self) -> Limits:
        self.warnings = []
        return attaching.limits_of(self._store, self._hosts, self.warnings) if self._can_count else {}

    @cached_property
    def _attachments(self) -> Attachments:
        return Attachments(self._store, self.mounts, self._limits)

    @property
    def offers(self) -> Mapping[Name, VolumeOffer]:
        return self._supply.offers

    # The questions.

    def holder(self, claim: Name, but: Name) -> str | None:
        """Another pod that is bound, and uses the claim."""
        bound = (one.name[1] for one in self.mounts.users(claim) if one.node and one.name != but)
        return min(bound, default=None)

    def kept_for(self, name: Name) -> Raw | None:
        claim = self._store.get(kinds.VOLUME_CLAIM, *name)
        return self._inventory.kept_for(name, claim) if claim else None

    def unbound(self, pod: Name, name: Name, class_name: str) -> Unbound:
        supply, claim = self._supply, self._store.get(kinds.VOLUME_CLAIM, *name) or {}
        if name in supply.charges:
            return Unbound(supply.charges[name], None, True)
        if (pod, name) in supply.nodes:
            return Unbound((), supply.nodes[pod, name], True)
        storage_class = self._store.get(kinds.STORAGE_CLASS, "", class_name) or {}
        made_for = self._inventory.offer(claim, storage_class).made_for
        return Unbound((), made_for if self._inventory.has_capacity_limits(storage_class) else None)

    def attached(self, name: Name) -> tuple[dict[str, int], Nodes]:
        pod = self.mounts.bound.get(name) or self.mounts.waiting.get(name)
        return self._attachments.needs(pod) if pod else ({}, frozenset())

    # The round.

    def over(self, hardware: Hardware, wanted: Iterable[str], gangs: Iterable[Gang]) -> Hardware:
        """With the resources that stand for volumes. A node has no limit, unless it says so itself."""
        (machines, nodes), wanted = hardware, set(wanted)
        if not wanted and not self._drivers:
            return hardware
        drivers = {name: one for one in self._limits if (name := attaching.resource_of(one)) in wanted}
        self._drivers.update(drivers)
        if unlimited := dict.fromkeys(sorted(self._drivers), MAX_REPLICAS):
            machines = {
                name: one.replace(resources=one.resources | unlimited) for name, one in machines.items()
            }
        amounts: dict[str, Mapping[str, float]] = {}
        amounts |= {name: self._supply.capacity[name] for name in sorted(wanted - drivers.keys())}
        amounts |= self._attachable(drivers, gangs) if drivers else {}
        alike = cache(lambda machine, own: machines[machine].resources | dict(own))

        def counting(node: Node) -> Node:
            own = tuple([(name, at[node.name]) for name, at in amounts.items() if node.name in at])
            return altered(node, {"resources": alike(node.machine, own)}) if own and node.machine else node

        if amounts:
            nodes = self._nodes = reusing(self._nodes, map(counting, nodes))
        return machines, nodes

    def _attachable(self, drivers: Mapping[str, str], gangs: Iterable[Gang]) -> dict[str, dict[str, float]]:
        """Only on nodes whose limit this round could reach. What running pods are charged is added back."""
        asked, held = Counter[str](), Counter[tuple[str, str]]()
        for gang in gangs:
            for role in gang.roles:
                for name in drivers.keys() & role.resources.keys():
                    each = int(role.resources[name])
                    nodes = [pod.node for pod in gang.placement if pod.role == role.name]
                    asked[name] += each * (role.replicas - len(nodes) * (not gang.movable))
                    held.update([(name, node) for node in nodes] * each)
        return {
            name: {
                node: room + held[name, node]
                for node, room in self._attachments.room(driver).items()
                if room < asked[name]
            }
            for name, driver in sorted(drivers.items())
            if asked[name]
        }
