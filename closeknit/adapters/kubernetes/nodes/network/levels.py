"""The round's levels: the best description of the network, and whatever else the gangs name.

A level that comes from a label is named after it. HyperNodes give `tier1` and up, or their `tierName`. NVLink
domains, such as `nvidia.com/gpu.clique`, are side levels. Region and zone go above the switches only where
they differ between nodes. A gang's request may name a label, a level's alias, or a level of another file.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache, partial
from typing import NamedTuple

from closeknit.adapters.fabric.tree import lay_over, off_the_fabric
from closeknit.adapters.kubernetes.nodes.hosts import Host
from closeknit.adapters.kubernetes.nodes.network import Column, addresses, configmap, hypernodes, providers
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.faults import FAULTS, cause_of, reporting
from closeknit.adapters.kubernetes.objects.fields import entries, mapping
from closeknit.adapters.kubernetes.objects.selectors import shortened
from closeknit.adapters.kubernetes.objects.settings import Settings
from closeknit.adapters.kubernetes.objects.store import Store
from closeknit.adapters.writers.node_labels import PREFIX, SIDE_PREFIX
from closeknit.models import NODE
from closeknit.models.errors import quoted
from closeknit.models.limits import MAX_LEVELS

_TOPOLOGIES = (kinds.KUEUE_TOPOLOGY, kinds.KAI_TOPOLOGY, kinds.KOORDINATOR_TOPOLOGY)
SOURCES = (kinds.CONFIG_MAP, *_TOPOLOGIES, kinds.HYPER_NODE)
_NODE_NAMES = (NODE, "kubernetes.io/hostname", "NodeTopologyLayer")


class ResolvedLevel(NamedTuple):
    """What a name that a gang uses comes to."""

    name: str | None
    """None if it cannot be a level, or if there is no need for one."""
    fault: str | None = None
    label: str | None = None
    """The label that it goes by, if some nodes lack it."""
    is_absent: bool = False
    """The nodes' labels are known, and none has it."""
    split: str | None = None
    """Why nodes with one value of the label are not one domain, if they are not."""


class Network:
    def __init__(self, store: Store, hosts: Mapping[str, Host], settings: Settings) -> None:
        context = settings.context
        self._hosts, self._stated = hosts, context.levels
        self._given = cache(partial(context.levels_over, hosts))
        """The levels and side levels that other files will give the nodes."""
        self._is_alone = not (hosts or context.nodes or context.fabrics)
        """No file has nodes, so any level may yet exist."""
        self.warnings: list[str] = []
        self.boundary: str | None = None
        self.costs: dict[str, int] = {}
        self._aliases: dict[str, str] = dict.fromkeys(_NODE_NAMES, NODE)
        self._columns: dict[str, Column] = {}
        self._tiers: dict[int, str] = {}
        self.outside: dict[str, list[str]] = {}
        """For the level of each tier, the nodes that no HyperNode of that tier or below holds."""
        labels = (host.labels for host in hosts.values())
        carried = Counter(key for own in labels for key in providers.KNOWN & own.keys() if own[key])
        declared, tiered = self._declared(store), self._hypernodes(store)
        keys = set[str]().union(*(host.labels for host in hosts.values()))
        self.nvlink = self._unbroken(providers.nvlink_labels(carried)) or self._exported(keys, SIDE_PREFIX)
        if settings.levels is not None:
            main = [key for key in settings.levels if key not in _NODE_NAMES]
            self.warnings += [f"no node has the level's label {key}" for key in main if not self._column(key)]
        else:
            main = self._cabled(store) or declared or tiered or self._exported(keys, PREFIX)
            main = main or self._provided(providers.switch_labels(carried) or self.nvlink)
        if not main and settings.levels is None and not context.has_network:
            self._columns |= (guessed := addresses.columns_of(hosts.values()))
            main = list(guessed)
        self._is_fixed = not set(self._stated) <= set(main)
        """A round gives the main tree, and the labels serve only as side levels."""
        self._found = [] if self._is_fixed else main, [level for level in self.nvlink if level not in main]
        self._named: frozenset[str] | None = None
        self.make_room_for(frozenset())

    def _column(self, key: str) -> Column:
        if key not in self._columns:
            values = ((name, host.labels.get(key)) for name, host in self._hosts.items())
            self._columns[key] = {name: shortened(value) for name, value in values if value}
        return self._columns[key]

    def _unbroken(self, levels: list[str]) -> list[str]:
        """A node that lacks a level is alone below it too, so one that hides narrower ones is left out."""
        covered = [self._column(level).keys() for level in levels]
        return [level for at, level in enumerate(levels) if all(one <= covered[at] for one in covered[at:])]

    def _exported(self, keys: set[str], prefix: str) -> list[str]:
        """As `closeknit topology` writes them. A value names one domain, so a wider level has fewer."""

        def width(key: str) -> tuple[object, ...]:
            return self._count([key]), *map(key.endswith, ("/leaf", "/spine", "/core")), key

        return sorted((key for key in keys if key.startswith(prefix)), key=width)[-MAX_LEVELS:]

    def _provided(self, switches: list[str]) -> list[str]:
        zones = [key for key in providers.ZONES if len(set(self._column(key).values())) > 1]
        return self._unbroken(zones + switches)

    def _declared(self, store: Store) -> list[str]:
        """The levels of the Topology that covers most nodes."""
        found: list[list[str]] = []
        for kind in _TOPOLOGIES:
            for (_, name), raw in sorted(store.all(kind).items()):
                with reporting(self.warnings.append, f"{kind.name} {name} is left out"):
                    spec = mapping(raw, "spec")
                    levels = [(one["nodeLabel"], one.get("alias")) for one in entries(spec, "levels")]
                    for layer in entries(spec, "networkTopologySpec"):
                        keys = [key for key in layer.get("labelKey") or () if self._column(key)]
                        levels += [(key, layer["topologyLayer"]) for key in keys[:1]]
                    named = [(shortened(key), alias) for key, alias in levels]
                    self._aliases |= {alias: self._aliases.get(key, key) for key, alias in named if alias}
                    found.append(list(dict.fromkeys(key for key, _ in named if key not in _NODE_NAMES)))
        found.sort(
            key=lambda keys: (min(map(len, map(self._column, keys)), default=0), len(keys)), reverse=True
        )
        self._paths = {key: keys[: at + 1] for keys in reversed(found) for at, key in enumerate(keys)}
        return found[0][:MAX_LEVELS] if found and (self._is_alone or any(map(self._column, found[0]))) else []

    def _hypernodes(self, store: Store) -> list[str]:
        stated = {name: raw for (_, name), raw in store.all(kinds.HYPER_NODE).items()}
        try:
            columns, self._tiers = hypernodes.read(stated, self._hosts, self.warnings)
        except ValueError as error:
            self.warnings.append(f"the HyperNodes are left out: {error}")
            return []
        self._columns |= columns
        names = set(map(shortened, stated))
        for level, column in columns.items():
            self.outside[level] = [node for node in self._hosts if column.get(node) not in names]
        return list(columns) if any(columns.values()) else []

    def _cabled(self, store: Store) -> list[str]:
        for (_, name), raw in sorted(store.all(kinds.CONFIG_MAP).items()):
            try:
                fabric = configmap.fabric_in(raw)
                tree = lay_over(fabric, self._hosts) if fabric and self._hosts else None
            except FAULTS as fault:
                self.warnings.append(f"the network of ConfigMap {name} is left out: {cause_of(fault)}")
                continue
            self.warnings += [f"ConfigMap {name}: {warning}" for warning in tree.warnings] if tree else []
            if tree and tree.levels:
                if off := [node for node in self._hosts if node not in tree.hosts]:
                    self.warnings.append(f"ConfigMap {name}: {off_the_fabric(off)}")
                self.boundary, self.costs = tree.boundary, tree.costs
                paths = tree.hosts.items()
                for level in tree.levels:
                    self._columns[level] = {node: own[level] for node, own in paths if level in own}
                return list(tree.levels)
        return []

    def make_room_for(self, keys: frozenset[str]) -> bool:
        """Add these as side levels, or else to the main tree, wherever they nest. True if they are new."""
        keys = frozenset(self._aliases.get(key, key) for key in keys) - {NODE, *self._found[0]}
        if keys == self._named:
            return False
        self._named, (self.main, self.side) = keys, self._found
        self._refused: set[str] = set()
        self._splits: dict[str, str | None] = {}
        for key in sorted(keys - set(self.side)):
            if key in self._stated:
                continue
            if not self._column(key):
                self.side = [*self.side, key][:MAX_LEVELS] if self._is_alone else self.side
                continue
            if len(path := self._paths.pop(key, ())) > 1:  # racks of one name may stand in several blocks
                self._columns[key] = self._joined(path)
            if len(set(self._column(key).values())) == len(self._hosts):
                self._aliases[key] = NODE
            elif side := self._nested(self.side, key):
                self.side = side
            elif not self._is_fixed and (main := self._nested(self.main, key)):
                self.main = main
            elif set(self.side).isdisjoint(keys):  # nobody has asked for the NVLink domains
                self.side = [key]
            else:
                self._refused.add(key)
        return True

    def _joined(self, path: Iterable[str]) -> Column:
        values = ((name, [host.labels.get(key, "") for key in path]) for name, host in self._hosts.items())
        return {name: shortened("/".join(own)) for name, own in values if all(own)}

    def _count(self, levels: list[str]) -> int:
        """The domains at the last of these levels."""
        columns = list(map(self._column, levels))
        paths = ((name, tuple([column.get(name) for column in columns])) for name in self._hosts)
        return len({name if None in path else path for name, path in paths})

    def _nested(self, tree: list[str], key: str) -> list[str] | None:
        """The tree with this level in it, if at some place it splits no domain and none splits it."""
        own = self._count([key])
        for at in range(len(tree) + 1) if len(tree) < MAX_LEVELS else ():
            below = tree[: at + 1]
            if self._count([*tree[:at], key]) == own and (
                at == len(tree) or self._count([*below, key]) == self._count(below)
            ):
                return [*tree[:at], key, *tree[at:]]
        return None

    def level(self, key: str) -> ResolvedLevel:
        name = self._aliases.get(key, key)
        if name == NODE:
            return ResolvedLevel(NODE)
        if name in self._refused:
            cause = f"the domains of {key} nest neither in the network nor in {self.side[-1]}"
            return ResolvedLevel(None, cause)
        if name in self.main or name in self.side or self._column(name) or self._is_alone:
            column = self._column(name)
            is_label = 0 < len(column) < len(self._hosts) and name in self._hosts[next(iter(column))].labels
            label = name if is_label else None
            return ResolvedLevel(name, None, label, split=self._split(name))
        main, side = self._given()
        last_word = name.rpartition("/")[2].rpartition("-")[2]  # `…/topology-leaf` is a fabric's `leaf`
        for word in (name, last_word):
            if word in (*main, *side, *self.main):
                return ResolvedLevel(word)
        if split := self._split(name):
            return ResolvedLevel(None, split)
        are_known = any(host.labels for host in self._hosts.values())
        return ResolvedLevel(None, f"no node has the label {quoted(key)}", is_absent=are_known)

    def _split(self, key: str) -> str | None:
        if key not in self._splits:
            values = {name: host.labels[key] for name, host in self._hosts.items() if key in host.labels}
            tree = next((tree for tree in (self.main, self.side) if key in tree), [key])
            columns = list(map(self._column, tree[: tree.index(key) + 1]))
            paths = {tuple([column.get(name, (name,)) for column in columns]) for name in values}
            self._splits[key] = None
            if "" in values.values():
                self._splits[key] = f"the label {key} is empty on some nodes"
            elif len(paths) > len(set(values.values())):
                self._splits[key] = f"one value of {key} names several domains of the network"
        return self._splits[key]

    def switches(self) -> list[str]:
        """The main levels that something states, narrowest first."""
        stated = self._given()[0]
        return [level for level in reversed(stated or self._found[0]) if level not in addresses.LEVELS]

    def tier(self, tier: int) -> str | ResolvedLevel:
        """The level of Volcano's tier. Without HyperNodes, tier 1 is the narrowest level."""
        tiers = self._tiers or dict(enumerate(self.switches(), 1))
        if not tiers:
            if self._is_alone:
                return f"tier{tier}"
            return ResolvedLevel(None, f"no HyperNode or label says what tier {tier} of the network is")
        if tier > max(tiers):
            return ResolvedLevel(None)
        return tiers[max(one for one in tiers if one <= tier)] if tier >= min(tiers) else NODE

    def narrowest_for(self, nodes: int) -> list[str]:
        """The two narrowest levels that have a domain of so many nodes."""
        if stated := self._given()[0]:
            return list(reversed(stated))[:2]
        sizes = {level: Counter(self._column(level).values()) for level in reversed(self._found[0])}
        return [level for level, own in sizes.items() if max(own.values(), default=nodes) >= nodes][:2]

    def topologies(self) -> dict[str, dict[str, str]]:
        """Of each node."""
        found: dict[str, dict[str, str]] = {name: {} for name in self._hosts}
        for level in (*self.main, *self.side):
            for name, domain in self._column(level).items():
                found[name][level] = domain
        return found
