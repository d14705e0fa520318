"""The nodes, devices and network of a snapshot, and the questions that gangs ask of them."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, TypeVar, cast

import orjson

from closeknit.adapters.core import gpu_models
from closeknit.adapters.kubernetes.devices.dra import extended
from closeknit.adapters.kubernetes.devices.dra.inventory import Coverage, Inventory, name_on
from closeknit.adapters.kubernetes.devices.dra.selection import Selection
from closeknit.adapters.kubernetes.devices.dra.slices import gpus_in
from closeknit.adapters.kubernetes.devices.sharing.cards import NVIDIA
from closeknit.adapters.kubernetes.nodes.hosts import Host, cut_short, host_of, is_node_name
from closeknit.adapters.kubernetes.nodes.machines import MachineFeatures, Machines, gpu_names
from closeknit.adapters.kubernetes.nodes.network import hypernodes
from closeknit.adapters.kubernetes.nodes.network.levels import SOURCES, Network, ResolvedLevel
from closeknit.adapters.kubernetes.nodes.shared_gpus import SharedGpus
from closeknit.adapters.kubernetes.objects import gpus, kinds
from closeknit.adapters.kubernetes.objects.edits import Hardware, altered, reusing
from closeknit.adapters.kubernetes.objects.exclusions import EXCLUSIVE
from closeknit.adapters.kubernetes.objects.faults import FAULTS, cause_of
from closeknit.adapters.kubernetes.objects.fields import Raw
from closeknit.adapters.kubernetes.objects.kinds import Kind
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.objects.selectors import PodSelector, Selectors
from closeknit.adapters.kubernetes.objects.settings import Settings
from closeknit.adapters.kubernetes.objects.store import Name, Store
from closeknit.adapters.kubernetes.volumes.storage import Storage
from closeknit.models import NODE, Gpu, Machine, Node, Role

_HARDWARE = (kinds.SLICE, kinds.DEVICE_CLASS, kinds.TAINT_RULE)
_BLANK = Node(name="blank")


_Question = TypeVar("_Question", bound=Callable[..., Any])


def _remembered(question: _Question) -> _Question:
    """Until the nodes or their devices change."""

    def answer(cluster: "ClusterIndex", *about: Hashable) -> Any:
        if (key := (question, about)) not in cluster._answers:
            cluster._answers[key] = question(cluster, *about)
        return cluster._answers[key]

    return cast(_Question, answer)


class ClusterIndex:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self.settings, self.source = store, settings, settings.source
        self.inventory = Inventory(store, settings.source)
        self.sharing = SharedGpus(store, self.inventory)
        self.choices: Mapping[Name, int] = {}
        """The variant of each pod that does not get its first."""
        self.storage = Storage(store, settings.schedulers, settings.source)
        self._stated: dict[str, Host] = {}
        self._faults: dict[str, str] = {}
        self._gone: dict[str, float] = {}
        self._built: tuple[MachineFeatures, dict[str, Machine]] | None = None
        self._nodes: tuple[Node, ...] = ()
        self._answers: dict[object, Any] = {}
        self._exact = Selectors()
        self.hosts: dict[str, Host] = {}
        self.stale_at: float | None = None
        self.network = Network(store, {}, settings)

    @property
    def warnings(self) -> list[str]:
        return [*self._faults.values(), *self.inventory.warnings, *self.network.warnings]

    def refresh(self, changed: Mapping[Kind, Iterable[Name]], now: float) -> bool:
        """True if an answer may have changed."""
        moved = self._refresh_nodes(changed, now)
        moved |= self.sharing.refresh(changed.get(kinds.POD, ()), self.hosts)
        return self.storage.refresh(changed, self.hosts, self.owns_hardware()) or moved

    def _refresh_nodes(self, changed: Mapping[Kind, Iterable[Name]], now: float) -> bool:
        self.inventory.refresh(changed)
        for _, name in changed.get(kinds.NODE, ()):
            self._read(name)
        expired = self.stale_at is not None and self.stale_at <= now
        if not expired and changed.keys().isdisjoint((kinds.NODE, *_HARDWARE, *SOURCES)):
            return False
        grace = self.settings.not_ready_grace
        unready = self._stated.items() if self.source.has_clock else ()
        ends = {name: host.unready_since + grace for name, host in unready if host.unready_since is not None}
        self._gone = {name: end for name, end in ends.items() if end <= now}
        self.stale_at = min((end for end in ends.values() if end > now), default=None)
        hosts = {name: self._stated[name] for name in sorted(self._stated) if name not in self._gone}
        if not hosts and not self.source.is_complete:
            names = sorted({*self.inventory.on_node, *hypernodes.named_nodes(self._store)})
            hosts = {name: Host(name, {}) for name in names if is_node_name(name)}
            hosts |= {name: Host(name, own) for name, own in self.settings.context.node_labels().items()}
        moved = hosts.keys() != self.hosts.keys() or any(
            (host.labels, host.ip) != (self.hosts[name].labels, self.hosts[name].ip)
            for name, host in hosts.items()
        )
        if moved or not changed.keys().isdisjoint(SOURCES):
            self.network = Network(self._store, hosts, self.settings)
        self.hosts, self._built, self._answers = hosts, None, {}
        return True

    def _read(self, name: str) -> None:
        self._stated.pop(name, None)
        self._faults.pop(name, None)
        if raw := self._store.get(kinds.NODE, "", name):
            try:
                self._stated[name] = host_of(name, raw, self.source.has_binder)
                if warning := cut_short(self._stated[name]):
                    self._faults[name] = warning
            except FAULTS as fault:
                self._stated[name] = Host(name, {}, unschedulable=True)
                self._faults[name] = f"Node {name} takes no pods: {cause_of(fault)}"

    def make_room_for(self, levels: frozenset[str]) -> bool:
        if changed := self.network.make_room_for(levels):
            self._built = None
        return changed

    def tell_apart_by(self, selectors: set[PodSelector]) -> bool:
        """True if they are new."""
        if changed := selectors != self._exact.all:
            self._exact = Selectors(selectors)
        return changed

    def build(self, features: MachineFeatures) -> Hardware:
        if self._built is None or self._built[0] != features:
            served = {name: one for name in features.resources if (one := self._serving(name))}
            machines = Machines(self.inventory, features, served, self.counting()[0])
            topologies = self.network.topologies()
            nodes = (self._node(host, machines, topologies[name]) for name, host in self.hosts.items())
            self._nodes, self._built = reusing(self._nodes, nodes), (features, machines.all)
        return self._built[1], self._nodes

    def _node(self, host: Host, machines: Machines, topology: dict[str, str]) -> Node:
        try:
            machine = machines.name_for(host)
        except FAULTS as fault:
            machine, self._faults[host.name] = None, f"Node {host.name} takes no pods: {cause_of(fault)}"
        stated: Raw = {"machine": machine, "topology": topology, "labels": host.labels, "taints": host.taints}
        stated |= {"ip": host.ip, "unschedulable": host.unschedulable}
        return altered(_BLANK, {"name": host.name} | {key: value for key, value in stated.items() if value})

    def model_of(self, host: Host) -> str | None:
        """Of its GPUs. Empty if it has none."""
        slices = self.inventory.on_node.get(host.name, ())
        own = [one.model for each in slices for one in each.shape.devices if isinstance(one, Gpu)]
        if not own and not host.plugin_gpus:
            return ""
        return next(iter(own), None) or gpus.model_of(host.labels)

    # The questions. A gang is translated again when an answer that it got changes.

    def has_node(self, name: str) -> bool:
        """Other files may list the nodes."""
        return name in self.hosts or not (self._stated or self.source.is_complete)

    def gone_since(self, node: str) -> float | None:
        return self._gone.get(node)

    @_remembered
    def counting(self) -> tuple[bool, bool, bool]:
        """Whether the nodes limit their pods, state other resources, and can be given host ports."""
        stated = [host.allocatable for host in self._stated.values() if host.allocatable]
        others = bool(stated) or not self.inventory.on_node or self.source.is_complete
        return any("pods" in one.resources for one in stated), others, self.owns_hardware()

    def owns_hardware(self) -> bool:
        return bool(self._stated or self.inventory.on_node or self.source.is_complete)

    @_remembered
    def gpu_source(self, source: str | Selection) -> tuple[bool, bool]:
        """Whether all GPUs serve this extended resource or selection, and whether a kubelet picks any."""
        selection = source if isinstance(source, Selection) else self._serving(source)
        serves_all, picks = True, not self.inventory.on_node
        for name, host in self.hosts.items():
            slices, plugins = self.inventory.on_node.get(name, ()), host.plugin_gpus
            served = plugins.get(source, 0) if isinstance(source, str) else 0
            picks |= served > 0
            if selection and not served:
                masks = zip(slices, self.inventory.masks(selection, slices), strict=True)
                served = sum((mask & one.shape.gpus).bit_count() for one, mask in masks)
            there = gpus_in(slices) or sum(plugins.values())
            serves_all &= served >= there and not (source == NVIDIA and host.slots)
        return serves_all, picks

    def _serving(self, resource: str) -> Selection | None:
        """The class that serves an extended resource. The binder makes no claims, so only in files."""
        if self.source.has_binder or resource.startswith(EXCLUSIVE) or not gpus.is_gpu(resource):
            return None
        if name := self.class_for(resource):
            return Selection(name)
        is_unknown = not self._stated or not self._store.all(kinds.DEVICE_CLASS)
        likely = Selection(f"gpu.{resource.partition('/')[0]}")
        return likely if is_unknown and self.inventory.on_node else None

    def class_for(self, resource: str, node: str | None = None) -> str | None:
        """The DeviceClass that serves an extended resource, on this node or wherever no plugin does."""
        name = extended.class_of(resource, self._explicit_classes())
        if not name or (node in self.hosts and self.hosts[node].offers(resource)):
            return None
        return name if self.owns_hardware() else None

    @_remembered
    def _explicit_classes(self) -> dict[str, str]:
        return extended.explicit_classes(self._store)

    @_remembered
    def has_plugin(self, resource: str) -> bool:
        return any(host.offers(resource) for host in self.hosts.values())

    def choice(self, pod: Name) -> int:
        return self.choices.get(pod, 0)

    def first_open(self, spelled: bytes, nodes: tuple[str, ...]) -> str | None:
        """The first of these nodes that a role could use, if nothing ran there and devices did not count."""
        role = Role.parse(orjson.loads(spelled) | {"name": "any"})
        return next((name for name in nodes if name in self.hosts and self.hosts[name].suits(role)), None)

    def reach(self, selection: Selection) -> Coverage:
        """Where other files describe the nodes, a plain claim of GPUs takes the GPUs that they have."""
        name = selection.device_class
        if selection == Selection(name) and name.startswith("gpu.") and not self.owns_hardware():
            return Coverage(None, ("gpus",), True)
        return self.inventory.reach(selection)

    def models_called(self, name: str) -> list[str]:
        return gpu_models.models_called(name, self._models())

    @_remembered
    def _models(self) -> set[str]:
        slices = (one for own in self.inventory.on_node.values() for one in own)
        stated = {gpu.model for one in slices for gpu in one.shape.devices if isinstance(gpu, Gpu)}
        return {model for model in (*stated, *map(self.model_of, self.hosts.values())) if model}

    @_remembered
    def most_gpus(self) -> int:
        of_plugins = (sum(host.plugin_gpus.values()) for host in self.hosts.values())
        return max([*of_plugins, *map(gpus_in, self.inventory.on_node.values())], default=0)

    def level(self, key: str) -> ResolvedLevel:
        return self.network.level(key)

    def level_called(self, name: str) -> str:
        """`leaf` stands for the one level whose label ends in `/leaf` or `-leaf`."""
        levels = *self.network.main, *self.network.side
        found = [level for level in levels if level.endswith((f"/{name}", f"-{name}"))]
        return found[0] if len(found) == 1 and name not in self.network.main else name

    def main_level_called(self, name: str) -> str | None:
        level = self.level(self.level_called(name)).name
        return level if level in (*self.network.main, NODE) else None

    @_remembered
    def gpus_in_service(self) -> dict[str, tuple[str, ...]]:
        """By node, those that it offers and has not tainted. A device plugin's are only a number."""
        found = {}
        for name, host in self.hosts.items():
            slices = self.inventory.on_node.get(name, [])
            tainted = {
                name_on(slices, one, one.shape.devices[at].name)
                for one in slices
                for at, taint in one.shape.taints
                if taint.get("effect") in ("NoSchedule", "NoExecute")
            }
            found[name] = tuple([gpu for gpu in gpu_names(host, slices) if gpu not in tainted])
        return found

    def tier(self, tier: int) -> str | ResolvedLevel:
        return self.network.tier(tier)

    def outside(self, level: str) -> list[str]:
        return self.network.outside.get(level, [])

    def narrowest_for(self, nodes: int) -> list[str]:
        return self.network.narrowest_for(nodes)

    def sides(self, pods: tuple[PodInfo, ...]) -> tuple[int, ...]:
        """Which of a gang's pods the round's hard rules tell apart."""
        return self._exact.sides(pods)

    def nvlink_level(self) -> str | None:
        return next(iter(self.network.nvlink), None)
