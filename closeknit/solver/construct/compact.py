"""Where a gang would span the fewest domains, once some gangs have moved. These are estimates."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from closeknit.numerics.arrays import Floats, Ints
from closeknit.solver.construct.victims import EvictionDomain, Prospects
from closeknit.solver.state.capacity import ResidualCapacity
from closeknit.solver.state.fits import fewest

_DOMAINS = 3
"""Of each level above the leaves, those with the most room now are looked at."""
_SLACK = 3
"""Tries for each, with one more leaf each time."""


class MoveLimits(NamedTuple):
    """The most GPUs that may move, and the most excess hops that the gang may then have."""

    allowance: float
    max_excess: float


def compact_domain(
    room: ResidualCapacity, widest: int, prospects: Prospects, limits: MoveLimits
) -> EvictionDomain | None:
    """The fewest excess hops that the allowance pays for, and then the cheapest."""
    tree = room.tree
    for depth in range(tree.node, widest - 1, -1):
        able = prospects.rooms[depth] >= prospects.demand.pods
        if not able.any():
            continue
        if depth >= tree.leaf:
            found = [(0, target) for target in prospects.cheapest(depth)]
        else:
            now = tree.total(prospects.now, depth) * able
            domains = np.argsort(-(now + able), kind="stable")[: min(_DOMAINS, int(able.sum()))].tolist()
            found = [tried for one in domains for tried in _narrowed(room, prospects, (depth, one), limits)]
        if affordable := [(excess, target) for excess, target in found if target.cost <= limits.allowance]:
            return min(affordable, key=lambda one: (one[0], one[1].cost))[1]
    return None


def _narrowed(
    room: ResidualCapacity, prospects: Prospects, home: tuple[int, int], limits: MoveLimits
) -> Iterator[tuple[int, EvictionDomain]]:
    """Some few leaves of one domain, with their excess hops."""
    tree, demand, gain = room.tree, prospects.demand, prospects.then - prospects.now
    for slack in range(_SLACK):
        inside, excess, cost = tree.domain[home[0]] == home[1], 0, 0.0
        for depth in range(home[0] + 1, tree.leaf + 1):
            held = prospects.rooms[depth] * inside[tree.starts[depth]]
            count = fewest(held, demand.pods) + slack * (depth == tree.leaf)
            excess += 2 * max(0, count - tree.fewest(demand.pods * demand.pod_type.milli, depth))
            if excess > limits.max_excess:
                return
            prices = np.add.reduceat(gain * prospects.per_slot, tree.starts[depth])
            prices /= np.maximum(1, tree.total(gain, depth))
            chosen, cost = _choose(held, tree.total(prospects.now, depth), prices, demand.pods, count)
            inside = tree.inside(depth, chosen)
        room.steps += 20
        nodes = np.flatnonzero((gain > 0) & inside)
        nodes = nodes[np.argsort(prospects.per_slot[nodes], kind="stable")]
        yield excess, EvictionDomain(cost, *home, nodes.tolist(), inside)
        if cost <= limits.allowance:
            return


def _choose(held: Ints, now: Ints, prices: Floats, pods: int, count: int) -> tuple[list[int], float]:
    """At most `count` domains that hold the pods, each the cheapest for what it takes, and their price."""
    held, chosen, total = held.copy(), [], 0.0
    while pods > 0:
        count -= 1
        least = max(1, pods - int(np.sort(held)[::-1][:count].sum()))
        able = np.flatnonzero(held >= least)
        most = np.minimum(held[able], pods)
        costs = np.maximum(0, most - now[able]) * prices[able]
        best = int(np.lexsort([now[able], -most, costs / most])[0])
        chosen.append(int(able[best]))
        pods, total, held[able[best]] = pods - int(most[best]), total + float(costs[best]), 0
    return chosen, total
