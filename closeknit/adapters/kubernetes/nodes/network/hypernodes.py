"""Volcano's HyperNodes."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress

import re2

from closeknit.adapters.kubernetes.nodes.hosts import Host
from closeknit.adapters.kubernetes.nodes.network import Column, Columns
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.faults import FAULTS, cause_of
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, mapping, whole
from closeknit.adapters.kubernetes.objects.selectors import passes, shortened, tests_of
from closeknit.adapters.kubernetes.objects.store import Store
from closeknit.models import NODE
from closeknit.models.errors import quoted
from closeknit.models.limits import MAX_LEVELS


def named_nodes(store: Store) -> Iterator[str]:
    for raw in store.all(kinds.HYPER_NODE).values():
        with suppress(*FAULTS):  # `read` reports it
            for member in entries(mapping(raw, "spec"), "members"):
                name = mapping(member, "selector", "exactMatch").get("name")
                if name and member.get("type") == "Node":
                    yield str(name)


def read(
    hypernodes: Mapping[str, Raw], hosts: Mapping[str, Host], warnings: list[str]
) -> tuple[Columns, dict[int, str]]:
    """Their levels, and the level of each tier."""
    tiers: dict[str, int] = {}
    names: dict[int, str] = {}
    holders: dict[tuple[bool, str], list[str]] = {}
    patterns = _Patterns()
    for name, raw in sorted(hypernodes.items()):
        try:
            spec = mapping(raw, "spec")
            tier, members = whole(spec, "tier", 1), list(_members(name, spec, hosts, patterns))
        except FAULTS as fault:
            warnings.append(f"HyperNode {name} is left out: {cause_of(fault)}")
            continue
        tiers[name] = tier
        if spec.get("tierName") and spec["tierName"] not in (NODE, *names.values()):
            names.setdefault(tier, shortened(str(spec["tierName"])))
        for held in members:
            holders.setdefault(held, []).append(name)
    for node, owners in patterns.owners_of(hosts).items():
        holders.setdefault((True, node), []).extend(one for one in owners if one in tiers)

    parents: dict[tuple[bool, str], str] = {}
    for (is_node, member), claimed in holders.items():
        floor = -1 if is_node else tiers.get(member, -1)
        above = sorted({name for name in claimed if tiers[name] > floor}, key=lambda one: (tiers[one], one))
        if above:
            parents[is_node, member] = above[0]
        if len(above) > 1:
            warnings.append(f"{member} is in HyperNodes {above[0]} and {above[1]}. The first counts.")
        for name in sorted(set(claimed) - set(above)):
            warnings.append(f"HyperNode {name} cannot hold {member}, whose tier is not lower")

    order = sorted(set(tiers.values()))[:MAX_LEVELS]
    columns: dict[int, Column] = {tier: {} for tier in order}
    for node in hosts:
        below, above_it = node, parents.get((True, node))
        for tier in order if above_it else ():
            if above_it and tiers[above_it] == tier:
                below, above_it = above_it, parents.get((False, above_it))
            columns[tier][node] = shortened(below)  # a tier that is skipped joins nothing more
    levels = {tier: names.get(tier, f"tier{tier}") for tier in order}
    return {levels[tier]: columns[tier] for tier in reversed(order)}, levels


class _Patterns:
    """RE2, as in Go: no pattern can take long, and all are tried in one pass."""

    def __init__(self) -> None:
        options = re2.Options()
        options.log_errors, options.max_mem = False, 64 << 20
        self._set, self._owners = re2.Set.SearchSet(options), list[str]()

    def add(self, owner: str, pattern: str) -> None:
        try:
            self._set.Add(pattern)
        except re2.error:
            raise ValueError(f"{quoted(pattern)} is not a regular expression in Go's syntax") from None
        self._owners.append(owner)

    def owners_of(self, nodes: Collection[str]) -> dict[str, list[str]]:
        if not self._owners or not nodes:
            return {}
        try:
            self._set.Compile()
        except re2.error:
            raise ValueError("their regular expressions are too large") from None
        return {node: [self._owners[number] for number in self._set.Match(node) or ()] for node in nodes}


def _members(
    name: str, spec: Raw, hosts: Mapping[str, Host], patterns: _Patterns
) -> Iterator[tuple[bool, str]]:
    """Whether each is a node, and its name."""
    for member in entries(spec, "members"):
        is_node, selector = member.get("type") != "HyperNode", mapping(member, "selector")
        if exact := mapping(selector, "exactMatch").get("name"):
            yield is_node, str(exact)
        elif not is_node:
            raise ValueError("a member that is a HyperNode needs exactMatch")
        elif pattern := mapping(selector, "regexMatch").get("pattern"):
            patterns.add(name, str(pattern))
        elif tests := tests_of(mapping(selector, "labelMatch")):
            yield from ((True, host.name) for host in hosts.values() if passes(tests, host.labels))
