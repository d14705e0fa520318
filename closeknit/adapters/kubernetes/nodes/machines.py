"""A node's allocatable resources and its devices, as a machine that alike nodes share."""

from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any

from closeknit.adapters.fabric.names import natural
from closeknit.adapters.kubernetes.devices.dra.extended import IMPLICIT
from closeknit.adapters.kubernetes.devices.dra.inventory import Inventory, name_on
from closeknit.adapters.kubernetes.devices.dra.selection import Selection
from closeknit.adapters.kubernetes.devices.dra.slices import DeviceSlice
from closeknit.adapters.kubernetes.devices.sharing import hami, kai
from closeknit.adapters.kubernetes.devices.sharing.cards import NVIDIA, WHOLE, Card, sized
from closeknit.adapters.kubernetes.nodes.hosts import Host
from closeknit.adapters.kubernetes.objects import gpus
from closeknit.adapters.kubernetes.objects.selectors import shortened
from closeknit.models import Device, Gpu, Machine, Nic
from closeknit.models.limits import MAX_GPUS_PER_NODE, MAX_REPLICAS

_PLENTY = 10**12


@dataclass(frozen=True)
class MachineFeatures:
    """What the gangs ask by. Machines say no more than this, so that as many as possible are alike."""

    selections: frozenset[Selection] = frozenset()
    attributes: frozenset[str] = frozenset()
    resources: frozenset[str] = frozenset()
    """Host ports, the GPU resources that not all GPUs serve, and those by which pods share them."""


class Machines:
    def __init__(
        self, inventory: Inventory, features: MachineFeatures, served: dict[str, Selection], pods: bool
    ) -> None:
        """`served` has the extended resources that DRA serves. With `pods`, every machine limits its pods."""
        self._inventory, self._features, self._served, self._pods = inventory, features, served, pods
        self._selections = sorted({*features.selections, *served.values()}, key=lambda one: one.name)
        self._attributes = sorted(features.attributes)
        self._kai_sizes = {name for name in features.resources if name.startswith(kai.MEMORY)}
        self._names: dict[object, str] = {}
        self._hardware: dict[object, dict[str, Any]] = {}
        self._stems: Counter[str] = Counter()
        self.all: dict[str, Machine] = {}

    def name_for(self, host: Host) -> str | None:
        slices = self._inventory.on_node.get(host.name, [])
        if host.allocatable is None and not slices:
            return None
        counters = self._inventory.counters.get(host.name, {})
        labelled = _count(host), gpus.model_of(host.labels), gpus.memory_of(host.labels), self._cards(host)
        masks = tuple([self._inventory.masks(one, slices) for one in self._selections])
        groups = tuple([_numbered(one.values(name) for one in slices) for name in self._attributes])
        pools = tuple([(one.shape, one.pool != one.node and one.pool) for one in slices])
        hardware = labelled, pools, masks, groups, tuple(counters.items())
        if (name := self._names.get((hardware, host.allocatable))) is None:
            if hardware not in self._hardware:
                devices = self._devices(slices, masks, groups, counters)
                self._hardware[hardware] = _sorted_out(devices, *labelled) | {"counters": counters}
            fields = self._hardware[hardware]
            machine = Machine.parse(fields | {"resources": self._resources(host, fields["gpus"])})
            name = self._names[hardware, host.allocatable] = self._named(host, machine)
        return name

    def _cards(self, host: Host) -> tuple[Card, ...]:
        cards = host.cards.each if host.cards else ()
        size = kai.size_of(host.labels) if self._kai_sizes else 0
        if (name := sized(kai.MEMORY, size)) in self._kai_sizes:
            cards = cards or (Card(),) * _count(host)
            return tuple(card._replace(resources=(*card.resources, (name, size))) for card in cards)
        return cards

    def _named(self, host: Host, machine: Machine) -> str:
        plain = f"{len(machine.gpus)}x{machine.gpus[0].model or 'gpu'}" if machine.gpus else "cpu"
        stem = shortened(host.labels.get("node.kubernetes.io/instance-type") or plain.replace(" ", "-"), 200)
        self._stems[stem] += 1
        name = stem if self._stems[stem] == 1 else f"{stem}~{self._stems[stem]}"
        self.all[name] = machine
        return name

    def _resources(self, host: Host, own: tuple[Gpu, ...]) -> dict[str, float]:
        resources: dict[str, float] = {"pods": MAX_REPLICAS} if self._pods else {}
        resources |= host.allocatable.resources if host.allocatable else {}
        classes = Counter(name for gpu in own for name in gpu.classes)
        for name in sorted(self._features.resources - self._kai_sizes):
            if name.startswith(IMPLICIT):
                resources[name] = classes[name.removeprefix(IMPLICIT)]
            elif gpus.is_gpu(name):
                served = classes[self._served[name].name] if name in self._served else 0
                resources[name] = host.plugin_gpus.get(name) or served
            elif name in hami.RESOURCES:  # its cards limit these, and queues count them
                resources[name] = _PLENTY if host.cards else 0
            else:
                resources[name] = 1
        if WHOLE in resources:
            resources |= {WHOLE: resources[NVIDIA], NVIDIA: host.slots or resources[NVIDIA]}
        return resources

    def _devices(
        self,
        slices: list[DeviceSlice],
        masks: tuple[tuple[int, ...], ...],
        groups: tuple[tuple[tuple[str | None, ...], ...], ...],
        counters: dict[str, float],
    ) -> list[Device]:
        devices: dict[str, Device] = {}
        for number, one in enumerate(slices):
            for at, device in enumerate(one.shape.devices):
                selecting = zip(self._selections, masks, strict=True)
                classes = [selection.name for selection, mask in selecting if mask[number] >> at & 1]
                values = zip(self._attributes, (group[number][at] for group in groups), strict=True)
                drawn = {name: amount for name, amount in device.consumes.items() if name in counters}
                fields = {
                    "name": name_on(slices, one, device.name),
                    "classes": tuple(classes) if drawn == device.consumes else (),
                    "attributes": device.attributes | {key: value for key, value in values if value},
                    "consumes": drawn,
                }
                if isinstance(device, Gpu):
                    peers = (name_on(slices, one, peer) for peer in device.nvlink_peers)
                    fields["nvlink_peers"] = tuple(peers)
                devices.setdefault(str(fields["name"]), device.model_copy(update=fields))
        return [devices[name] for name in sorted(devices, key=natural)]


def _numbered(columns: Iterable[list[str | None]]) -> tuple[tuple[str | None, ...], ...]:
    """Only equality within a node matters, and values such as UUIDs would make every node unlike."""
    numbers: dict[str, str] = {}
    return tuple(tuple(one and numbers.setdefault(one, str(len(numbers))) for one in own) for own in columns)


def _count(host: Host) -> int:
    return min(sum(host.plugin_gpus.values()), MAX_GPUS_PER_NODE)


def _plain_names(count: int, taken: Container[str]) -> list[str]:
    return [f"gpu-{n}" + "'" * (f"gpu-{n}" in taken) for n in range(count)]


def gpu_names(host: Host, slices: list[DeviceSlice]) -> list[str]:
    """As its machine has them."""
    devices = {name_on(slices, one, device.name): device for one in slices for device in one.shape.devices}
    own = [name for name, device in devices.items() if isinstance(device, Gpu)]
    return sorted(own, key=natural) or _plain_names(_count(host), devices)


def _sorted_out(
    devices: list[Device], count: int, model: str | None, memory: float | None, cards: tuple[Card, ...]
) -> dict[str, Any]:
    """The ResourceSlices know the GPUs best. Whoever shares them out, and the labels, fill in the rest."""
    own = [device for device in devices if isinstance(device, Gpu)]
    own = own or [Gpu(name=name) for name in _plain_names(count, {device.name for device in devices})]
    names = {gpu.name for gpu in own}
    buses = [gpu.attributes.get("busId", "") for gpu in own]
    # The address matters only to order them as nvidia-smi does.
    dropped = {"busId"} if buses == sorted(buses) else set()
    filled = [
        gpu.replace(
            model=gpu.model or shortened(card.model or model or "") or None,
            memory=gpu.memory or card.memory or memory,
            numa=gpu.numa or card.numa,
            resources=dict(card.resources),
            nvlink_peers=tuple(peer for peer in gpu.nvlink_peers if peer in names - {gpu.name}),
            attributes={key: value for key, value in gpu.attributes.items() if key not in dropped},
        )
        for gpu, card in zip(own, chain(cards, repeat(Card())), strict=False)
    ]
    return {
        "gpus": tuple(filled),
        "nics": tuple(device for device in devices if isinstance(device, Nic)),
        "devices": tuple(device for device in devices if not isinstance(device, Gpu | Nic)),
    }
