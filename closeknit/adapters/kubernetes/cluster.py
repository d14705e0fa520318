"""The nodes, devices and network of a snapshot, and the questions that gangs ask of them."""

from collections.abc import Iterable, Mapping
from typing import Any

import orjson

from closeknit.adapters.core import gpu_models
from closeknit.adapters.kubernetes.devices.dra import extended
from closeknit.adapters.kubernetes.devices.dra.inventory import Coverage, Inventory
from closeknit.adapters.kubernetes.devices.dra.selection import Selection
from closeknit.adapters.kubernetes.devices.sharing.cards import NVIDIA
from closeknit.adapters.kubernetes.nodes.hosts import Host, cut_short, host_of, is_node_name
from closeknit.adapters.kubernetes.nodes.machines import MachineFeatures, Machines
from closeknit.adapters.kubernetes.nodes.network import hypernodes
from closeknit.adapters.kubernetes.nodes.network.levels import SOURCES, Network, ResolvedLevel
from closeknit.adapters.kubernetes.nodes.shared_gpus import SharedGpus
from closeknit.adapters.kubernetes.objects import gpus, kinds
from closeknit.adapters.kubernetes.objects.edits import altered
from closeknit.adapters.kubernetes.objects.exclusions import EXCLUSIVE
from closeknit.adapters.kubernetes.objects.fields import FAULTS, cause_of
from closeknit.adapters.kubernetes.objects.kinds import Kind
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.objects.selectors import PodSelector, Selectors
from closeknit.adapters.kubernetes.objects.settings import Settings
from closeknit.adapters.kubernetes.objects.store import Name, Store
from closeknit.adapters.kubernetes.volumes.storage import Storage
from closeknit.models import Gpu, Machine, Node, Role

_HARDWARE = (kinds.SLICE, kinds.DEVICE_CLASS, kinds.TAINT_RULE)
_BLANK = Node(name="blank")


class ClusterIndex:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self.settings = store, settings
        self.inventory = Inventory(store, settings.live)
        self.sharing = SharedGpus(store, self.inventory)
        self.choices: Mapping[Name, int] = {}
        """The variant of each pod that does not get its first."""
        self.storage = Storage(store, settings.schedulers, settings.live)
        self._stated: dict[str, Host] = {}
        self._faults: dict[str, str] = {}
        self._gone: dict[str, float] = {}
        self._built: tuple[MachineFeatures, dict[str, Machine], tuple[Node, ...]] | None = None
        self._nodes: dict[str, Node] = {}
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
        unready = self._stated.items() if self.settings.live else ()
        ends = {name: host.unready_since + grace for name, host in unready if host.unready_since is not None}
        self._gone = {name: end for name, end in ends.items() if end <= now}
        self.stale_at = min((end for end in ends.values() if end > now), default=None)
        hosts = {name: self._stated[name] for name in sorted(self._stated) if name not in self._gone}
        if not hosts and not self.settings.live:
            stated = {name: raw for (_, name), raw in self._store.all(kinds.HYPER_NODE).items()}
            names = sorted({*self.inventory.on_node, *hypernodes.named_nodes(stated)})
            hosts = {name: Host(name, {}) for name in names if is_node_name(name)}
            if elsewhere := self.settings.elsewhere:
                hosts |= {name: Host(name, labels) for name, labels in elsewhere.labels().items()}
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
                self._stated[name] = host_of(name, raw, self.settings.live)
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

    def build(self, wants: MachineFeatures) -> tuple[dict[str, Machine], tuple[Node, ...]]:
        """A node that has not changed is the same object as before."""
        if self._built is None or self._built[0] != wants:
            served = {name: one for name in wants.resources if (one := self._serving(name))}
            machines = Machines(self.inventory, wants, served, self.counting()[0])
            topologies, old, self._nodes = self.network.topologies(), self._nodes, {}
            for name, host in self.hosts.items():
                try:
                    machine = machines.name_for(host)
                except FAULTS as fault:
                    machine, self._faults[name] = None, f"Node {name} takes no pods: {cause_of(fault)}"
                stated = {
                    "machine": machine,
                    "topology": topologies[name],
                    "labels": host.labels,
                    "taints": host.taints,
                    "ip": host.ip,
                    "unschedulable": host.unschedulable,
                }
                node = altered(_BLANK, {"name": name} | {k: v for k, v in stated.items() if v})
                self._nodes[name] = old[name] if name in old and vars(old[name]) == vars(node) else node
            self._built = wants, machines.all, tuple(self._nodes.values())
        return self._built[1:]

    def model_of(self, host: Host) -> str | None:
        """Of its GPUs. Empty if it has none."""
        slices = self.inventory.on_node.get(host.name, ())
        own = [one.model for each in slices for one in each.shape.devices if isinstance(one, Gpu)]
        if not own and not (host.allocatable and host.allocatable.gpus):
            return ""
        return next(iter(own), None) or gpus.model_of(host.labels)

    # The questions. A gang is translated again when an answer that it got changes.

    def has_node(self, name: str) -> bool:
        """Other files may list the nodes."""
        return name in self.hosts or not (self._stated or self.settings.live)

    def gone_since(self, node: str) -> float | None:
        return self._gone.get(node)

    def counting(self) -> tuple[bool, bool, bool]:
        """Whether the nodes limit their pods, state other resources, and can be given host ports."""
        if "counting" not in self._answers:
            stated = [host.allocatable for host in self._stated.values() if host.allocatable]
            pods = any("pods" in one.resources for one in stated)
            others = bool(stated) or not self.inventory.on_node or self.settings.live
            self._answers["counting"] = pods, others, self.owns_hardware()
        return self._answers["counting"]  # type: ignore[no-any-return]

    def owns_hardware(self) -> bool:
        return bool(self._stated or self.inventory.on_node or self.settings.live)

    def gpu_source(self, source: str | Selection) -> tuple[bool, bool]:
        """Whether all GPUs serve this extended resource or selection, and whether a kubelet picks any."""
        if (source,) not in self._answers:
            selection = source if isinstance(source, Selection) else self._serving(source)
            serves_all, picks = True, not self.inventory.on_node
            for name, host in self.hosts.items():
                slices = self.inventory.on_node.get(name, ())
                plugins = host.allocatable.gpus if host.allocatable else {}
                served = plugins.get(source, 0) if isinstance(source, str) else 0
                picks |= served > 0
                if selection and not served:
                    masks = zip(slices, self.inventory.masks(selection, slices), strict=True)
                    served = sum((mask & one.shape.gpus).bit_count() for one, mask in masks)
                there = sum(one.shape.gpus.bit_count() for one in slices) or sum(plugins.values())
                serves_all &= served >= there and not (source == NVIDIA and host.slots)
            self._answers[source,] = serves_all, picks
        return self._answers[source,]  # type: ignore[no-any-return]

    def _serving(self, resource: str) -> Selection | None:
        """The class that serves an extended resource. The binder makes no claims, so only in files."""
        if self.settings.live or resource.startswith(EXCLUSIVE) or not gpus.is_gpu(resource):
            return None
        if name := self.class_for(resource):
            return Selection(name)
        is_unknown = not self._stated or not self._store.all(kinds.DEVICE_CLASS)
        return (
            Selection(f"gpu.{resource.partition('/')[0]}") if is_unknown and self.inventory.on_node else None
        )

    def class_for(self, resource: str, node: str | None = None) -> str | None:
        """The DeviceClass that serves an extended resource, on this node or wherever no plugin does."""
        if "classes" not in self._answers:
            self._answers["classes"] = extended.explicit_classes(self._store)
        name = extended.class_of(resource, self._answers["classes"])
        if not name or (node in self.hosts and self.hosts[node].offers(resource)):
            return None
        return name if self.owns_hardware() else None

    def has_plugin(self, resource: str) -> bool:
        if ("plugin", resource) not in self._answers:
            self._answers["plugin", resource] = any(host.offers(resource) for host in self.hosts.values())
        return bool(self._answers["plugin", resource])

    def choice(self, pod: Name) -> int:
        return self.choices.get(pod, 0)

    def first_open(self, spelled: bytes, nodes: tuple[str, ...]) -> str | None:
        """The first of these nodes that a role could use, if nothing ran there and devices did not count."""
        role = Role.parse(orjson.loads(spelled) | {"name": "any"})
        return next((name for name in nodes if name in self.hosts and self.hosts[name].suits(role)), None)

    def reach(self, selection: Selection) -> Coverage:
        """Where other files describe the nodes, a plain claim of GPUs takes the GPUs that they have."""
        is_plain = selection == Selection(selection.device_class) and selection.device_class.startswith(
            "gpu."
        )
        if is_plain and not self.owns_hardware():
            return Coverage(None, ("gpus",), True)
        return self.inventory.reach(selection)

    def models_called(self, name: str) -> list[str]:
        if "models" not in self._answers:
            slices = (one for own in self.inventory.on_node.values() for one in own)
            stated = {gpu.model for one in slices for gpu in one.shape.devices if isinstance(gpu, Gpu)}
            self._answers["models"] = {*stated, *map(self.model_of, self.hosts.values())} - {None, ""}
        return gpu_models.models_called(name, self._answers["models"])

    def most_gpus(self) -> int:
        if "most" not in self._answers:
            counts = [sum(host.allocatable.gpus.values()) for host in self.hosts.values() if host.allocatable]
            counts += [
                sum(one.shape.gpus.bit_count() for one in own) for own in self.inventory.on_node.values()
            ]
            self._answers["most"] = max(counts, default=0)
        return int(self._answers["most"])

    def level(self, key: str) -> ResolvedLevel:
        return self.network.level(key)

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
