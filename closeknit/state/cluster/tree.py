"""The empty cluster: what each node holds, and which domains it lies in."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from operator import itemgetter

from closeknit.models import NODE, Machine, Node, Round
from closeknit.models.units import thousandths
from closeknit.state.cluster.layout import Layout, fingerprint

Amounts = dict[str, int]
"""Resources in thousandths, so that sums are exact."""

_OWN_HARDWARE = itemgetter(*Machine.model_fields)
_NONE_OF_ITS_OWN = (None,) * len(Machine.model_fields)


def amounts(resources: Mapping[str, float]) -> Amounts:
    return {resource: thousandths(amount) for resource, amount in resources.items() if amount}


@lru_cache(maxsize=4096)
def asked(resources: tuple[tuple[str, float], ...]) -> tuple[tuple[str, int], ...]:
    """The same as pairs. Most roles of a round ask for one of a few amounts."""
    return tuple(amounts(dict(resources)).items())


@dataclass(slots=True, eq=False)
class Site:
    """A node with its machine and its place in the tree looked up."""

    node: Node
    has_machine: bool
    capacity: Amounts
    """Nodes with equal resources share one object."""
    layout: Layout
    domains: tuple[int, ...]
    """One per level, widest first and the node itself last."""
    places: tuple[int, ...]
    """The same, followed by one per side level."""


@dataclass(frozen=True, eq=False)
class Domain:
    level: str
    name: str
    """Its whole path. A node that lacks a level is a domain there, under its own name."""
    nodes: tuple[str, ...]

    @property
    def is_named(self) -> bool:
        """False for a lone node."""
        return self.nodes != (self.name,)


class Cluster:
    """Domains are numbered across all levels."""

    def __init__(self, round: Round) -> None:
        self.levels = (*round.levels, NODE)
        self.depth = {level: depth for depth, level in enumerate((*self.levels, *round.side_levels))}
        """Where each level stands in `Site.places`."""
        self.sites: dict[str, Site] = {}
        self.domain_names: list[str] = []
        self.domain_gpus: list[int] = []
        self._round = round
        self._domains: dict[str, list[Domain]] = {}
        self._children: dict[tuple[int | None, str, str], int] = {}
        self._paths: dict[object, tuple[int, ...]] = {}
        self._capacities: dict[object, Amounts] = {}
        self._layouts: dict[object, Layout] = {}
        self._hardware: dict[object, tuple[bool, Amounts, Layout]] = {}

        main, side, gpus = round.levels, round.side_levels, self.domain_gpus
        for node in round.nodes:
            places = domains = self._domains_of(node, main, len(main) + 1)
            if side:
                places += self._domains_of(node, side, len(side))
            has_machine, capacity, layout = self._hardware_of(node)
            self.sites[node.name] = Site(node, has_machine, capacity, layout, domains, places)
            for domain in domains:
                gpus[domain] += layout.count
        self.largest = [
            max(map(self.domain_gpus.__getitem__, domains))
            for domains in zip(*(site.domains for site in self.sites.values()), strict=True)
        ]
        """The GPUs of each level's largest domain."""
        self.models = {model for layout in self._layouts.values() for model in layout.models}

    def domains(self, sites: Iterable[Site], level: str) -> set[int]:
        depth = self.depth[level]
        return {site.places[depth] for site in sites}

    def domains_at(self, level: str) -> list[Domain]:
        """In the order of the round's nodes."""
        if level not in self._domains:
            members = defaultdict(list)
            for name, site in self.sites.items():
                members[site.places[self.depth[level]]].append(name)
            names = self.domain_names
            self._domains[level] = [Domain(level, names[at], tuple(own)) for at, own in members.items()]
        return self._domains[level]

    def describe(self, domains: set[int], level: str) -> str:
        names = sorted(self.domain_names[domain] for domain in domains)
        rest = f" and {len(names) - 4} more" if len(names) > 4 else ""
        return f"{len(names)} domains of {level} ({', '.join(names[:4])}{rest})"

    def _hardware_of(self, node: Node) -> tuple[bool, Amounts, Layout]:
        # The nodes of one range share these objects, and the round keeps them alive.
        own = _OWN_HARDWARE(vars(node))
        key = node.machine if own == _NONE_OF_ITS_OWN else (node.machine, *map(id, own))
        hardware = self._hardware.get(key)
        if hardware is None:
            found = self._round.machine_of(node)
            machine = found or Machine()
            capacity = amounts(machine.resources)
            capacity = self._capacities.setdefault(tuple(capacity.items()), capacity)
            devices = fingerprint(machine)
            if devices not in self._layouts:
                self._layouts[devices] = Layout(machine)
            hardware = self._hardware[key] = found is not None, capacity, self._layouts[devices]
        return hardware

    def _domains_of(self, node: Node, levels: tuple[str, ...], count: int) -> tuple[int, ...]:
        path = tuple(map(node.topology.get, levels))
        domains = self._paths.get((levels, path))
        if domains is None:
            domains = self._paths[levels, path] = self._shared_domains(levels, path)
        while len(domains) < count:  # from the first level that it lacks, a node is alone
            domains += (self._new_domain(node.name),)
        return domains

    def _shared_domains(self, levels: tuple[str, ...], path: tuple[str | None, ...]) -> tuple[int, ...]:
        domains: list[int] = []
        parent = None
        for level, name in zip(levels, path, strict=True):
            if name is None:
                break
            if (parent, level, name) not in self._children:
                whole = name if parent is None else f"{self.domain_names[parent]}/{name}"
                self._children[parent, level, name] = self._new_domain(whole)
            parent = self._children[parent, level, name]
            domains.append(parent)
        return tuple(domains)

    def _new_domain(self, name: str) -> int:
        self.domain_names.append(name)
        self.domain_gpus.append(0)
        return len(self.domain_names) - 1
