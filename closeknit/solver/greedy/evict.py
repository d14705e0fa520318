"""Make room for one gang: by moving gangs aside, or else by preempting the cheapest."""

import math
import random
from collections import Counter

import numpy as np

from closeknit.models.steps import WITHIN_QUOTA
from closeknit.solver import spans
from closeknit.solver.greedy.clearing import Clearing
from closeknit.solver.greedy.compact import compact_site
from closeknit.solver.greedy.place import counts_of
from closeknit.solver.greedy.victims import Site, Victims
from closeknit.solver.ledger import Ledger
from closeknit.solver.objectives import hops, preferences
from closeknit.solver.rules import limits, moves
from closeknit.solver.shapes import Shape, Way
from closeknit.solver.tree import Flags, Floats
from closeknit.solver.ways import larger, loosest, ways

_SITES = 3


class Evictor:
    def __init__(self, ledger: Ledger, rng: random.Random | None = None) -> None:
        self._ledger, self._index, self._tree = ledger, ledger.index, ledger.tree
        self._victims = Victims(ledger)
        self._noise = np.random.default_rng(rng.getrandbits(63)) if rng else None
        self._failures: Counter[Shape] = Counter()

    def start(self, gang: int) -> bool:
        """For a gang that does not fit as things are."""
        options = ways(self._tree, self._index.asks(gang))
        loose = [way for way in options if way.broken == max(other.broken for other in options)]
        most = self._index.asks(gang).most_excess
        if self._move_for(gang, options[0], math.inf if most is None else most):
            return True
        # What is cheapest to clear is seldom as tight as a patient gang demands.
        sorts = (False,) if most is not None and self._is_compact(gang, options[0]) else (True, False)
        if any(self._make_room(gang, way, way.within, moving) for moving in sorts for way in loose):
            return True
        title = self._index.gangs[gang].title
        models = sorted({*(title.claim_models or title.claims or ())}.intersection(self._index.models))
        return any(
            self._make_room(gang, way, way.within, False, model=model) for model in models for way in loose
        )

    def enlarge(self, gang: int) -> None:
        """Move gangs aside, if that gives an elastic gang which has started more extras."""
        ledger, shape = self._ledger, self._index.asks(gang)
        counts = counts_of(shape, ledger.draft[gang].pods)
        sizes = [size for part in shape.parts for size in larger(shape, counts, part.role)]
        if any(change.cause == gang for change in ledger.evicted.values()):
            return
        for size in dict.fromkeys(sizes[:: -max(1, len(sizes) // 3)] + sizes[:1]):
            mark, way = ledger.mark(), loosest(self._tree, shape, size)
            ledger.unplace(gang)
            if self._make_room(gang, way, way.within, True, size):
                return
            ledger.undo(mark)

    def tighten(self, gang: int) -> None:
        """Move gangs aside, if that gives a gang which has started a narrower domain."""
        ledger, shape, pods = self._ledger, self._index.asks(gang), self._ledger.draft[gang].pods
        before = self._network([gang])
        if before <= (0, 0) or any(change.cause == gang for change in ledger.evicted.values()):
            return
        counts, nodes, mark = counts_of(shape, pods), {node for _, node, _ in pods}, ledger.mark()
        held_in = max(depth for depth in range(self._tree.node + 1) if self._tree.spanned(nodes, depth) == 1)
        excess = 2 * sum(spans.beyond_fewest(self._tree, *spans.walk(shape, pods)))
        ledger.unplace(gang)
        way = ways(self._tree, shape, counts)[0]
        if self._is_compact(gang, way):
            moved = self._move_for(gang, way, math.inf if before[0] else excess - 2, counts)
        else:
            moved = self._make_room(gang, way, max(way.within, held_in + 1), True, counts)
        if not moved or self._network([gang, *self._movers(gang)]) >= before:
            ledger.undo(mark)

    def _movers(self, gang: int) -> list[int]:
        return [other for other, change in self._ledger.evicted.items() if change.cause == gang]

    def _is_compact(self, gang: int, way: Way) -> bool:
        """Its pods are alike, and may span several nodes: `compact_site` knows what it needs."""
        shape = self._index.asks(gang)
        return shape.plain and not shape.anchors and way.walked == 1 and way.lots[0].pods > 1

    def _move_for(
        self, gang: int, way: Way, most_excess: float, counts: tuple[int, ...] | None = None
    ) -> bool:
        """Clear the fewest domains for it, by moves that add no hops of their own."""
        ledger, table, shape = self._ledger, self._victims, self._index.asks(gang)
        if not self._is_compact(gang, way) or (victims := self._victims_for(gang, way, True)) is None:
            return False
        victims, allowance = table.with_a_place(victims, as_tight=True), moves.allowance(ledger, way.milli)
        weight, allowed = self._weight(gang, moving=True), ledger.open_to(gang)
        for _ in range(1 if ledger.weary else _SITES):
            prospects = table.prospects(way.lots[0], victims, weight, allowed)
            site = compact_site(ledger, way.lots[0], way.within, prospects, allowance, most_excess)
            if site is None:
                break
            mark, steps, wasted = ledger.mark(), ledger.steps, ledger.wasted
            clearing = Clearing(ledger, table, gang, way, site, victims, weight, moving=True)
            if clearing.run(True, counts):
                if self._network(self._movers(gang)) <= (0, 0):
                    return True
                clearing.culprit = max(self._movers(gang), key=lambda mover: self._network([mover]))
            ledger.undo(mark)
            ledger.wasted = wasted + ledger.steps - steps
            self._failures[shape] += 1
            if clearing.culprit is None:
                break
            victims[clearing.culprit] = False
        return False

    def _network(self, gangs: list[int]) -> tuple[int, ...]:
        changes = [(self._index.gangs[gang], self._ledger.draft[gang]) for gang in gangs]
        measures = (preferences.OBJECTIVES[0].cost, hops.OBJECTIVES[0].cost)
        return tuple(sum(cost(self._index, *change) for change in changes) for cost in measures if cost)

    def _victims_for(self, gang: int, way: Way, moving: bool, model: str | None = None) -> Flags | None:
        """None if it is not worth a try."""
        ledger, member, shape = self._ledger, self._index.gangs[gang], self._index.asks(gang)
        if member.backs_off:
            return None
        if ledger.weary and self._failures[shape] >= (
            0 if ledger.weary > 1 and moving else 4 // ledger.weary
        ):
            return None
        if moving and (ledger.free_milli().sum() < way.milli or ledger.rules_out(shape, way)):
            return None
        victims = (
            self._victims.movable & (self._victims.milli <= moves.allowance(ledger, way.milli))
            if moving
            else self._victims.on_model(member, model)
        )
        victims[[gang, *ledger.draft]] = False
        return victims if victims.any() else None

    def _weight(self, gang: int, moving: bool) -> Floats:
        table, is_within = self._victims, self._index.gangs[gang].stage.group == WITHIN_QUOTA
        weight = (
            np.ones(len(table.weight)) if moving else table.weight_within_quota if is_within else table.weight
        )
        return weight * self._noise.uniform(0.6, 1, len(weight)) if self._noise else weight

    def _make_room(
        self,
        gang: int,
        way: Way,
        widest: int,
        moving: bool,
        counts: tuple[int, ...] | None = None,
        model: str | None = None,
    ) -> bool:
        """With `model`, on the nodes of that model, where a quota lets it preempt more."""
        ledger, shape = self._ledger, self._index.asks(gang)
        if (victims := self._victims_for(gang, way, moving, model)) is None:
            return False
        if moving:
            victims = self._victims.with_a_place(victims, as_tight=False)
        allowance, weight = moves.allowance(ledger, way.milli) if moving else 0, self._weight(gang, moving)
        allowed = ledger.open_to(gang)
        of_model = None if model is None else self._index.model == self._index.models.index(model)
        if of_model is not None:
            allowed = of_model if allowed is None else allowed & of_model
        for tie in shape.ties:
            if tie.anchors and tie.wish is None and way.lots[0].part in tie.parts:
                anchored = np.isin(self._tree.domain[tie.depth], list(tie.anchors))
                allowed = anchored if allowed is None else allowed & anchored
        sites = self._victims.sites(way.lots[0], range(widest, self._tree.node + 1), victims, weight, allowed)
        sites = [site for site in sites if not moving or site.cost <= allowance][
            : 1 if ledger.weary else _SITES
        ]
        if not moving and limits.exceeded(ledger, shape, way) is not None:
            sites.append(Site(0, 0, 0, []))  # there may be room, and only the queue's limit in the way
        if of_model is not None:
            sites = [
                one._replace(inside=of_model & (self._tree.domain[one.depth] == one.domain)) for one in sites
            ]
        simple = shape.plain and not any(lot.kind.gpus for lot in way.lots[1:])
        for site in sites:
            for thrifty in (True,) if simple else (True, False):
                mark, steps, wasted = ledger.mark(), ledger.steps, ledger.wasted
                clearing = Clearing(ledger, self._victims, gang, way, site, victims, weight, moving)
                if clearing.run(thrifty, counts):
                    return True
                ledger.undo(mark)
                ledger.wasted = wasted + ledger.steps - steps
                self._failures[shape] += 1
        return False
