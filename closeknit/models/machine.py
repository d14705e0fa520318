"""The hardware of a node."""

from collections.abc import Iterator
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, GetJsonSchemaHandler, model_validator
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema

from closeknit.models import expansion
from closeknit.models.document import Count, Document, Name, Text
from closeknit.models.errors import Faults, InputError, Place, quoted, raise_all
from closeknit.models.limits import MAX_DEVICES_PER_NODE, MAX_GPUS_PER_NODE
from closeknit.models.names import NameLookup
from closeknit.models.units import Bandwidth, Quantity


class _OrANumber:
    def __get_pydantic_json_schema__(
        self, core: CoreSchema, handler: GetJsonSchemaHandler
    ) -> JsonSchemaValue:
        return {"anyOf": [handler(core), {"type": "integer"}]}


Group = Annotated[Name, _OrANumber()]
"""The name that some devices share. It is mostly a number, and is then written as one."""


class _Facts(Document):
    numa: Group | None = None
    """Its NUMA node."""
    pcie: Group | None = None
    """Its PCIe switch."""
    classes: tuple[Name, ...] = ()
    """The classes by which a device request can ask for it."""
    attributes: dict[Name, Text] = Field(default_factory=dict)
    """Text by name, for device matches. `numa`, `pcie`, `nvlink`, `model` and `rail` serve as
    attributes too.
    """
    consumes: dict[Name, Quantity] = Field(default_factory=dict)
    """What it draws from each of the machine's `counters` while a pod holds it."""


class Device(_Facts):
    """Something in a machine that a device request can ask for."""

    name: Name
    """Unique among all devices of the machine."""

    def attribute(self, name: str) -> str | None:
        """An entry of `attributes`, or else one of the fields that say where and what the device is."""
        built_in = getattr(self, name, None) if name in ("numa", "pcie", "nvlink", "model", "rail") else None
        return self.attributes.get(name, built_in)


class Nic(Device):
    """A network card."""

    rail: Group | None = None
    """The rail that it is cabled to. By default, its position among the machine's NICs."""


class _GpuFacts(_Facts):
    model: Name | None = None
    """Such as `H100`."""
    memory: Quantity | None = None
    """Such as `80Gi`."""
    nvlink: Group | None = None
    """GPUs with the same value are linked."""
    nvlink_bandwidth: Bandwidth | None = None
    """Of its links, such as `300GB/s`."""
    resources: dict[Name, Quantity] = Field(default_factory=dict)
    """Amounts by name, which the pods that share it draw by their `gpuResources`."""


class Gpu(Device, _GpuFacts):
    """Two GPUs are linked if they share an `nvlink` value, or if either lists the other as a peer."""

    nvlink_peers: tuple[Name, ...] = ()
    """The names of GPUs that it is linked to."""


class _AlikeGpus(_GpuFacts):
    """Several GPUs with the same fields. They are named `gpu-0` and up."""

    count: Annotated[Count, Field(le=MAX_GPUS_PER_NODE)]
    """How many."""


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
    """The hardware of a node."""

    resources: dict[Name, Quantity] = Field(default_factory=dict)
    """Quantities by name, such as `cpu` and `memory`. One that is not listed is 0."""
    gpus: Gpus = ()
    """A list of GPUs, or a number. For alike GPUs, a `count` with the fields that they share."""
    nvswitch: bool = False
    """Every pair of its GPUs is linked."""
    nics: Nics = ()
    """Its network cards."""
    devices: Devices = ()
    """Whatever else a device request can ask for, such as MIG partitions."""
    counters: dict[Name, Quantity] = Field(default_factory=dict)
    """Quantities by name, which the devices in use draw on."""

    @property
    def all_devices(self) -> tuple[Device, ...]:
        return (*self.gpus, *self.nics, *self.devices)

    def _listed(self) -> Iterator[tuple[Device, Place]]:
        for field in ("gpus", "nics", "devices"):
            for position, device in enumerate(getattr(self, field)):
                yield device, (field, position)

    def faults_of_names(self) -> Faults:
        seen, gpus, names = set(), [gpu.name for gpu in self.gpus], NameLookup()
        for device, place in self._listed():
            if device.name in seen:
                what = "GPU" if isinstance(device, Gpu) else "device"
                yield InputError(
                    f"there is already a {what} {quoted(device.name)}", (*place, "name"), code="duplicate"
                )
            seen.add(device.name)
            for peer in device.nvlink_peers if isinstance(device, Gpu) else ():
                yield from names.unknown("GPU", peer, gpus, (*place, "nvlinkPeers"))
            for counter in device.consumes:
                yield from names.unknown("counter", counter, self.counters, (*place, "consumes", counter))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        raise_all(self.faults_of_names())
        return self
