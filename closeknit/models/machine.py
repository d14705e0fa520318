"""The hardware of a node."""

from collections.abc import Iterator
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from closeknit.models import expansion
from closeknit.models.document import Count, Document, Name, Text
from closeknit.models.errors import InputError, Place, quoted, require_known
from closeknit.models.limits import MAX_DEVICES_PER_NODE, MAX_GPUS_PER_NODE
from closeknit.models.units import Bandwidth, Quantity


class _Facts(Document):
    numa: Name | None = None
    pcie: Name | None = None
    classes: tuple[Name, ...] = ()
    """What a device request may ask for it by."""
    attributes: dict[Name, Text] = Field(default_factory=dict)
    consumes: dict[Name, Quantity] = Field(default_factory=dict)
    """What it draws from the machine's counters while any pod holds it."""


class Device(_Facts):
    name: Name

    def attribute(self, name: str) -> str | None:
        """An entry of `attributes`, or else one of the fields that say where and what the device is."""
        built_in = getattr(self, name, None) if name in ("numa", "pcie", "nvlink", "model", "rail") else None
        return self.attributes.get(name, built_in)


class Nic(Device):
    rail: Name | None = None
    """By default, its position among the machine's NICs."""


class _GpuFacts(_Facts):
    model: Name | None = None
    memory: Quantity | None = None
    nvlink: Name | None = None
    nvlink_bandwidth: Bandwidth | None = None
    resources: dict[Name, Quantity] = Field(default_factory=dict)
    """What the pods that share it may draw, by their `gpuResources`."""


class Gpu(Device, _GpuFacts):
    """Two GPUs are linked if they share an `nvlink` value, or if either lists the other as a peer."""

    nvlink_peers: tuple[Name, ...] = ()


class _AlikeGpus(_GpuFacts):
    count: Annotated[Count, Field(le=MAX_GPUS_PER_NODE)]


def _write_out(raw: Any) -> Any:
    if isinstance(raw, int | str):
        raw = {"count": raw}
    if not isinstance(raw, dict):
        return raw
    alike = _AlikeGpus.parse(raw)
    expansion.charge(alike.count)
    facts = {name: getattr(alike, name) for name in alike.model_fields_set - {"count"}}
    return [{"name": f"gpu-{number}", **facts} for number in range(alike.count)]


Gpus = Annotated[
    tuple[Gpu, ...],
    Field(max_length=MAX_GPUS_PER_NODE),
    BeforeValidator(_write_out, json_schema_input_type=tuple[Gpu, ...] | _AlikeGpus | int),
]
Nics = Annotated[tuple[Nic, ...], Field(max_length=MAX_DEVICES_PER_NODE)]
Devices = Annotated[tuple[Device, ...], Field(max_length=MAX_DEVICES_PER_NODE)]


class Machine(Document):
    resources: dict[Name, Quantity] = Field(default_factory=dict)
    gpus: Gpus = ()
    nvswitch: bool = False
    """Every pair of its GPUs is linked."""
    nics: Nics = ()
    devices: Devices = ()
    """Whatever else a device request can ask for, such as the partitions of a GPU."""
    counters: dict[Name, Quantity] = Field(default_factory=dict)

    @property
    def all_devices(self) -> tuple[Device, ...]:
        return (*self.gpus, *self.nics, *self.devices)

    def _listed(self) -> Iterator[tuple[Device, Place]]:
        for field in ("gpus", "nics", "devices"):
            for position, device in enumerate(getattr(self, field)):
                yield device, (field, position)

    def check_names(self) -> None:
        seen, gpus = set(), [gpu.name for gpu in self.gpus]
        for device, place in self._listed():
            if device.name in seen:
                what = "GPU" if isinstance(device, Gpu) else "device"
                raise InputError(f"there is already a {what} {quoted(device.name)}", (*place, "name"))
            seen.add(device.name)
            for peer in device.nvlink_peers if isinstance(device, Gpu) else ():
                require_known("GPU", peer, gpus, (*place, "nvlinkPeers"))
            for counter in device.consumes:
                require_known("counter", counter, self.counters, (*place, "consumes", counter))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self.check_names()
        return self
