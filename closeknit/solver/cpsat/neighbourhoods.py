"""Choose a small part of a large round that is worth solving again."""

import random
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from closeknit.solver.incumbent import Incumbent
from closeknit.solver.ledger import Ledger
from closeknit.solver.relaxed import without_evictable
from closeknit.solver.rules.preemption import may_preempt
from closeknit.solver.shapes import Shape
from closeknit.solver.tree import Floats

_MOST = 1200
"""Gangs times nodes."""


class Neighbourhood(NamedTuple):
    sort: str
    target: int
    asking: list[int]
    victims: list[int]
    """The changes to both are taken back, and decided again."""
    nodes: list[int]


class Neighbourhoods:
    """Each is built around a target: a gang that waits, or one that costs something."""

    def __init__(self, ledger: Ledger, best: Incumbent, rng: random.Random) -> None:
        self._ledger, self._best, self._rng = ledger, best, rng
        self._tree, self._index = ledger.tree, ledger.index
        self._size = {"leaves": 3.0, "nodes": 8.0}
        self._roomiest = without_evictable(best.empty)
        self._tenants: dict[int, list[int]] = defaultdict(list)
        for gang in self._roomiest.evicted:
            for node in {holding.node for holding in self._index.gangs[gang].held}:
                self._tenants[node].append(gang)

    def adapt(self, sort: str, finished: bool) -> None:
        """Grow while CP-SAT finishes, and shrink when it does not."""
        self._size[sort] = min(
            40, max(1 if sort == "leaves" else 2, self._size[sort] * (1.1 if finished else 0.8))
        )

    def pick(self, gap: int) -> Neighbourhood | None:
        """`gap` is the first step that may still improve. Evictions can tie too many gangs together."""
        for _ in range(8):
            found = self._draw(gap)
            if (
                found is None
                or (len(found.asking) + len(found.victims) / 2) * len(found.nodes) <= _MOST
                or not self._tenants
            ):
                return found
        return None

    def _draw(self, gap: int) -> Neighbourhood | None:
        ledger, index, tree, rng = self._ledger, self._index, self._tree, self._rng
        waiting = [
            gang for gang in self._best.hopeful if index.gangs[gang].shape and gang not in ledger.draft
        ]
        target = self._target(gap, waiting)
        if target is None:
            return None
        shape = index.asks(target)
        large = (
            2 * shape.parts[0].kind.gpus > tree.widest[tree.node]
            or shape.need > 3000 * tree.widest[tree.node]
        )
        sort = "leaves" if large else "nodes"
        own = [node for _, node, _ in ledger.draft[target].pods] if target in ledger.draft else []
        nodes = self._leaves(shape, own) if large else self._nodes(shape, own)
        inside = {gang: sum(node in nodes for _, node, _ in one.pods) for gang, one in ledger.draft.items()}
        # Whole-node gangs alone make a far smaller model, and small gangs gain little from moving large ones.
        near = [
            g
            for g, pods in inside.items()
            if pods and not ledger.draft[g].stopped and self._alike(shape, g, large)
        ]
        rng.shuffle(near)
        near.sort(key=lambda gang: inside[gang] < len(ledger.draft[gang].pods))
        most = int(self._size[sort] * 4)
        lifted = ledger.entangled([target])
        for gang in near[:most]:
            more = ledger.entangled([gang])
            if sum(index.gangs[one].state != "running" for one in lifted | more) <= most + 1:
                lifted |= more
        rivals = [gang for gang in waiting if self._alike(shape, gang, large)]
        lifted.update(rng.sample(rivals, min(len(rivals), 3)))
        nodes.update(
            node for gang in lifted if gang in ledger.draft for _, node, _ in ledger.draft[gang].pods
        )
        asking = sorted(gang for gang in lifted if index.gangs[gang].shape)
        return Neighbourhood(sort, target, asking, self._victims(lifted, asking, nodes), sorted(nodes))

    def _victims(self, lifted: set[int], asking: list[int], nodes: set[int]) -> list[int]:
        """Those lifted, some that could be preempted here, and a few that could move."""
        index, members = self._index, self._index.gangs
        causes = [members[gang] for gang in asking if members[gang].state != "running"]
        here = sorted(
            {gang for node in nodes for gang in self._tenants[node] if gang not in self._ledger.draft}
        )
        weak = [
            g
            for g in here
            if members[g].preemptible and any(may_preempt(index, one, members[g]) for one in causes)
        ]
        movers = (
            [gang for gang in here if members[gang].whole and members[gang].state == "running"]
            if causes
            else []
        )
        evicted = [
            gang for gang in lifted if gang in self._ledger.evicted or members[gang].state == "overdue"
        ]
        return sorted(
            {
                *evicted,
                *self._rng.sample(weak, min(len(weak), 12)),
                *self._rng.sample(movers, min(len(movers), 4)),
            }
        )

    def _alike(self, target: Shape, gang: int, large: bool) -> bool:
        other = self._index.asks(gang)
        if large:
            return other.parts[0].kind.gpus >= target.parts[0].kind.gpus
        return other.need <= max(2 * target.need, 2000 * self._tree.widest[self._tree.node])

    def _target(self, gap: int, waiting: list[int]) -> int | None:
        """Mostly a gang that bears on the earliest open step, and at times one that bears on a later."""
        goal, index, draft, rng = self._best.goal, self._index, self._ledger.draft, self._rng
        by_step = defaultdict(list)
        for gang in rng.sample(list(draft), min(len(draft), 400)):
            for position, cost in goal.costs_of(index, gang, draft[gang]):
                if cost > 0 and position >= gap:
                    by_step[position].append(self._ledger.cause_of(gang, draft[gang]))
        for gang in rng.sample(waiting, min(len(waiting), 50)):
            gains = [position for position in goal.least(index, [gang]) if position >= gap]
            if gains:
                by_step[min(gains)].append(gang)
        for position in sorted(by_step):
            if rng.random() < (0.7 if len(goal.stages) == 1 else 0.3):
                return rng.choice(by_step[position])
        placed = [gang for gang, change in draft.items() if not change.stopped]
        return rng.choice(placed or waiting) if placed or waiting else None

    def _near(self, weights: Floats, depth: int, own: list[int], shape: Shape, count: int) -> list[int]:
        """Draw domains by weight, mostly from close to the target's own, or to the first drawn."""
        tree, own = self._tree, own or list(shape.anchors)
        generator = np.random.default_rng(self._rng.getrandbits(64))
        keys = generator.exponential(size=len(weights)) / np.maximum(weights, 1e-12)
        anchor = (
            self._rng.choice(own)
            if own and self._rng.random() < 0.7
            else tree.edges[depth][int(keys.argmin())]
        )
        if shape.need > 1000 * tree.widest[tree.node] or shape.ties:
            for above in range(1, depth):
                close = tree.under(above, tree.path[above][anchor], depth)
                keys[close.start : close.stop] /= 10
        return [domain for domain in np.argsort(keys)[:count].tolist() if weights[domain] > 0]

    def _leaves(self, shape: Shape, own: list[int]) -> set[int]:
        tree, main = self._tree, shape.parts[0]
        room = tree.total(np.minimum(self._roomiest.slots(main.kind), main.most), tree.leaf)
        holes = tree.total(np.minimum(self._ledger.slots(main.kind), main.most), tree.leaf)
        count = round(self._size["leaves"]) + (0 if own else main.count // max(1, int(room.max())))
        weights = room * (1 + holes * len(holes) / max(1, holes.sum()))
        leaves = {tree.path[tree.leaf][node] for node in own} | {
            *self._near(weights, tree.leaf, own, shape, count)
        }
        nodes = (node for leaf in leaves for node in tree.nodes(tree.leaf, leaf))
        return {node for node in nodes if self._roomiest.free_count[node] or not main.kind.gpus}

    def _nodes(self, shape: Shape, own: list[int]) -> set[int]:
        ledger, main = self._ledger, shape.parts[0]
        slots = np.minimum(self._roomiest.slots(main.kind), main.most)
        holes = ledger.free_count * (ledger.tree.size / max(1, ledger.free_count.sum()))
        weights = (slots + 0.2 * (self._roomiest.free_count > 0)) * (1 + holes)
        count = int(self._size["nodes"]) + (0 if own else main.count)
        return {*own, *self._near(weights, self._tree.node, own, shape, count)}
