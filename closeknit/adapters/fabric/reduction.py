"""Cables to a tree: `leaves`, then `tiers` above them, and what a hop at each level costs.

- Two leaves stay apart in spite of a stray cable, or a host on two racks, if each has more than twice as many
  hosts as join them. Such a host counts where most of its cables go, with a warning. A host that lacks a
  cable stays in its leaf.
- A storage or management host on two racks, or on a spine, joins no leaves and makes no spine a leaf, if
  another file says which hosts are nodes.
- Leaves that are cabled to each other, as in a dragonfly, get a level on top that holds all that such links
  join.
- Parallel cables, loopback cables and link speeds are not used.
"""

import math
from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache, partial
from statistics import median

from closeknit.adapters.fabric.leaves import home_of, leaves_of
from closeknit.adapters.fabric.names import natural, some
from closeknit.adapters.fabric.tiers import Tiers, reduce_to_tiers
from closeknit.adapters.fabric.tree import Fabric, FabricTree
from closeknit.adapters.fabric.wiring import Wiring
from closeknit.models import NODE
from closeknit.models.errors import quoted


def fabric_of(wiring: Wiring) -> Fabric:
    last = lru_cache(maxsize=1)(partial(reduce, wiring))
    return Fabric(wiring.hosts, lambda nodes: last(frozenset(nodes)))


def reduce(wiring: Wiring, nodes: Collection[str] = ()) -> FabricTree:
    """`nodes` are the hosts that are known to take pods."""
    leaf_of = leaves_of(wiring, nodes)
    homes = {host: home_of(switches, leaf_of) for host, switches in wiring.hosts.items()}
    links = {(leaf_of.get(one, one), leaf_of.get(other, other)) for one, other in wiring.links}
    links = {(one, other) for one, other in links if one != other}
    above = _above_nodes({homes[host] for host in nodes or homes}, leaf_of, links)
    leaves = sorted(set(leaf_of.values()).difference(above), key=natural)
    tiers = reduce_to_tiers(leaves, sorted(links), directed=False)

    paths = tiers.paths | {upper: tiers.paths[lower] | {"leaf": upper} for upper, lower in above.items()}
    hosts = {host: paths[leaf] for host, leaf in homes.items()}
    rank = {leaf: [natural(name) for name in path.values()] for leaf, path in paths.items()}
    order = sorted(hosts, key=lambda host: (rank[homes[host]], natural(host)))
    widest = {path[tiers.levels[0]] for path in hosts.values()}
    unused = [level for level in wiring.latencies if level not in (*tiers.levels, NODE)]
    warnings = [f"the fabric has no level {quoted(level)}, so its latency is unused" for level in unused]
    if astray := [host for host in nodes or hosts if len({leaf_of[own] for own in wiring.hosts[host]}) > 1]:
        those = some(sorted(astray, key=natural), "the hosts")
        warnings.append(f"several leaves are cabled to {those}. Each counts where most of its cables go.")
    return FabricTree(
        tiers.levels,
        {host: hosts[host] for host in order},
        boundary=tiers.boundary if wiring.is_whole and len(widest) > 1 else None,
        costs=_costs(_latencies(wiring, leaf_of, tiers), tiers),
        warnings=tuple(warnings),
    )


def _above_nodes(held: set[str], leaf_of: dict[str, str], links: set[tuple[str, str]]) -> dict[str, str]:
    """Switches with adapters but no node, such as a spine with a subnet manager, and a leaf below each."""
    below = defaultdict(set)
    for ends in links:
        for lower, upper in (ends, ends[::-1]):
            if lower in held and upper not in held:
                below[upper].add(lower)
    return {upper: min(below[upper]) for upper in below.keys() & set(leaf_of.values())}


def _latencies(wiring: Wiring, leaf_of: dict[str, str], tiers: Tiers) -> dict[str, float]:
    """For each level, as stated, or else the median of the links that lead up from it."""
    upwards = tiers.levels[::-1]
    found = defaultdict(list)
    for ends, latency in wiring.links.items():
        one, other = (leaf_of.get(end, end) for end in ends)
        if latency and one != other and one in tiers.heights and other in tiers.heights:
            found[upwards[min(tiers.heights[one], tiers.heights[other], len(upwards) - 1)]].append(latency)
    return {level: median(latencies) for level, latencies in found.items()} | wiring.latencies


def _costs(latencies: dict[str, float], tiers: Tiers) -> dict[str, int]:
    """Small whole numbers in the latencies' proportions. A level with none counts as the fastest."""
    levels = (*tiers.levels, NODE)
    known = [latencies[level] for level in levels if level in latencies]
    if not known:
        return {}
    fastest = min(known)
    tenths = {level: min(round(10 * latencies.get(level, fastest) / fastest), 10_000) for level in levels}
    unit = math.gcd(*tenths.values())
    return {level: cost // unit for level, cost in tenths.items()} if max(tenths.values()) > 10 else {}
