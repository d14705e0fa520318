"""The fewest excess hops that a gang's minimum could have on the empty cluster.

Hops count the domains used, so this is a knapsack over the tree. Each subtree has a table of the most
that it holds with 0, 1, 2... of its domains in use, itself included.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from math import lcm
from operator import add, le

from closeknit.models import Gang, Role
from closeknit.state.cluster.slots import Slots, shape_of
from closeknit.state.cluster.tree import Cluster, Site

CANNOT_FIT = 10**9
_KEPT = 256

Table = tuple[int, ...]
"""Never falling. It ends where it stops rising, or reaches what is wanted."""
Tree = tuple["Tree", ...] | tuple[int, ...]
"""What each node holds, nested by domain and sorted, so that alike subtrees are equal."""
ReducedSlots = frozenset[tuple[Site, int]]
"""The nodes on which a role will never have all its slots, with those that it has."""


class LeastExcess:
    def __init__(self, cluster: Cluster, slots: Slots, boundary: str | None) -> None:
        self._cluster, self._slots, self._boundary = cluster, slots, boundary
        self._trees: dict[object, Tree] = {}
        self._domains: dict[object, int | None] = {}

    def of(self, gang: Gang, reduced: Callable[[Role], ReducedSlots]) -> int:
        counted = [role for role in gang.roles if role.gpus] or gang.roles
        roles = [role for role in counted if role.minimum]
        if not roles:
            return 0
        levels = self._cluster.levels
        shapes = frozenset((shape_of(role), reduced(role)) for role in roles)
        wanted = sum(role.minimum * _unit(role) for role in roles)
        runs = {self._runs(role) for role in roles}
        steps = runs.pop() if len(shapes) == len(runs) == 1 else (1,) * len(levels)
        required = (gang.topology.required, self._boundary)
        within = max((levels.index(level) for level in required if level in levels), default=-1)
        key = shapes, wanted, steps, within
        if key not in self._domains:
            if len(self._trees) > _KEPT:
                self._trees.clear()
                self._domains.clear()
            if (shapes, steps[-1]) not in self._trees:
                self._trees[shapes, steps[-1]] = self._tree(roles, reduced, steps[-1])
            table = _Knapsack(wanted, steps, within).inside(self._trees[shapes, steps[-1]], 0)
            self._domains[key] = len(table) - 1 if table[-1] >= wanted else None
        domains = self._domains[key]
        if domains is None:
            return CANNOT_FIT
        return 2 * (domains - sum(fewest_domains(self._cluster, wanted if roles[0].gpus else 0)))

    def _runs(self, role: Role) -> tuple[int, ...]:
        """For each level, what a domain's load is a multiple of."""
        return tuple(
            _unit(role) * lcm(*(rule.size for rule in role.slices if rule.required == level))
            for level in self._cluster.levels
        )

    def _tree(self, roles: Sequence[Role], reduced: Callable[[Role], ReducedSlots], step: int) -> Tree:
        room: dict[Site, int] = {}
        for role in roles:
            own = {site: slots for pool, slots in self._slots.of(role) for site in pool.sites}
            for site, slots in (own | dict(reduced(role))).items():
                if (amount := slots * _unit(role) // step * step) > room.get(site, 0):
                    room[site] = amount
        return _nested(room, room, 0)


def _unit(role: Role) -> int:
    return role.milli_gpus or 1


def _nested(sites: Iterable[Site], room: dict[Site, int], depth: int) -> Tree:
    domains = defaultdict(list)
    for site in sites:
        if depth == len(site.domains) - 1:
            return tuple(sorted(map(room.__getitem__, sites), reverse=True))
        domains[site.domains[depth]].append(site)
    return tuple(sorted((_nested(inner, room, depth + 1) for inner in domains.values()), reverse=True))


class _Knapsack:
    def __init__(self, wanted: int, steps: tuple[int, ...], within: int) -> None:
        self._wanted, self._steps, self._within = wanted, steps, within
        self._joined: dict[tuple[Table, Table], Table] = {}
        self._tables: dict[Tree, Table] = {}

    def inside(self, tree: Tree, depth: int) -> Table:
        """The table of the domains at `depth` that make up this tree. Down to `within`, only one is used."""
        nodes = [part for part in tree if isinstance(part, int)]
        if nodes:
            return self._trimmed(accumulate(nodes[:1] if depth <= self._within else nodes, initial=0))
        tables = [self._domain(part, depth) for part in tree if not isinstance(part, int)]
        if depth <= self._within:
            return min((table for table in tables if table[-1] >= self._wanted), key=len, default=(0,))
        joined: Table = (0,)
        useless: Table = (0,)
        for table in sorted(tables, key=lambda table: (-table[-1], len(table))):
            # What is nowhere better than a table that added nothing can add nothing either.
            if table[-1] <= useless[-1] and all(map(le, table, useless)):
                continue
            before, joined = joined, self._join(joined, table)
            if joined == before:
                useless = table
        return joined

    def _domain(self, tree: Tree, depth: int) -> Table:
        if tree not in self._tables:
            step = self._steps[depth]
            inner = self.inside(tree, depth + 1)
            self._tables[tree] = self._trimmed([0, *(held - held % step for held in inner)])
        return self._tables[tree]

    def _join(self, a: Table, b: Table) -> Table:
        if (a, b) not in self._joined:
            backward, last = b[::-1], len(b) - 1
            self._joined[a, b] = self._trimmed(
                max(map(add, a[max(0, used - last) : used + 1], backward[max(0, last - used) :]))
                for used in range(len(a) + last)
            )
        return self._joined[a, b]

    def _trimmed(self, amounts: Iterable[int]) -> Table:
        table: list[int] = []
        for amount in amounts:
            if amount >= self._wanted:
                return (*table, self._wanted)
            table.append(amount)
        return tuple(table[: table.index(table[-1]) + 1])


def fewest_domains(cluster: Cluster, gpus: int) -> list[int]:
    """What these thousandths of GPUs would use at each level, if every domain were like the largest."""
    return [max(1, -(-gpus // (1000 * largest))) if largest else 1 for largest in cluster.largest]
