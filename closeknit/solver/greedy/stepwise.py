"""Place a gang pod by pod. It is slower than best fit, and heeds every rule between pods."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, permutations
from typing import NamedTuple

import numpy as np

from closeknit.solver.ledger import Ledger
from closeknit.solver.rules import rails, spread, watches
from closeknit.solver.shapes import Apart, Lot, Pods, Shape, Watch, Way
from closeknit.solver.tree import Flags, Ints

_STARTS = 12
_DETOURS = 24
"""Pods that one start may take back."""


class _Group(NamedTuple):
    """Pods that share a domain."""

    depth: int
    anchors: frozenset[int]
    hard: bool
    first: int
    lots: Counter[Lot]


def stepwise(ledger: Ledger, gang: int, shape: Shape, way: Way, allowed: Flags | None) -> Iterator[Pods]:
    def turn(lot: Lot) -> tuple[bool, bool]:
        """Pods that are company for others of their gang go first."""
        near = [watch for watch in shape.watches if watch.sort == "near" and watch.by_pod]
        marks = shape.parts[lot.part].marks
        return not any(watch.tally in marks for watch in near), any(lot.part in watch.parts for watch in near)

    for order in islice(permutations(sorted(way.lots, key=turn)), 1 if ledger.weary else 6):
        yield from _Walk(ledger, gang, shape, order, allowed).placements()


class _Walk:
    def __init__(
        self, ledger: Ledger, gang: int, shape: Shape, lots: tuple[Lot, ...], allowed: Flags | None
    ) -> None:
        self._ledger, self._tree, self._gang, self._shape = ledger, ledger.tree, gang, shape
        self._allowed = np.ones(ledger.tree.size, bool) if allowed is None else allowed
        self._lots = [lot for lot in lots for _ in range(lot.pods)]
        self._pods: list[tuple[int, int, int]] = []
        self._loads = {lot.part: np.zeros(ledger.tree.size, np.int64) for lot in lots}
        """The pods of each part on each node."""
        self._groups: list[list[_Group]] = [[] for _ in self._lots]
        for tie in shape.ties:
            self._group(
                [at for at, lot in enumerate(self._lots) if lot.part in tie.parts],
                tie.depth,
                tie.anchors,
                tie.wish,
            )
        for run in shape.runs:
            own = [at for at, lot in enumerate(self._lots) if lot.part == run.part]
            for first in range(0, len(own), run.size):
                self._group(own[first : first + run.size], run.depth, frozenset(), run.wish)
        self._failing = {
            watch: watches.failing(ledger, gang, watch)
            for watch in shape.watches
            if watch.sort == "away" or (watch.sort == "near" and not watch.by_pod)
        }
        """Of the watches on which the gang's own pods have no bearing."""

    def _group(self, members: list[int], depth: int, anchors: frozenset[int], wish: int | None) -> None:
        if members:
            group = _Group(
                depth, anchors, wish is None, members[0], Counter(self._lots[at] for at in members)
            )
            for at in members:
                self._groups[at].append(group)

    def placements(self) -> Iterator[Pods]:
        for node in islice(self._choices(), 2 if self._ledger.weary else _STARTS):
            try:
                found = tuple(self._pods) if self._descend(node) else None
            finally:
                while self._pods:
                    self._take_back()
            if found:
                yield found

    def _descend(self, first: int) -> bool:
        stack, detours = [iter([first])], 2 if self._ledger.weary else _DETOURS
        while stack and detours:
            node = next(stack[-1], None)
            if node is None:
                stack.pop()
                detours -= 1
                if self._pods:
                    self._take_back()
            elif pods := self._ledger.with_devices(self._next_lot(), [(node, 1)]):
                self._ledger.hold(self._shape, pods)
                self._pods += pods
                self._loads[pods[0][0]][node] += 1
                if len(self._pods) == len(self._lots):
                    return True
                stack.append(self._choices())
        return False

    def _take_back(self) -> None:
        part, node, _ = pod = self._pods.pop()
        self._loads[part][node] -= 1
        self._ledger.release(self._shape, (pod,))

    def _next_lot(self) -> Lot:
        """Once a role has a pod, its rails are chosen."""
        lot, parts = self._lots[len(self._pods)], self._shape.parts
        for part, node, devices in self._pods if parts[lot.part].one_rail else ():
            if parts[part].role == parts[lot.part].role:
                return lot._replace(
                    kind=rails.on_rails(
                        tuple(self._ledger.index.layouts), lot.kind, self._ledger.wiring[node].rails(devices)
                    )
                )
        return lot

    def _in(self, depth: int, domains: Iterable[int]) -> Flags:
        chosen = np.zeros(self._tree.count[depth], bool)
        chosen[list(domains)] = True
        return chosen[self._tree.domain[depth]]

    def _conditions(self, lot: Lot) -> Iterator[tuple[Flags | Ints, bool]]:
        """For the next pod: what it would break on each node, and whether that is a hard rule."""
        ledger, tree, shape, at = self._ledger, self._tree, self._shape, len(self._pods)
        for group in self._groups[at]:
            if group.anchors:
                yield ~self._in(group.depth, group.anchors), group.hard
            elif group.first < at:
                first = tree.path[group.depth][self._pods[group.first][1]]
                yield tree.domain[group.depth] != first, group.hard
            else:
                for other, pods in group.lots.items():
                    room = tree.total(ledger.slots(other.kind) * self._allowed, group.depth)
                    yield (room < pods)[tree.domain[group.depth]], group.hard
        for apart in shape.aparts:
            if any(lot.part in parts for parts in apart.groups):
                yield apart.weight * self._taken(apart, lot.part), apart.hard
        for watch in shape.watches:
            if lot.part in watch.parts:
                yield self._against(watch, lot.part), watch.hard
        for avoid in shape.avoids:
            if lot.part in avoid.parts:
                yield ~avoid.welcome if avoid.costs is None else avoid.costs, False

    def _taken(self, apart: Apart, part: int) -> Flags:
        rivals = [n for n, parts in enumerate(apart.groups) if len(apart.groups) == 1 or part not in parts]
        tree = self._tree
        pods = np.zeros(tree.size, np.int64)
        for rival in frozenset().union(*(apart.groups[n] for n in rivals)) & self._loads.keys():
            pods += self._loads[rival]
        full = (tree.total(pods, apart.depth) >= apart.most)[tree.domain[apart.depth]]
        return full | self._in(apart.depth, frozenset().union(*(apart.held[n] for n in rivals)))

    def _against(self, watch: Watch, part: int) -> Ints:
        domain = self._tree.domain[watch.depth]
        if watch.sort == "spread":
            counted = watch.tally in self._shape.parts[part].marks
            itself = counted if watch.nodes is None else counted * watch.nodes
            return np.maximum(0, spread.excess(self._ledger, watch)[domain] + itself)
        failing = self._failing.get(watch)
        return (
            watch.weight
            * (watches.failing(self._ledger, self._gang, watch) if failing is None else failing)[domain]
        )

    def _choices(self) -> Iterator[int]:
        """Nodes for the next pod, the best first. Where it opens a group, one node for each domain."""
        ledger, tree, lot = self._ledger, self._tree, self._next_lot()
        slots, broken = ledger.slots(lot.kind) * self._allowed, np.zeros(tree.size, np.int64)
        for cost, hard in self._conditions(lot):
            if hard:
                slots *= cost == 0
            else:
                broken += cost
        nodes = np.flatnonzero(slots)
        ledger.steps += 20
        if not len(nodes):
            return iter(())
        nodes = nodes[np.lexsort([*self._merits(lot, slots, nodes), broken[nodes]])]
        opened = [
            g.depth for g in self._groups[len(self._pods)] if g.first == len(self._pods) and not g.anchors
        ]
        if len(nodes) > _STARTS and (opened or not self._pods):
            domains = tree.domain[max(opened, default=tree.leaf) or tree.node][nodes]
            nodes = nodes[np.sort(np.unique(domains, return_index=True)[1])]
        return map(int, nodes[:_STARTS])

    def _merits(self, lot: Lot, slots: Ints, nodes: Ints) -> list[Ints]:
        """Sort keys, the weakest first: the fewest hops now, then room nearby for the pods that follow."""
        ledger, tree = self._ledger, self._tree
        left = lot.pods - int(self._loads[lot.part].sum())
        used = np.sum(list(self._loads.values()), axis=0)
        used[list(self._shape.anchors)] = 1
        hops, short, room = np.zeros(len(nodes), np.int64), np.zeros(len(nodes), np.int64), []
        for depth in range(1, tree.node + 1):
            hops += tree.hop_cost[depth] * (tree.total(used, depth) == 0)[tree.domain[depth][nodes]]
            room.append(tree.total(slots, depth)[tree.domain[depth][nodes]])
            short += room[-1] < left
        tight = [
            ledger.free_count[nodes],
            room[max(0, tree.leaf - 1)],
            ledger.index.memory[nodes] * bool(lot.kind.memory),
        ]
        return [
            *tight,
            -ledger.points(lot.kind, 1, nodes),
            *(-np.minimum(one, left) for one in room[::-1]),
            short,
            hops,
        ]
