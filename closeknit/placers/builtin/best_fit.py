"""Kueue's Topology Aware Scheduling: the tightest domain that holds the gang, then best fit down the tree."""

from functools import partial

import numpy as np

from closeknit.numerics.arrays import Ints
from closeknit.placers.builtin.confined import tightest
from closeknit.placers.job import PendingJob
from closeknit.placers.room import Room


def best_fit(job: PendingJob, room: Room) -> list[int]:
    """Kueue's rule. A job that states no level prefers one node, or one domain of its slices' level."""
    levels, pods = (None, *room.levels), job.pods
    narrowest = min([levels.index(level) for level, _ in job.slices], default=len(room.levels))
    within = levels.index(job.required)
    depth = max(within, min(levels.index(job.preferred) or within or narrowest, narrowest))
    while (totals := room.slots_in(levels[depth])).max() < pods:
        depth -= 1

    def slots_in(level: str | None, totals: Ints) -> Ints:
        return np.bincount(room.domain_of(level), room.slots).astype(np.int64) if job.slices else totals

    shares = _fewest(totals, slots_in(levels[depth], totals), np.arange(len(totals)), pods)
    for below, level in enumerate(room.levels[depth:], depth + 1):
        parents, totals = room.parent_of(level), room.slots_in(level)
        fewest = partial(_fewest, totals, slots_in(level, totals))
        if below <= narrowest:  # the children of all chosen domains are pooled
            is_chosen = np.zeros(len(parents), bool)
            is_chosen[list(shares)] = True
            shares = fewest(np.flatnonzero(is_chosen[parents]), pods)
        else:
            each = [fewest(np.flatnonzero(parents == at), n) for at, n in shares.items()]
            shares = {child: share for some in each for child, share in some.items()}
    paths = list(map(room.domain_of, room.levels)) if len(shares) > 1 else []
    ranked = sorted(shares, key=lambda node: [domains[node] for domains in paths])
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
