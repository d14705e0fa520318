"""ResourceSlices as pools, and what keeps a pool's devices from being allocated."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from closeknit.adapters.kubernetes.devices.dra.devices import amount_of, counter_name
from closeknit.adapters.kubernetes.devices.dra.slices import DeviceSlice, devices_of, slices_of
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, mapping, whole
from closeknit.models.units import parse_quantity


@dataclass(frozen=True)
class PublishedSlice:
    """One ResourceSlice."""

    pool: tuple[str, str]
    """Its driver and name."""
    generation: int
    expected: int
    """The pool's ResourceSlices. 0 if it does not say."""
    node: str | None
    slices: tuple[DeviceSlice, ...]
    counter_sets: tuple[str, ...]
    counters: dict[tuple[str, str], float]
    remote: frozenset[tuple[str, str]]
    """The counters that devices of no one node draw on."""


def published(raw: Raw) -> PublishedSlice:
    spec = mapping(raw, "spec")
    pool, shared, node = mapping(spec, "pool"), entries(spec, "sharedCounters"), spec.get("nodeName")
    counters = {
        (one["name"], name): parse_quantity(amount_of(amount))
        for one in shared
        for name, amount in mapping(one, "counters").items()
    }
    remote = frozenset(
        (drawn["counterSet"], name)
        for device in (() if node else devices_of(spec))
        for drawn in (() if device.get("nodeName") else entries(device, "consumesCounters"))
        for name in mapping(drawn, "counters")
    )
    key = str(spec["driver"]), str(pool.get("name") or node)
    numbers = whole(pool, "generation"), whole(pool, "resourceSliceCount")
    sets = tuple(str(one["name"]) for one in shared)
    return PublishedSlice(key, *numbers, node and str(node), tuple(slices_of(spec)), sets, counters, remote)


class ResourcePool:
    """Its newest generation."""

    def __init__(self, parts: list[PublishedSlice]) -> None:
        if len(parts) > 1:
            newest = max(part.generation for part in parts)
            parts = [part for part in parts if part.generation == newest]
        self._parts, (self.driver, self.name) = parts, parts[0].pool
        self._counters = {key: amount for part in parts for key, amount in part.counters.items()}
        self.on_node: dict[str, list[DeviceSlice]] = defaultdict(list)
        for part in parts:
            for one in part.slices:
                self.on_node[one.node].append(one)

    def _counter(self, node: str, key: tuple[str, str]) -> str:
        return counter_name(self.driver, "" if self.name == node else self.name, *key)

    def counters(self, node: str) -> dict[str, float]:
        return {self._counter(node, key): amount for key, amount in self._counters.items()}

    def fault(self, node: str) -> str | None:
        """Why Kubernetes allocates none of its devices on this node."""
        parts, slices = self._parts, self.on_node[node]
        if parts[0].expected not in (0, len(parts), len(slices)):
            return f"has {len(parts)} of its {parts[0].expected} ResourceSlices"
        if len(slices) > 1 or len(slices[0].devices) > len(slices[0].shape.positions):
            for name in _repeated(device["name"] for one in slices for device in one.devices):
                return f"lists the device {name} twice"
        if self._counters:
            own = (part for part in parts if part.node in (None, node))
            for name in _repeated(name for part in own for name in part.counter_sets):
                return f"lists the counter set {name} twice"
        for name in sorted(name for one in slices for name in one.shape.draws - self.counters(node).keys()):
            return f"lacks the counter {name}"
        return None

    def entangled(self) -> Iterator[tuple[DeviceSlice, int]]:
        """The devices that draw on a counter with devices elsewhere. A round's counters are one node's."""
        remote = [key for part in self._parts for key in part.remote]
        if not self._counters or (len(self.on_node) == 1 and not remote):
            return
        drawn = ({name for one in own for name in one.shape.draws} for own in self.on_node.values())
        drawers = Counter(name for names in drawn for name in names)
        for node, own in self.on_node.items():
            far = {self._counter(node, key) for key in remote}
            for one in own:
                wide = {name for name in one.shape.draws if drawers[name] > 1 or name in far}
                devices = enumerate(one.shape.devices)
                if mask := sum(1 << at for at, device in devices if wide & device.consumes.keys()):
                    yield one, mask


def _repeated(names: Iterator[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]
