"""Choose a few gangs and nodes of a large round that are worth solving again."""

import random
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from closeknit.numerics.arrays import Floats
from closeknit.solver.problem.specs import GangSpec
from closeknit.solver.rules.preemption import may_preempt
from closeknit.solver.solution.incumbent import Incumbent
from closeknit.solver.solution.relaxed import without_evictable
from closeknit.solver.solution.solution import Solution

_MOST = 1200
"""Gangs times nodes."""


class Neighbourhood(NamedTuple):
    kind: str
    asking: list[int]
    victims: list[int]
    """The changes to both are taken back, and decided again."""
    nodes: list[int]


class Neighbourhoods:
    """Each is built around a target: a gang that waits, or one that costs something."""

    def __init__(self, solution: Solution, best: Incumbent, rng: random.Random) -> None:
        self._solution, self._best, self._rng = solution, best, rng
        self._tree, self._problem = solution.tree, solution.problem
        self._size = {"leaves": 3.0, "nodes": 8.0}
        self._without_evictable = without_evictable(best.empty)
        self._tenants: dict[int, list[int]] = defaultdict(list)
        for gang in self._without_evictable.evicted:
            for node in {held_pod.node for held_pod in self._problem.gangs[gang].held}:
                self._tenants[node].append(gang)

    def adapt(self, kind: str, finished: bool) -> None:
        """Grow while CP-SAT finishes, and shrink when it does not."""
        least = 1 if kind == "leaves" else 2
        self._size[kind] = min(40, max(least, self._size[kind] * (1.1 if finished else 0.8)))

    def pick(self, gap: int) -> Neighbourhood | None:
        """`gap` is the first step that may still improve. Evictions can tie too many gangs together."""
        for _ in range(8):
            found = self._draw(gap)
            if found is None or not self._tenants:
                return found
            if (len(found.asking) + len(found.victims) / 2) * len(found.nodes) <= _MOST:
                return found
        return None

    def _draw(self, gap: int) -> Neighbourhood | None:
        solution, problem, tree, rng = self._solution, self._problem, self._tree, self._rng
        decided, node_gpus = solution.decisions, tree.widest[tree.node]
        waiting = [gang for gang in self._best.candidates if problem.gangs[gang].spec and gang not in decided]
        target = self._target(gap, waiting)
        if target is None:
            return None
        spec = problem.spec_of(target)
        large = 2 * spec.pod_sets[0].pod_type.gpus > node_gpus or spec.need > 3000 * node_gpus
        kind = "leaves" if large else "nodes"
        own = decided[target].nodes if target in decided else []
        nodes = self._leaves(spec, own) if large else self._nodes(spec, own)
        inside = {gang: sum(node in nodes for _, node, _ in one.pods) for gang, one in decided.items()}
        # Whole-node gangs alone make a far smaller model, and small gangs gain little from moving large ones.
        near = [g for g in inside if inside[g] and not decided[g].stopped and self._alike(spec, g, large)]
        rng.shuffle(near)
        near.sort(key=lambda gang: inside[gang] < len(decided[gang].pods))
        most = int(self._size[kind] * 4)
        lifted = solution.entangled([target])
        for gang in near[:most]:
            more = solution.entangled([gang])
            if sum(problem.gangs[one].state != "running" for one in lifted | more) <= most + 1:
                lifted |= more
        rivals = [gang for gang in waiting if self._alike(spec, gang, large)]
        lifted.update(rng.sample(rivals, min(len(rivals), 3)))
        nodes.update(node for gang in lifted if gang in decided for node in decided[gang].nodes)
        asking = sorted(gang for gang in lifted if problem.gangs[gang].spec)
        return Neighbourhood(kind, asking, self._victims(lifted, asking, nodes), sorted(nodes))

    def _victims(self, lifted: set[int], asking: list[int], nodes: set[int]) -> list[int]:
        """Those lifted, some that could be preempted here, and a few that could move."""
        solution, problem, rng, data = self._solution, self._problem, self._rng, self._problem.gangs
        causes = [data[gang] for gang in asking if data[gang].state != "running"]
        here = sorted({gang for node in nodes for gang in self._tenants[node]} - solution.decisions.keys())
        preemptible = (gang for gang in here if data[gang].preemptible)
        weak = [gang for gang in preemptible if any(may_preempt(problem, one, data[gang]) for one in causes)]
        movers = [gang for gang in here if causes and data[gang].full_spec and data[gang].state == "running"]
        evicted = {gang for gang in lifted if gang in solution.evicted or data[gang].state == "overdue"}
        drawn = rng.sample(weak, min(len(weak), 12)) + rng.sample(movers, min(len(movers), 4))
        return sorted(evicted.union(drawn))

    def _alike(self, target: GangSpec, gang: int, large: bool) -> bool:
        other = self._problem.spec_of(gang)
        if large:
            return other.pod_sets[0].pod_type.gpus >= target.pod_sets[0].pod_type.gpus
        return other.need <= max(2 * target.need, 2000 * self._tree.widest[self._tree.node])

    def _target(self, gap: int, waiting: list[int]) -> int | None:
        """Mostly a gang that bears on the earliest open step, and at times one that bears on a later."""
        goal, problem, decisions, rng = self._best.goal, self._problem, self._solution.decisions, self._rng
        by_step = defaultdict(list)
        for gang in rng.sample(list(decisions), min(len(decisions), 400)):
            for position, cost in goal.costs_of(problem, gang, decisions[gang]):
                if cost > 0 and position >= gap:
                    by_step[position].append(self._solution.cause_of(gang, decisions[gang]))
        for gang in rng.sample(waiting, min(len(waiting), 50)):
            gains = [position for position in goal.least(problem, [gang]) if position >= gap]
            if gains:
                by_step[min(gains)].append(gang)
        for position in sorted(by_step):
            if rng.random() < (0.7 if len(goal.stages) == 1 else 0.3):
                return rng.choice(by_step[position])
        placed = [gang for gang, change in decisions.items() if not change.stopped]
        return rng.choice(placed or waiting) if placed or waiting else None

    def _near(self, weights: Floats, depth: int, own: list[int], spec: GangSpec, count: int) -> list[int]:
        """Draw domains by weight, mostly from close to the target's own, or to the first drawn."""
        tree, own = self._tree, own or list(spec.anchors)
        generator = np.random.default_rng(self._rng.getrandbits(64))
        keys = generator.exponential(size=len(weights)) / np.maximum(weights, 1e-12)
        stays = own and self._rng.random() < 0.7
        anchor = self._rng.choice(own) if stays else tree.edges[depth][int(keys.argmin())]
        if spec.need > 1000 * tree.widest[tree.node] or spec.same_domains:
            for above in range(1, depth):
                close = tree.under(above, tree.path[above][anchor], depth)
                keys[close.start : close.stop] /= 10
        return [domain for domain in np.argsort(keys)[:count].tolist() if weights[domain] > 0]

    def _leaves(self, spec: GangSpec, own: list[int]) -> set[int]:
        tree, main = self._tree, spec.pod_sets[0]
        room = tree.total(np.minimum(self._without_evictable.slots(main.pod_type), main.most), tree.leaf)
        holes = tree.total(np.minimum(self._solution.slots(main.pod_type), main.most), tree.leaf)
        count = round(self._size["leaves"]) + (0 if own else main.count // max(1, int(room.max())))
        weights = room * (1 + holes * len(holes) / max(1, holes.sum()))
        drawn = self._near(weights, tree.leaf, own, spec, count)
        leaves = {tree.path[tree.leaf][node] for node in own} | set(drawn)
        nodes = (node for leaf in leaves for node in tree.nodes(tree.leaf, leaf))
        return {node for node in nodes if self._without_evictable.free_count[node] or not main.pod_type.gpus}

    def _nodes(self, spec: GangSpec, own: list[int]) -> set[int]:
        solution, main = self._solution, spec.pod_sets[0]
        slots = np.minimum(self._without_evictable.slots(main.pod_type), main.most)
        holes = solution.free_count * (solution.tree.size / max(1, solution.free_count.sum()))
        weights = (slots + 0.2 * (self._without_evictable.free_count > 0)) * (1 + holes)
        count = int(self._size["nodes"]) + (0 if own else main.count)
        return {*own, *self._near(weights, self._tree.node, own, spec, count)}
