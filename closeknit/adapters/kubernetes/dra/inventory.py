"""The devices of every node: the newest generation of each pool."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from closeknit.adapters.kubernetes.dra.devices import amount_of, counter_name
from closeknit.adapters.kubernetes.dra.selection import Selection, Sieve, expressions_of, stand_in
from closeknit.adapters.kubernetes.dra.slices import Slice, slices_of
from closeknit.adapters.kubernetes.fields import FAULTS, Raw, cause_of, entries, mapping, whole
from closeknit.adapters.kubernetes.kinds import CLAIM, DEVICE_CLASS, SLICE, TAINT_RULE, Kind
from closeknit.adapters.kubernetes.origins import DeviceOrigin
from closeknit.adapters.kubernetes.selectors import shortened
from closeknit.adapters.kubernetes.store import Name, Store
from closeknit.models import Device
from closeknit.models.errors import quoted
from closeknit.models.limits import MAX_DEVICES_PER_NODE, MAX_GPUS_PER_NODE
from closeknit.models.units import parse_quantity


@dataclass(frozen=True)
class Reach:
    """What a selection comes to in this cluster."""

    fault: str | None = None
    sort: str | None = None
    """`gpus`, `nics` or `devices`. None if it selects nothing."""
    usual: int = 0
    """How many devices it selects on most of the nodes where it selects any."""
    takes_any: bool = False
    """On each node it selects all GPUs or none."""


@dataclass(frozen=True)
class _Published:
    pool: tuple[str, str]
    generation: int
    expected: int
    slices: tuple[Slice, ...]
    counters: dict[tuple[str, str], float]


def _published(raw: Raw) -> _Published:
    spec = mapping(raw, "spec")
    pool = mapping(spec, "pool")
    counters = {
        (shared["name"], name): parse_quantity(amount_of(amount))
        for shared in entries(spec, "sharedCounters")
        for name, amount in mapping(shared, "counters").items()
    }
    key = str(spec["driver"]), str(pool.get("name") or spec.get("nodeName"))
    numbers = whole(pool, "generation"), whole(pool, "resourceSliceCount", 1)
    return _Published(key, *numbers, tuple(slices_of(spec)), counters)


def results_of(claim: Raw) -> list[Raw]:
    """The devices that a claim occupies."""
    results = entries(mapping(claim, "status", "allocation", "devices"), "results")
    return [result for result in results if not result.get("adminAccess")]


class Inventory:
    def __init__(self, store: Store, live: bool) -> None:
        self._store, self._live = store, live
        self._published: dict[Name, _Published] = {}
        self._faults: dict[Name, str] = {}
        self._sieves: dict[Selection, Sieve] = {}
        self._reaches: dict[Selection, Reach] = {}
        self._pools: dict[tuple[str, str], list[Slice]] = {}
        self._taken: set[tuple[str, str, str]] | None = None
        self.on_node: dict[str, list[Slice]] = {}
        self.counters: dict[str, dict[str, float]] = {}
        """By node."""
        self.warnings: list[str] = []

    def refresh(self, changed: Mapping[Kind, Iterable[Name]]) -> None:
        if CLAIM in changed:
            self._taken = None
        if DEVICE_CLASS in changed or TAINT_RULE in changed:
            self.keep_only(())
        if SLICE not in changed:
            return
        for name in changed[SLICE]:
            self._published.pop(name, None)
            self._faults.pop(name, None)
            try:
                if raw := self._store.get(SLICE, *name):
                    self._published[name] = _published(raw)
            except FAULTS as fault:
                self._faults[name] = f"ResourceSlice {name[1]} is left out: {cause_of(fault)}"
        self._gather()
        self._leave_out_the_crowded()

    def _gather(self) -> None:
        pools: dict[tuple[str, str], list[_Published]] = defaultdict(list)
        for name in sorted(self._published):
            pools[self._published[name].pool].append(self._published[name])
        self.on_node, self.counters, self._pools, self._reaches = {}, {}, {}, {}
        self.warnings = list(self._faults.values())
        for (driver, pool), parts in sorted(pools.items()):
            if len(parts) > 1:
                newest = max(part.generation for part in parts)
                parts = [part for part in parts if part.generation == newest]
            slices = self._pools[driver, pool] = [one for part in parts for one in part.slices if one.devices]
            if len(parts) < parts[0].expected:
                have = f"{len(parts)} of its {parts[0].expected} ResourceSlices"
                self.warnings.append(f"pool {pool} of {driver} has {have}{', and waits' * self._live}")
                if self._live:
                    continue
            for one in slices:
                self.on_node.setdefault(one.node, []).append(one)
                for part in parts:
                    for key, amount in part.counters.items():
                        name_here = counter_name(driver, "" if pool == one.node else pool, *key)
                        self.counters.setdefault(one.node, {})[name_here] = amount

    def _leave_out_the_crowded(self) -> None:
        for node, slices in list(self.on_node.items()):
            gpus, devices = (
                sum(one.shape.gpus.bit_count() for one in slices),
                sum(len(one.devices) for one in slices),
            )
            if gpus > MAX_GPUS_PER_NODE or devices - gpus > MAX_DEVICES_PER_NODE:
                limit = f"{MAX_GPUS_PER_NODE} GPUs and {MAX_DEVICES_PER_NODE:,} others"
                self.warnings.append(f"the devices of {node} are left out: the limit is {limit}")
                del self.on_node[node]

    def keep_only(self, selections: Collection[Selection]) -> None:
        self._sieves = {one: sieve for one, sieve in self._sieves.items() if one in selections}
        self._reaches = {one: reach for one, reach in self._reaches.items() if one in selections}
        kept = set(self._sieves.values())
        for one in (one for part in self._published.values() for one in part.slices):
            one.masks = {sieve: mask for sieve, mask in one.masks.items() if sieve in kept}

    def masks(self, selection: Selection, slices: Iterable[Slice]) -> tuple[int, ...]:
        sieve = None if self.reach(selection).fault else self._sieves.get(selection)
        return tuple(one.masks.get(sieve, 0) for one in slices)

    def reach(self, selection: Selection) -> Reach:
        if selection not in self._reaches:
            try:
                self._reaches[selection] = self._reach(selection)
            except FAULTS as fault:
                self._reaches[selection] = Reach(cause_of(fault))
        return self._reaches[selection]

    def _reach(self, selection: Selection) -> Reach:
        if selection not in self._sieves:
            stated = self._store.get(DEVICE_CLASS, "", selection.device_class)
            if stated is None and self._live:
                return Reach(f"there is no DeviceClass {quoted(selection.device_class)}")
            of_class = (
                expressions_of(mapping(stated, "spec")) if stated else (stand_in(selection.device_class),)
            )
            rules = [mapping(rule, "spec") for rule in self._store.all(TAINT_RULE).values()]
            self._sieves[selection] = Sieve(selection, of_class, rules)
        sieve = self._sieves[selection]
        sieve.sift(one for slices in self.on_node.values() for one in slices)
        alike = Counter(
            tuple([(one.shape, one.masks[sieve]) for one in own]) for own in self.on_node.values()
        )
        tallies: dict[str, Counter[int]] = {"gpus": Counter(), "nics": Counter(), "devices": Counter()}
        takes_any = True
        for slices, nodes in alike.items():
            gpus = sum((mask & shape.gpus).bit_count() for shape, mask in slices)
            nics = sum((mask & shape.nics).bit_count() for shape, mask in slices)
            others = sum(mask.bit_count() for _, mask in slices) - gpus - nics
            takes_any &= gpus in (0, sum(shape.gpus.bit_count() for shape, _ in slices))
            for tally, count in zip(tallies.values(), (gpus, nics, others), strict=True):
                if count:
                    tally[count] += nodes
        for sort, tally in tallies.items():
            if tally:
                return Reach(None, sort, tally.most_common(1)[0][0], takes_any and sort == "gpus")
        return Reach()

    def serves_now(self, selection: Selection, count: int, pods: int) -> bool:
        """Whether so many pods could each get so many devices that no claim has."""
        if self._taken is None:
            results = (one for claim in self._store.all(CLAIM).values() for one in results_of(claim))
            self._taken = {(one["driver"], one["pool"], one["device"]) for one in results}
        for slices in self.on_node.values():
            free = sum(
                mask >> at & 1 and (one.driver, one.pool, device.name) not in self._taken
                for one, mask in zip(slices, self.masks(selection, slices), strict=True)
                for at, device in enumerate(one.shape.devices)
            )
            if (pods := pods - free // count) <= 0:
                return True
        return False

    def locate(self, results: tuple[tuple[str, str, str], ...]) -> list[tuple[str, str, Device] | None]:
        """For each driver, pool and device: its node, its name there, and what it is."""
        found: list[tuple[str, str, Device] | None] = []
        for driver, pool, name in results:
            for one in self._pools.get((driver, pool), ()):
                if (at := one.shape.positions.get(name)) is not None and one in self.on_node.get(
                    one.node, ()
                ):
                    found.append(
                        (one.node, name_on(self.on_node[one.node], one, name), one.shape.devices[at])
                    )
                    break
            else:
                found.append(None)
        return found


def name_on(slices: list[Slice], own: Slice, device: str) -> str:
    """A device's own name, unless another pool of its node has one of that name too."""
    if len(slices) == 1:
        return device
    others = {(one.driver, one.pool) for one in slices if device in one.shape.positions} - {
        (own.driver, own.pool)
    }
    if not others:
        return device
    return shortened("/".join(filter(None, (own.driver, "" if own.pool == own.node else own.pool, device))))


def origins_on(slices: list[Slice]) -> dict[str, DeviceOrigin]:
    return {
        name_on(slices, one, device.name): DeviceOrigin(one.driver, one.pool, device.name)
        for one in slices
        for device in one.shape.devices
    }
