"""How many pods of a role each node would hold if the cluster were empty.

A role's **slots** on a node are the pods that the empty node could hold: by `usable`, `selectors`, `taints`,
`resources`, the number of NICs, and GPUs that suit it, meet its required `nvlink`, `numa` and `pcie`, and
are of one model in each pod. Maintenance and `deviceRequests` do not lessen them.
"""

from collections import Counter, defaultdict
from functools import cached_property

from closeknit.models import Gang, Role
from closeknit.models.limits import MAX_REPLICAS
from closeknit.state.cluster.layout import gpu_needs
from closeknit.state.cluster.selection import HARD, affinity_score, closed, mismatch, untolerated
from closeknit.state.cluster.tree import Cluster, Site, amounts


def selection_of(role: Role) -> tuple[object, ...]:
    """Equal for roles that select and tolerate the same nodes."""
    return tuple(role.node_selector.items()), role.node_affinity, role.tolerations


def shape_of(role: Role) -> tuple[object, ...]:
    """Equal for roles that have the same slots on every node."""
    asks = role.gpu_share, role.mix_models, role.nics, tuple(role.resources.items())
    return gpu_needs(role), asks, selection_of(role)


class NodePool:
    """Nodes with equal hardware and taints."""

    def __init__(self, sites: list[Site]) -> None:
        self.sites = sites
        self._counts: dict[int | None, tuple[Counter[int], int]] = {}

    def by_domain(self, depth: int | None) -> tuple[Counter[int], int]:
        """Its nodes in each domain of a level, or of the whole cluster, and the most in any."""
        if depth not in self._counts:
            counts = Counter([0 if depth is None else site.places[depth] for site in self.sites])
            self._counts[depth] = counts, max(counts.values())
        return self._counts[depth]


class Slots:
    def __init__(self, cluster: Cluster, boundary: str | None) -> None:
        self._cluster, self._boundary = cluster, boundary
        self._pools: dict[object, list[NodePool]] = {}
        self._slots: dict[object, list[tuple[NodePool, int]]] = {}
        self._enough: dict[object, bool] = {}
        self._best_scores: dict[object, int] = {}

    def pools(self, role: Role) -> list[NodePool]:
        """The nodes that it may use by `usable`, `selectors` and `taints`."""
        key = selection_of(role)
        if key not in self._pools:
            pools = [pool for pool in self._usable if not untolerated(role, pool.sites[0].node, HARD)]
            if role.node_selector or role.node_affinity:
                chosen = ([site for site in pool.sites if not mismatch(role, site.node)] for pool in pools)
                pools = [NodePool(sites) for sites in chosen if sites]
            self._pools[key] = pools
        return self._pools[key]

    def best_affinity_score(self, role: Role) -> int:
        """The most weight of its preferred terms that a node of its pools meets."""
        if (key := selection_of(role)) not in self._best_scores:
            sites = (site for pool in self.pools(role) for site in pool.sites)
            self._best_scores[key] = max((affinity_score(role, site.node) for site in sites), default=0)
        return self._best_scores[key]

    def of(self, role: Role) -> list[tuple[NodePool, int]]:
        """The slots on each node of each pool that has any."""
        key = shape_of(role)
        if key not in self._slots:
            counted = ((pool, _slots(role, pool.sites[0])) for pool in self.pools(role))
            self._slots[key] = [(pool, slots) for pool, slots in counted if slots]
        return self._slots[key]

    def plainly_cannot_fit(self, gang: Gang) -> bool:
        if gang.hold:
            return True
        for role in gang.roles:
            levels = gang.topology.required, role.topology.required, self._boundary
            key = shape_of(role), role.minimum, levels
            if key not in self._enough:
                depths = [self._cluster.depth[level] for level in levels if level]
                self._enough[key] = all(self._holds_minimum(role, depth) for depth in (None, *depths))
            if not self._enough[key]:
                return True
        return False

    def _holds_minimum(self, role: Role, depth: int | None) -> bool:
        pools = self.of(role)
        if any(pool.by_domain(depth)[1] * slots >= role.minimum for pool, slots in pools):
            return True
        totals: Counter[int] = Counter()
        for pool, slots in pools:
            for domain, nodes in pool.by_domain(depth)[0].items():
                totals[domain] += nodes * slots
        return max(totals.values(), default=0) >= role.minimum

    @cached_property
    def _usable(self) -> list[NodePool]:
        alike = defaultdict(list)
        for site in self._cluster.sites.values():
            if not closed(site):
                alike[site.layout, id(site.capacity), site.node.taints].append(site)
        return [NodePool(sites) for sites in alike.values()]


def _slots(role: Role, site: Site) -> int:
    limits = [site.capacity.get(name, 0) // amount for name, amount in amounts(role.resources).items()]
    if role.gpus:
        limits.append(site.layout.gpu_slots(role))
    if role.nics:
        limits.append(len(site.layout.nics) // role.nics)
    return min(limits, default=MAX_REPLICAS)
