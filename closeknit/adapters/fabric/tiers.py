"""A graph of switches, reduced to levels.

A switch's tier is its height above the leaves. A domain at a tier is what hangs together when every higher
switch is taken away. So parallel spines over the same leaves are one domain, and a branch that is shorter
than the others keeps its name on the way up.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import networkx as nx

from closeknit.adapters.fabric.names import joint_name
from closeknit.models.limits import MAX_LEVELS

Graph: TypeAlias = "nx.DiGraph[str]"
_NAMES = ("leaf", "spine", "core")


@dataclass(frozen=True)
class Tiers:
    levels: tuple[str, ...]
    """Widest first."""
    paths: dict[str, dict[str, str]]
    """For each leaf, its domain at every level."""
    boundary: str | None
    """The widest level, if nothing links its domains."""
    cycle: tuple[str, ...]
    """Switches that are each above the next, in a circle, so that the links' directions were ignored."""
    loose: tuple[str, ...]
    """One switch of each domain that no single switch spans."""
    heights: dict[str, int]
    """Each switch's tier, from 0 for a leaf."""


def reduce_to_tiers(leaves: Sequence[str], links: Iterable[tuple[str, str]], directed: bool = True) -> Tiers:
    """`leaves` are the switches that hold nodes. A directed link is (upper, lower), or goes both ways round.

    Raises `ValueError` if directed links make more tiers than a round may have levels.
    """
    graph: Graph = nx.DiGraph()
    graph.add_nodes_from(leaves)
    graph.add_edges_from(links)
    circular = directed and not nx.is_directed_acyclic_graph(graph)
    cycle = tuple(edge[0] for edge in nx.find_cycle(graph)) if circular else ()
    heights = _heights(graph, leaves) if directed and not cycle else _distances(graph, leaves)
    if not directed:  # a long chain of switches is one top tier
        heights = {switch: min(height, MAX_LEVELS - 2) for switch, height in heights.items()}
    if max(heights.values()) >= MAX_LEVELS:
        raise ValueError(f"the switches stand in more than the limit of {MAX_LEVELS} tiers")
    by_tier: dict[int, list[tuple[str, str]]] = defaultdict(list)
    sideways: list[tuple[str, str]] = []
    for ends in graph.subgraph(heights).edges:
        lower, upper = sorted(ends, key=heights.__getitem__)
        (by_tier[heights[upper]] if heights[lower] < heights[upper] else sideways).append((upper, lower))

    domains = {leaf: leaf for leaf in leaves}
    columns, loose = [domains], []
    for tier in sorted(by_tier):
        domains, found = _join(domains, by_tier[tier])
        columns.append(domains)
        loose += found
    # Links between equals, as in a dragonfly, join what no higher switch does.
    across = [(one, other) for one, other in sideways if domains[one] != domains[other]]
    if across and len(columns) < MAX_LEVELS:
        domains, _ = _join(domains, [*across, *((one, one) for one, _ in across)])
        columns.append(domains)

    names = [_NAMES[tier] if tier < len(_NAMES) else f"tier{tier + 1}" for tier in range(len(columns))]
    widest_first = list(zip(names, columns, strict=True))[::-1]
    return Tiers(
        levels=tuple(reversed(names)),
        paths={leaf: {level: column[leaf] for level, column in widest_first} for leaf in leaves},
        boundary=names[-1] if len(set(domains.values())) > 1 else None,
        cycle=cycle,
        loose=tuple(loose),
        heights=heights,
    )


def _heights(graph: Graph, leaves: Sequence[str]) -> dict[str, int]:
    """The longest way down to a leaf. A switch with no node below it has none, and is left out."""
    heights = dict.fromkeys(leaves, 0)
    for switch in reversed(list(nx.topological_sort(graph))):
        below = [heights[child] for child in graph[switch] if child in heights]
        if below:
            heights.setdefault(switch, max(below) + 1)
    return heights


def _distances(graph: Graph, leaves: Sequence[str]) -> dict[str, int]:
    """The shortest way to a leaf, for links that do not say which end is up."""
    layers = nx.bfs_layers(graph.to_undirected(as_view=True), list(leaves))
    return {switch: distance for distance, layer in enumerate(layers) for switch in layer}


def _join(domains: dict[str, str], links: list[tuple[str, str]]) -> tuple[dict[str, str], list[str]]:
    """Each switch's domain once one more tier is linked in, and a switch of each loose domain."""
    reach: dict[str, set[str]] = defaultdict(set)
    for upper, lower in links:
        reach[upper].add(domains[lower])
    groups: nx.utils.UnionFind[str] = nx.utils.UnionFind()
    for below in reach.values():
        groups.union(*below)
    uppers = defaultdict(list)
    for upper in sorted(reach):
        uppers[groups[min(reach[upper])]].append(upper)

    renamed: dict[str, str] = {}
    loose = []
    for switches in uppers.values():
        name = joint_name(switches)
        below = set().union(*(reach[switch] for switch in switches))
        renamed |= dict.fromkeys(below, name)
        if all(len(reach[switch]) < len(below) for switch in switches):
            loose.append(switches[0])
    joined = {switch: renamed.get(domain, domain) for switch, domain in domains.items()}
    return joined | {upper: renamed[min(below)] for upper, below in reach.items()}, loose
