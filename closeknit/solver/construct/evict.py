"""Make room for one gang: by moving gangs aside, or else by preempting the cheapest."""

import math
import random
from collections import Counter
from collections.abc import Hashable
from functools import cached_property
from itertools import starmap

import numpy as np

from closeknit.models.steps import WITHIN_QUOTA, Measure
from closeknit.numerics.arrays import Flags, Floats
from closeknit.solver.construct.clearing import Clearing
from closeknit.solver.construct.compact import MoveLimits, compact_domain
from closeknit.solver.construct.place import narrowed
from closeknit.solver.construct.victims import EvictionDomain, Victims
from closeknit.solver.objectives import OBJECTIVES
from closeknit.solver.problem import spans
from closeknit.solver.problem.modes import larger, loosest, modes
from closeknit.solver.problem.specs import GangSpec, Mode
from closeknit.solver.rules import limits, moves
from closeknit.solver.solution.solution import Solution

_TARGETS = 3
_NETWORK = OBJECTIVES[Measure.BROKEN_PREFERENCES], OBJECTIVES[Measure.EXCESS_HOPS]


class Evictor:
    def __init__(self, solution: Solution, rng: random.Random | None = None) -> None:
        self._solution, self._problem, self._tree = solution, solution.problem, solution.tree
        self._noise = np.random.default_rng(rng.getrandbits(63)) if rng else None
        self._failures: Counter[GangSpec] = Counter()
        self._in_vain: dict[Hashable, tuple[object, Flags]] = {}
        self._spared: Flags | None = None

    @cached_property
    def _victims(self) -> Victims:
        return Victims(self._solution)

    def spare(self, gangs: Flags) -> None:
        """From now on it evicts none of these, and may evict those that it spared before."""
        self._spared, self._in_vain = gangs, {}

    def start(self, gang: int) -> bool:
        """For a gang that does not fit as things are."""
        options = modes(self._tree, self._problem.spec_of(gang))
        loose = [mode for mode in options if mode.broken == max(other.broken for other in options)]
        if self._start_by_moves(gang, options[0], loose):
            return True
        if any(self._make_room(gang, mode, False) for mode in loose):
            return True
        quota = self._problem.gangs[gang].quota
        models = sorted({*(quota.claim_models or quota.claims or ())}.intersection(self._problem.models))
        return any(self._make_room(gang, mode, False, model=model) for model in models for mode in loose)

    def _start_by_moves(self, gang: int, strictest: Mode, loose: list[Mode]) -> bool:
        """Not if that has just failed for a gang of the same shape, to which no fewer nodes were open."""
        solution, spec = self._solution, self._problem.spec_of(gang)
        most, failures = spec.max_excess, self._failures[spec]
        shape = strictest.shape, *(mode.shape for mode in loose), spec.same_domains, most
        allowed = narrowed(solution.open_to(gang), np.ones(self._tree.size, bool))
        version, tried = self._in_vain.get(shape, (None, allowed))
        if version is solution.version and not (allowed & ~tried).any():
            return False
        if self._move_for(gang, strictest, math.inf if most is None else most):
            return True
        # What is cheapest to clear is seldom as tight as a patient gang demands.
        is_choosy = most is not None and self._is_compact(gang, strictest)
        if not is_choosy and any(self._make_room(gang, mode, True) for mode in loose):
            return True
        is_only_a_shape = spec.plain and not spec.inter_gang and not self._problem.has_user_rules
        if self._failures[spec] > failures and is_only_a_shape and not self._noise:
            self._in_vain[shape] = solution.version, allowed
        return False

    def enlarge(self, gang: int) -> None:
        """Move gangs aside, if that gives an elastic gang which has started more extras."""
        solution, spec = self._solution, self._problem.spec_of(gang)
        counts = spec.counts_of(solution.decisions[gang].pods)
        sizes = [size for pod_set in spec.pod_sets for size in larger(spec, counts, pod_set.role)]
        if self._movers(gang):
            return
        for size in dict.fromkeys(sizes[:: -max(1, len(sizes) // 3)] + sizes[:1]):
            checkpoint, mode = solution.checkpoint(), loosest(self._tree, spec, size)
            solution.unplace(gang)
            if self._make_room(gang, mode, True):
                return
            solution.rollback(checkpoint)

    def tighten(self, gang: int) -> None:
        """Move gangs aside, if that gives a gang which has started a narrower domain."""
        solution, spec = self._solution, self._problem.spec_of(gang)
        pods, nodes = solution.decisions[gang].pods, solution.decisions[gang].nodes
        before = self._network([gang])
        if before <= (0, 0) or self._movers(gang):
            return
        counts, checkpoint = spec.counts_of(pods), solution.checkpoint()
        held_in = max(depth for depth in range(self._tree.node + 1) if self._tree.spanned(nodes, depth) == 1)
        excess = spans.excess_hops(self._tree, spec, pods)
        solution.unplace(gang)
        mode = modes(self._tree, spec, counts)[0]
        if self._is_compact(gang, mode):
            moved = self._move_for(gang, mode, math.inf if before[0] else excess - 2)
        else:
            moved = self._make_room(gang, mode, True, widest=held_in + 1)
        if not moved or self._network([gang, *self._movers(gang)]) >= before:
            solution.rollback(checkpoint)

    def _movers(self, gang: int) -> list[int]:
        return [other for other, change in self._solution.evicted.items() if change.cause == gang]

    def _is_compact(self, gang: int, mode: Mode) -> bool:
        """Its pods are alike, and may span several nodes: `compact_domain` knows what it needs."""
        spec = self._problem.spec_of(gang)
        return spec.plain and not spec.anchors and mode.networked == 1 and mode.demands[0].pods > 1

    def _move_for(self, gang: int, mode: Mode, max_excess: float) -> bool:
        """Clear the fewest domains for it, by moves that add no hops of their own."""
        solution, table, main = self._solution, self._victims, mode.demands[0]
        if not self._is_compact(gang, mode) or (victims := self._victims_for(gang, mode, True)) is None:
            return False
        victims = table.with_a_place(victims, as_tight=True)
        most = MoveLimits(moves.allowance(solution, mode.milli), max_excess)
        weight, allowed = self._weight(gang, moving=True), solution.open_to(gang)
        for _ in range(1 if solution.throttle_level else _TARGETS):
            prospects = table.prospects(main, victims, weight, allowed)
            target = compact_domain(solution, mode.within, prospects, most)
            if target is None:
                break
            clearing = Clearing(solution, table, gang, mode, target, victims, weight, moving=True)
            if clearing.run(True):
                if self._network(self._movers(gang)) <= (0, 0):
                    return True
                clearing.culprit = max(self._movers(gang), key=lambda mover: self._network([mover]))
            clearing.give_up()
            self._failures[self._problem.spec_of(gang)] += 1
            if clearing.culprit is None:
                break
            victims[clearing.culprit] = False
        return False

    def _network(self, gangs: list[int]) -> tuple[int, ...]:
        problem, decisions = self._problem, self._solution.decisions
        changes = [(problem, problem.gangs[gang], decisions[gang]) for gang in gangs]
        return tuple(sum(starmap(objective.cost, changes)) for objective in _NETWORK)

    def _victims_for(self, gang: int, mode: Mode, moving: bool, model: str | None = None) -> Flags | None:
        """None if it is not worth a try."""
        solution, data, spec = self._solution, self._problem.gangs[gang], self._problem.spec_of(gang)
        if data.backs_off:
            return None
        throttle, table = solution.throttle_level, self._victims
        if throttle and self._failures[spec] >= (0 if throttle > 1 and moving else 4 // throttle):
            return None
        if not moving:
            victims = table.on_model(data, model)
        elif solution.free_milli().sum() < mode.milli or solution.rules_out(spec, mode):
            return None
        else:
            victims = table.movable & (table.milli <= moves.allowance(solution, mode.milli))
        victims[[gang, *solution.decisions]] = False
        if self._spared is not None:
            victims &= ~self._spared
        of_use = victims.any() and (not moving or table.may_gather(victims, mode, solution.open_to(gang)))
        return victims if of_use else None

    def _weight(self, gang: int, moving: bool) -> Floats:
        table, is_within = self._victims, self._problem.gangs[gang].stage.group == WITHIN_QUOTA
        to_preempt = table.weight_within_quota if is_within else table.weight
        weight = np.ones(len(to_preempt)) if moving else to_preempt
        return weight * self._noise.uniform(0.6, 1, len(weight)) if self._noise else weight

    def _make_room(
        self, gang: int, mode: Mode, moving: bool, widest: int = 0, model: str | None = None
    ) -> bool:
        """No wider than depth `widest`. With `model`, on its nodes, where a quota lets it preempt more."""
        solution, spec = self._solution, self._problem.spec_of(gang)
        if (victims := self._victims_for(gang, mode, moving, model)) is None:
            return False
        if moving:
            victims = self._victims.with_a_place(victims, as_tight=False)
        allowance, weight = moves.allowance(solution, mode.milli) if moving else 0, self._weight(gang, moving)
        allowed = solution.open_to(gang)
        of_model = None if model is None else self._problem.model == self._problem.models.index(model)
        if of_model is not None:
            allowed = narrowed(allowed, of_model)
        tree, main = self._tree, mode.demands[0]
        for rule in spec.same_domains:
            if rule.anchors and rule.preference_id is None and main.pod_set in rule.pod_sets:
                allowed = narrowed(allowed, tree.inside(rule.depth, rule.anchors))
        depths = range(max(widest, mode.within), tree.node + 1)
        targets = self._victims.prospects(main, victims, weight, allowed).targets(depths)
        targets = [target for target in targets if not moving or target.cost <= allowance]
        del targets[1 if solution.throttle_level else _TARGETS :]
        if not moving and limits.exceeded(solution, spec, mode) is not None:
            targets.append(EvictionDomain(0, 0, 0, []))  # there may be room, with only the limit in the way
        if of_model is not None:
            targets = [target._replace(inside=of_model) for target in targets]
        simple = spec.plain and not any(demand.pod_type.gpus for demand in mode.demands[1:])
        for target in targets:
            for thrifty in (True,) if simple else (True, False):
                clearing = Clearing(solution, self._victims, gang, mode, target, victims, weight, moving)
                if clearing.run(thrifty):
                    return True
                clearing.give_up()
                self._failures[spec] += 1
        return False
