"""One node's part of a ResourceSlice. What alike slices have in common is worked out once."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from operator import itemgetter
from typing import Any

import orjson

from closeknit.adapters.kubernetes.devices.dra.devices import device_of, fact_of, value_of
from closeknit.adapters.kubernetes.objects.fields import NOTHING, Raw, entries, flag, mapping
from closeknit.models import Device, Gpu, Nic

_PLAIN = frozenset({"name", "attributes", "capacity"})


@dataclass(frozen=True, eq=False)
class SliceShape:
    """Sets of its devices are bits, by position."""

    devices: tuple[Device, ...]
    positions: dict[str, int]
    gpus: int
    nics: int
    unsupported: int
    taints: tuple[tuple[int, Raw], ...]
    draws: frozenset[str]
    """The counters that its devices consume."""

    def of_sort(self, sort: str) -> int:
        return self.gpus if sort == "gpus" else self.nics if sort == "nics" else ~(self.gpus | self.nics)


class DeviceSlice:
    def __init__(self, driver: str, pool: str, node: str, devices: list[Raw]) -> None:
        devices = sorted(devices, key=itemgetter("name"))  # drivers list them in no order
        self.driver, self.pool, self.node, self.devices = driver, pool, node, devices
        self._attributes: list[Raw] = [device.get("attributes") or NOTHING for device in devices]
        self._capacities: list[Raw] = [device.get("capacity") or NOTHING for device in devices]
        self._names = _shared(frozenset().union(*self._attributes))
        names = _facts_among(self._names)
        rest = [None if one.keys() <= _PLAIN else one for one in devices]
        rest = [one and {key: one[key] for key in one.keys() - {"attributes", "capacity"}} for one in rest]
        own = [one["name"] for one in devices], self._column(names), self._capacities, rest
        stated = driver, "" if pool == node else pool, names, own
        self.shape = _shape(orjson.dumps(stated, option=orjson.OPT_SORT_KEYS))
        self.matches: dict[Any, Any] = {}
        """The devices of each selection, once it has been asked."""

    def _column(self, names: tuple[str, ...]) -> list[list[Any]]:
        return [[attributes.get(name) for attributes in self._attributes] for name in names]

    def summary(self, reads: Callable[[str], bool]) -> bytes:
        """Equal for slices that differ only in attributes that are not read."""
        names = tuple(sorted(filter(reads, self._names)))
        return orjson.dumps((names, self._column(names)))

    def description(self, position: int, reads: Callable[[str], bool]) -> tuple[Raw, Raw]:
        attributes, capacity = self._attributes[position], self._capacities[position]
        read = {name: value for name, value in attributes.items() if reads(name)}
        return read, {name: value for name, value in capacity.items() if reads(name)}

    def values(self, attribute: str) -> list[str | None]:
        """Of a fully qualified attribute. Equal values of unlike types differ."""
        domain, _, short = attribute.rpartition("/")
        found = (
            one.get(attribute, one.get(short) if domain in ("", self.driver) else None)
            for one in self._attributes
        )
        return [None if value is None else repr(value_of(value)) for value in found]


def devices_of(spec: Raw) -> list[Raw]:
    devices = entries(spec, "devices")
    if devices and "basic" in devices[0]:
        return [{"name": device["name"], **mapping(device, "basic")} for device in devices]
    return devices


def slices_of(spec: Raw) -> Iterator[DeviceSlice]:
    """Devices that belong to no one node are left out."""
    devices = devices_of(spec)
    driver, node = str(spec["driver"]), spec.get("nodeName")
    pool = str(mapping(spec, "pool").get("name") or node)
    if node:
        yield DeviceSlice(driver, pool, str(node), devices)
        return
    for node in dict.fromkeys(filter(None, (device.get("nodeName") for device in devices))):
        yield DeviceSlice(driver, pool, str(node), [one for one in devices if one.get("nodeName") == node])


@lru_cache(maxsize=256)
def _shared(names: frozenset[str]) -> frozenset[str]:
    return names


@lru_cache(maxsize=256)
def _facts_among(names: frozenset[str]) -> tuple[str, ...]:
    return tuple(sorted(filter(fact_of, names)))


def _is_unsupported(device: Raw) -> bool:
    return flag(device, "allowMultipleAllocations") or bool(device.get("bindingConditions"))


@lru_cache(maxsize=4096)
def _shape(spelled: bytes) -> SliceShape:
    driver, pool, names, (device_names, columns, capacities, rest) = orjson.loads(spelled)
    raws = []
    for at, name in enumerate(device_names):
        known = {key: own[at] for key, own in zip(names, columns, strict=True) if own[at] is not None}
        raws.append((rest[at] or {}) | {"name": name, "capacity": capacities[at], "attributes": known})
    devices = tuple(device_of(driver, pool, raw) for raw in raws)
    return SliceShape(
        devices,
        {device.name: at for at, device in enumerate(devices)},
        sum(1 << at for at, device in enumerate(devices) if isinstance(device, Gpu)),
        sum(1 << at for at, device in enumerate(devices) if isinstance(device, Nic)),
        sum(1 << at for at, raw in enumerate(raws) if _is_unsupported(raw)),
        tuple((at, taint) for at, raw in enumerate(raws) for taint in entries(raw, "taints")),
        frozenset(name for device in devices for name in device.consumes),
    )


def gpus_in(slices: Iterable[DeviceSlice]) -> int:
    return sum(one.shape.gpus.bit_count() for one in slices)
