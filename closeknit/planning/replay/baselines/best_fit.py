"""Kueue's Topology Aware Scheduling: the tightest domain that holds the gang, then best fit down the tree."""

from functools import partial

import numpy as np

from closeknit.numerics.arrays import Ints
from closeknit.planning.replay.baselines.request import PlacementRequest, tightest


def choose(request: PlacementRequest) -> list[int]:
    """A gang that states no level prefers one node, or one domain of its slices' level."""
    tree, totals, pods = request.tree, request.totals, request.pods
    narrowest = min(request.steps, default=tree.node)
    depth = max(request.within, min(request.preferred or request.within or narrowest, narrowest))
    while totals[depth].max() < pods:
        depth -= 1
    slots = tree.totals(request.slots) if request.steps else totals
    shares = _fewest(totals[depth], slots[depth], np.arange(len(totals[depth])), pods)
    for below in range(depth + 1, tree.node + 1):
        parents, fewest = tree.parent[below], partial(_fewest, totals[below], slots[below])
        if below <= narrowest:  # the children of all chosen domains are pooled
            shares = fewest(np.flatnonzero(np.isin(parents, list(shares))), pods)
        else:
            each = [fewest(np.flatnonzero(parents == at), n) for at, n in shares.items()]
            shares = {child: share for some in each for child, share in some.items()}
    ranked = sorted(shares, key=lambda node: [domains[node] for domains in tree.domain])
    return [node for node in ranked for _ in range(shares[node])]


def _fewest(totals: Ints, slots: Ints, domains: Ints, pods: int) -> dict[int, int]:
    """The roomiest whole, until one can hold the rest. The rest goes to the tightest that can.

    `totals` count whole slices. Among equals, the domain with fewer `slots` comes first.
    """
    domains = domains[np.lexsort([slots[domains], -totals[domains]])]
    whole = int(np.searchsorted(np.cumsum(totals[domains]), pods))
    shares = {domain: int(totals[domain]) for domain in domains[:whole].tolist()}
    rest = pods - sum(shares.values())
    return shares | {int(domains[whole + tightest(totals[domains[whole:]], rest)]): rest}
