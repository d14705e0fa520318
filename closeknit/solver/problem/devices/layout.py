"""How the devices of a machine are wired."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import combinations, islice, product
from typing import NamedTuple

from closeknit.models import LOCALITY_POINTS, Gpu, InputError, Machine
from closeknit.models.units import thousandths

MAX_ISLANDS = 2000

Draws = tuple[tuple[str, int], ...]
"""(resource of a GPU, thousandths), by name."""


class DeviceOptionData(NamedTuple):
    """One way to answer a device request."""

    name: str
    devices: int
    size: int


Options = tuple[tuple[DeviceOptionData, ...], ...]
"""For each device request."""
Matches = tuple[tuple[frozenset[tuple[int, int]], tuple[int, ...]], ...]
"""(each request and option that it covers, for each value of the attribute the devices that have it)"""


class DeviceDetails(NamedTuple):
    """All that a pod asks of one layout beyond whole GPUs."""

    share: int = 0
    nics: int = 0
    allowed_nics: int = 0
    paired: bool = False
    rails: frozenset[str] | None = None
    requests: Options = ()
    matches: Matches = ()
    draws: Draws = ()
    """From each GPU that it shares."""


class DeviceDemand(NamedTuple):
    """What one pod asks of one layout. Without `details`, the quick choice of GPUs alone will do."""

    gpus: int
    allowed: int
    required: frozenset[str]
    details: DeviceDetails | None = None

    @property
    def plain(self) -> "DeviceDemand":
        return self._replace(details=None)


Requests = tuple[DeviceDemand, ...]
"""What one pod asks of each layout."""


def bits(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest
        mask ^= lowest


def nested(masks: Iterable[int]) -> bool:
    """Whether any two of the sets are apart, or one lies in the other."""
    return all(a & b in (0, a, b) for a, b in combinations(masks, 2))


def grouped(values: Iterable[Hashable]) -> list[int]:
    groups: dict[Hashable, int] = defaultdict(int)
    for position, value in enumerate(values):
        if value is not None:
            groups[value] |= 1 << position
    return list(groups.values())


def _islands(gpus: Sequence[Gpu], nvswitch: bool) -> list[int]:
    """The largest sets in which every pair is linked."""
    if nvswitch and gpus:
        return [(1 << len(gpus)) - 1]
    domains = grouped(gpu.nvlink for gpu in gpus)
    if not any(gpu.nvlink_peers for gpu in gpus):
        return domains
    import networkx as nx

    bit = {gpu.name: 1 << position for position, gpu in enumerate(gpus)}
    links = [(bit[gpu.name], bit[peer]) for gpu in gpus for peer in gpu.nvlink_peers]
    links += [pair for domain in domains for pair in combinations(bits(domain), 2)]
    islands = sorted(map(sum, islice(nx.find_cliques(nx.Graph(links)), MAX_ISLANDS + 1)))
    if len(islands) > MAX_ISLANDS:
        raise InputError(
            f"the nvlinkPeers of a machine form more than the limit of {MAX_ISLANDS} islands",
            code="pastLimit",
        )
    return islands


class DeviceLayout:
    """The low bits of a mask are the GPUs. The NICs follow, and then the other devices."""

    def __init__(self, machine: Machine) -> None:
        gpus = machine.gpus
        self.devices = machine.all_devices
        self.every = (1 << len(self.devices)) - 1
        self.nics = ((1 << len(machine.nics)) - 1) << len(gpus)
        self.rail = {1 << len(gpus) + at: nic.rail or str(at) for at, nic in enumerate(machine.nics)}
        self.switches = grouped(device.pcie for device in self.devices)
        self.counters = [(thousandths(most), self._consumed(name)) for name, most in machine.counters.items()]
        """(capacity, what each device consumes)"""
        self.size = len(gpus)
        self.full = (1 << self.size) - 1
        self.models = [gpu.model for gpu in gpus]
        self.memory = [gpu.memory or 0 for gpu in gpus]
        self.mixed = len(set(zip(self.models, self.memory, strict=True))) > 1
        """Whether its GPUs differ in model or memory. If not, it says nothing of either."""
        self.bandwidth = [gpu.nvlink_bandwidth or 0 for gpu in gpus]
        self.gpu_resources = {
            1 << at: {name: thousandths(amount) for name, amount in gpu.resources.items()}
            for at, gpu in enumerate(gpus)
        }
        resources = map(repr, self.gpu_resources.values())
        self._facts = list(zip(self.models, self.memory, self.bandwidth, resources, strict=True))
        self.groups = {
            "nvlink": _islands(gpus, machine.nvswitch),
            "numa": grouped(gpu.numa for gpu in gpus),
            "pcie": grouped(gpu.pcie for gpu in gpus),
        }
        self.sets = sorted(set().union(*self.groups.values()), key=lambda g: (g.bit_count(), g))
        """Every island, NUMA node and PCIe switch, smallest first."""
        self.nested = nested(self.sets)
        around = [tuple(g for g in self.sets if g >> gpu & 1) for gpu in range(self.size)]
        self.cells = grouped(zip(self._facts, around, strict=True))
        """Sets of GPUs that nothing tells apart."""
        self.enumerable = math.prod(cell.bit_count() + 1 for cell in self.cells) <= 256
        """Whether it is cheap to list every different way to choose GPUs."""
        crossings = product(*([self.full, *groups] for groups in self.groups.values()))
        self._scopes = sorted({a & b & c for a, b, c in crossings})
        self._shared: dict[int, tuple[frozenset[str], int]] = {}
        self._scopes_of: dict[DeviceDemand, list[tuple[int, int]]] = {}
        self._signatures: dict[int, Hashable] = {}

    def _consumed(self, counter: str) -> dict[int, int]:
        devices = enumerate(self.devices)
        return {1 << at: thousandths(one.consumes[counter]) for at, one in devices if counter in one.consumes}

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_shared": {}, "_scopes_of": {}, "_signatures": {}}

    def within_counters(self, used: int, more: int) -> bool:
        """Whether some more devices can be taken beside those in use."""
        for capacity, amounts in self.counters:
            asked = sum(amount for bit, amount in amounts.items() if bit & more & ~used)
            if asked and asked + sum(amount for bit, amount in amounts.items() if bit & used) > capacity:
                return False
        return True

    def draws_left(self, gpu: int, drawn: Draws, draws: Draws) -> list[int]:
        """For each resource that a pod draws, how many such pods a GPU has enough left for."""
        there, gone = self.gpu_resources[gpu], dict(drawn)
        return [(there.get(name, 0) - gone.get(name, 0)) // amount for name, amount in draws]

    def beside(self, gpus: int) -> int:
        """The devices on a PCIe switch with one of these GPUs."""
        return sum(switch for switch in self.switches if switch & gpus & self.full)

    def unpaired(self, devices: int) -> int:
        return (devices & self.nics & ~self.beside(devices)).bit_count() if devices & self.full else 0

    def rails(self, devices: int) -> frozenset[str]:
        return frozenset(self.rail[bit] for bit in bits(devices & self.nics))

    def shared(self, gpus: int) -> frozenset[str]:
        """Which of nvlink, numa and pcie all these GPUs have in common."""
        return self._scored(gpus)[0]

    def points(self, gpus: int) -> int:
        return self._scored(gpus)[1]

    def _scored(self, gpus: int) -> tuple[frozenset[str], int]:
        gpus &= self.full
        if gpus not in self._shared:
            keys = frozenset(key for key, sets in self.groups.items() if any(gpus & g == gpus for g in sets))
            points = sum(LOCALITY_POINTS[key] for key in keys) if gpus.bit_count() > 1 else 0
            self._shared[gpus] = keys, points
        return self._shared[gpus]

    def scopes(self, request: DeviceDemand) -> list[tuple[int, int]]:
        """(points, set), best first: any GPUs from the set meet the request, and score at least so much."""
        if request not in self._scopes_of:
            wide = {scope & request.allowed for scope in (self._scopes if request.gpus > 1 else [self.full])}
            scored = [
                (self.points(scope) if request.gpus > 1 else 0, scope)
                for scope in wide
                if scope.bit_count() >= request.gpus and request.required <= self.shared(scope)
            ]
            undominated = (
                (points, scope)
                for points, scope in scored
                if not any(p >= points and s != scope and s & scope == scope for p, s in scored)
            )
            self._scopes_of[request] = sorted(undominated, key=lambda entry: (-entry[0], entry[1]))
        return self._scopes_of[request]

    def signature(self, free: int) -> Hashable:
        """Equal for two free sets only if a symmetry of the machine maps one to the other."""
        if free not in self._signatures:
            by_cell = ((free & cell).bit_count() for cell in self.cells)
            self._signatures[free] = self._describe(self.full, free) if self.nested else tuple(by_cell)
        return self._signatures[free]

    def _describe(self, outer: int, free: int) -> str:
        parts, rest = [], outer
        for inner in reversed(self.sets):
            if inner != outer and inner & rest == inner:
                rest &= ~inner
                if inner & free:
                    parts.append(self._describe(inner, free))
        loose = (bit.bit_length() - 1 for bit in bits(rest & free))
        parts += [repr(self._facts[i]) for i in loose]
        return f"{sorted(self.shared(outer))}({','.join(sorted(parts))})"
