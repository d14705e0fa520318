"""The devices of every node: the newest generation of each pool."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from closeknit.adapters.kubernetes.devices.dra.pools import PublishedSlice, ResourcePool, published
from closeknit.adapters.kubernetes.devices.dra.selection import (
    DeviceFilter,
    Selection,
    expressions_of,
    stand_in,
)
from closeknit.adapters.kubernetes.devices.dra.slices import DeviceSlice, SliceShape, gpus_in
from closeknit.adapters.kubernetes.objects.faults import FAULTS, cause_of
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, flag, mapping
from closeknit.adapters.kubernetes.objects.kinds import DEVICE_CLASS, SLICE, TAINT_RULE, Kind
from closeknit.adapters.kubernetes.objects.origins import DeviceOrigin
from closeknit.adapters.kubernetes.objects.selectors import shortened
from closeknit.adapters.kubernetes.objects.settings import ObjectSource
from closeknit.adapters.kubernetes.objects.store import Name, Store
from closeknit.models import Device
from closeknit.models.errors import quoted
from closeknit.models.limits import MAX_DEVICES_PER_NODE, MAX_GPUS_PER_NODE

MAX_RESULTS = 32
"""The devices of one claim, as in Kubernetes."""
_SORTS = ("gpus", "nics", "devices")


@dataclass(frozen=True)
class Coverage:
    """What a selection comes to in this cluster."""

    fault: str | None = None
    sorts: tuple[str, ...] = ()
    """Those of `gpus`, `nics` and `devices` of which it could have any."""
    takes_any: bool = False
    """On each node it could have all GPUs or none."""
    wholes: tuple[tuple[tuple[int, int], int], ...] = ()
    """For `allocationMode: All`, the commonest first: the GPUs and NICs of a node, and its most devices."""
    failures: tuple[tuple[str, str], ...] = ()
    """Each node on whose devices a selector fails, and how."""


def _counts(shapes: Iterable[SliceShape], masks: Iterable[int]) -> list[int]:
    """By sort."""
    pairs = list(zip(shapes, masks, strict=True))
    return [sum((mask & shape.of_sort(sort)).bit_count() for shape, mask in pairs) for sort in _SORTS]


def results_of(claim: Raw) -> list[Raw]:
    """The devices that a claim occupies."""
    results = entries(mapping(claim, "status", "allocation", "devices"), "results")
    return [result for result in results if not flag(result, "adminAccess")]


class Inventory:
    def __init__(self, store: Store, source: ObjectSource) -> None:
        self._store, self._source = store, source
        self._published: dict[Name, PublishedSlice] = {}
        self._faults: dict[Name, str] = {}
        self._filters: dict[Selection, DeviceFilter] = {}
        self._reaches: dict[Selection, Coverage] = {}
        self._pools: dict[tuple[str, str], list[DeviceSlice]] = {}
        self._closed: dict[DeviceSlice, int] = {}
        """The devices that their pool keeps from being allocated."""
        self._unsettled: set[str] = set()
        """The nodes with an incomplete or invalid pool, where nobody knows what all devices are."""
        self.on_node: dict[str, list[DeviceSlice]] = {}
        self.counters: dict[str, dict[str, float]] = {}
        """By node."""
        self.warnings: list[str] = []

    def refresh(self, changed: Mapping[Kind, Iterable[Name]]) -> None:
        if DEVICE_CLASS in changed or TAINT_RULE in changed:
            self.keep_only(())
        if SLICE not in changed:
            return
        for name in changed[SLICE]:
            self._published.pop(name, None)
            self._faults.pop(name, None)
            try:
                if raw := self._store.get(SLICE, *name):
                    self._published[name] = published(raw)
            except FAULTS as fault:
                self._faults[name] = f"ResourceSlice {name[1]} is left out: {cause_of(fault)}"
        self._gather()
        self._leave_out_the_crowded()

    def _gather(self) -> None:
        pools: dict[tuple[str, str], list[PublishedSlice]] = defaultdict(list)
        for name in sorted(self._published):
            pools[self._published[name].pool].append(self._published[name])
        self.on_node, self.counters, self._pools, self._reaches = {}, {}, {}, {}
        self._closed, self._unsettled = {}, set()
        faults: dict[str, None] = {}
        for key, parts in sorted(pools.items()):
            pool, own = ResourcePool(parts), self._pools.setdefault(key, [])
            for one, mask in pool.entangled():
                self._closed[one] = mask
                cause = "has counters that several nodes draw on, so the devices that do are not allocated"
                faults[f"pool {pool.name} of {pool.driver} {cause}"] = None
            for node, slices in pool.on_node.items():
                if fault := pool.fault(node):
                    self._closed |= dict.fromkeys(slices, -1)
                    self._unsettled.add(node)
                    faults[f"pool {pool.name} of {pool.driver} {fault}, so no claim gets its devices"] = None
                if filled := [one for one in slices if one.devices]:
                    own += filled
                    self.on_node.setdefault(node, []).extend(filled)
                    if counters := pool.counters(node):
                        self.counters.setdefault(node, {}).update(counters)
        self.warnings = [*self._faults.values(), *faults]

    def _leave_out_the_crowded(self) -> None:
        for node, slices in list(self.on_node.items()):
            gpus, devices = gpus_in(slices), sum(len(one.devices) for one in slices)
            if gpus > MAX_GPUS_PER_NODE or devices - gpus > MAX_DEVICES_PER_NODE:
                limit = f"{MAX_GPUS_PER_NODE} GPUs and {MAX_DEVICES_PER_NODE:,} others"
                self.warnings.append(f"the devices of {node} are left out: the limit is {limit}")
                del self.on_node[node]

    def keep_only(self, selections: Collection[Selection]) -> None:
        bases = {one.base for one in selections}
        self._filters = {one: device_filter for one, device_filter in self._filters.items() if one in bases}
        self._reaches = {one: reach for one, reach in self._reaches.items() if one in bases}
        kept = set(self._filters.values())
        for one in (one for part in self._published.values() for one in part.slices):
            one.matches = {key: match for key, match in one.matches.items() if key in kept}

    def selected(self, selection: Selection, slices: Sequence[DeviceSlice]) -> tuple[int, ...]:
        """What it selects of one node's slices, whether or not that can be allocated."""
        device_filter = None if self.reach(selection).fault else self._filters[selection.base]
        return tuple([one.matches[device_filter].selected if device_filter else 0 for one in slices])

    def masks(self, selection: Selection, slices: Sequence[DeviceSlice]) -> tuple[int, ...]:
        """What it could be given of one node's slices."""
        sorts, part = self.reach(selection).sorts, selection.part
        if sorts and slices:
            found, is_whole = self._open(self._filters[selection.base], slices)
            if not isinstance(part, tuple):
                pairs = zip(slices, found, strict=True)
                return tuple([mask & one.shape.of_sort(part or sorts[0]) for one, mask in pairs])
            counts = _counts((one.shape for one in slices), found)
            if is_whole and tuple(counts[:2]) == part and sum(counts) <= MAX_RESULTS:
                return found
        return (0,) * len(slices)

    def _open(
        self, device_filter: DeviceFilter, slices: Sequence[DeviceSlice]
    ) -> tuple[tuple[int, ...], bool]:
        """What can be allocated, and whether that is all that is selected."""
        found, is_whole = [], slices[0].node not in self._unsettled
        for one in slices:
            selected, blocked, _ = one.matches[device_filter]
            found.append(selected & ~blocked & ~self._closed.get(one, 0))
            is_whole &= found[-1] == selected
        return tuple(found), is_whole

    def reach(self, selection: Selection) -> Coverage:
        selection = selection.base
        if (reach := self._reaches.get(selection)) is None:
            try:
                reach = self._reach(selection)
            except FAULTS as fault:
                reach = Coverage(cause_of(fault))
            self._reaches[selection] = reach
        return reach

    def _of_class(self, name: str) -> tuple[str, ...] | None:
        if stated := self._store.get(DEVICE_CLASS, "", name):
            return expressions_of(mapping(stated, "spec"))
        return None if self._source.is_complete else (stand_in(name),)

    def _reach(self, selection: Selection) -> Coverage:
        if selection not in self._filters:
            if self._of_class(selection.device_class) is None:
                return Coverage(f"there is no DeviceClass {quoted(selection.device_class)}")
            rules = [mapping(rule, "spec") for rule in self._store.all(TAINT_RULE).values()]
            self._filters[selection] = DeviceFilter(selection, self._of_class, rules)
        device_filter, failures = self._filters[selection], dict[str, str]()
        device_filter.apply(one for slices in self.on_node.values() for one in slices)
        alike = Counter[tuple[tuple[SliceShape, ...], tuple[int, ...], bool]]()
        for node, own in self.on_node.items():
            alike[tuple([one.shape for one in own]), *self._open(device_filter, own)] += 1
            for one in own:
                if (failure := one.matches[device_filter].failure) and node not in self._unsettled:
                    text, device, cause = failure
                    how = f"the selector {quoted(text)} fails on {device} of {node}: {cause}"
                    failures.setdefault(node, how)
        sorts, takes_any = set[str](), True
        wholes, most = Counter[tuple[int, int]](), dict[tuple[int, int], int]()
        for (shapes, masks, is_whole), nodes in alike.items():
            gpus, nics, others = counts = _counts(shapes, masks)
            sorts.update(sort for sort, count in zip(_SORTS, counts, strict=True) if count)
            takes_any &= gpus in (0, sum(shape.gpus.bit_count() for shape in shapes))
            if is_whole and 0 < gpus + nics + others <= MAX_RESULTS:
                wholes[gpus, nics] += nodes
                most[gpus, nics] = max(most.get((gpus, nics), 0), gpus + nics + others)
        found = tuple(sort for sort in _SORTS if sort in sorts)
        commonest = tuple((part, most[part]) for part, _ in wholes.most_common())
        return Coverage(None, found, takes_any, commonest, tuple(failures.items()))

    def locate(self, results: tuple[tuple[str, str, str], ...]) -> list[tuple[str, str, Device] | None]:
        """For each driver, pool and device: its node, its name there, and what it is."""
        return [self._locate(*result) for result in results]

    def _locate(self, driver: str, pool: str, name: str) -> tuple[str, str, Device] | None:
        for one in self._pools.get((driver, pool), ()):
            if name in one.shape.positions and one in (slices := self.on_node.get(one.node, [])):
                return one.node, name_on(slices, one, name), one.shape.devices[one.shape.positions[name]]
        return None


def name_on(slices: list[DeviceSlice], own: DeviceSlice, device: str) -> str:
    """A device's own name, unless another pool of its node has one of that name too."""
    if len(slices) == 1:
        return device
    pools = {(one.driver, one.pool) for one in slices if device in one.shape.positions}
    if pools <= {(own.driver, own.pool)}:
        return device
    return shortened("/".join(filter(None, (own.driver, "" if own.pool == own.node else own.pool, device))))


def origins_on(slices: list[DeviceSlice]) -> dict[str, DeviceOrigin]:
    return {
        name_on(slices, one, device.name): DeviceOrigin(one.driver, one.pool, device.name)
        for one in slices
        for device in one.shape.devices
    }
