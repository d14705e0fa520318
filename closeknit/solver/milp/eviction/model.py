"""The columns of the eviction model: who starts where, who is stopped for whom, and where movers land."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from closeknit.models.steps import Measure, Stage
from closeknit.numerics.arrays import Flags
from closeknit.numerics.integer_program import IntegerProgram, Terms, minus, total
from closeknit.solver.milp.eviction.bins import Bins, Holder
from closeknit.solver.milp.eviction.variables import (
    DrawColumn,
    EvictionColumn,
    GangColumns,
    Landing,
    MoverShape,
)
from closeknit.solver.objectives import OBJECTIVES
from closeknit.solver.problem.data import GangData
from closeknit.solver.problem.specs import GangSpec
from closeknit.solver.rules.moves import moved_and_started
from closeknit.solver.rules.preemption import may_preempt, shares_a_limit
from closeknit.solver.rules.reservations import in_force, keeps_out
from closeknit.solver.solution.objective import LexicographicObjective
from closeknit.solver.solution.solution import Solution
from closeknit.solver.state.losses import foreign_borrowings, protections_against, stage_of


class Scope(NamedTuple):
    """What one model decides."""

    gangs: list[int]
    nodes: Flags | None = None
    """Those that it may fill and clear. By default, all."""
    proves: bool = False
    """It has every gang that asks for pods, on the cluster as it is, and must admit every valid plan."""
    packs: bool = False
    """It also chooses the node of each mover that takes part of one."""


class EvictionModel:
    """On top of a solution that has not changed the gangs of the scope."""

    def __init__(self, solution: Solution, goal: LexicographicObjective, bins: Bins, scope: Scope) -> None:
        self.solution, self.problem, self.tree = solution, solution.problem, solution.tree
        self.goal, self.bins, self.scope, self.program = goal, bins, scope, IntegerProgram()
        self.stages = sorted({self.problem.gangs[gang].stage for gang in scope.gangs})
        self.costs: dict[int, Terms] = defaultdict(list)
        """By the position of the step."""
        rest = zip(goal.steps, goal.costs(solution), strict=True)
        self.base = [0 if step.measure == Measure.FAIRNESS else cost for step, cost in rest]
        """What a plan costs beside its columns."""
        self.move_budget = self.problem.move_budget - moved_and_started(solution)[0]
        self.reservations = in_force(solution)
        inside = True if scope.nodes is None else scope.nodes
        self._in_scope = {at for at, held in enumerate(self.reservations) if (held.nodes & inside).any()}
        self._survey_nodes()
        self.gangs = {gang: self._gang_columns(gang) for gang in scope.gangs}
        self._causes: dict[Hashable, list[tuple[GangColumns, ...]]] = {}
        self.evictions = {
            victim: own for victim in self._victims if (own := [*self._eviction_columns(victim)])
        }
        self.landings = list(self._landings())
        self.opened: dict[tuple[int, Stage], int] = {}
        """By bin and stage, a column for the whole nodes that are given over to smaller pods."""
        self.cleared: dict[int, dict[Stage, int]] = {}
        """For each node with several holders, a flag by stage: they have all gone, for a whole-node pod."""
        self.freed: dict[tuple[int, Stage], Terms] = {}
        """By bin and stage, the nodes that evictions have emptied so far."""
        self.draws: list[DrawColumn] = []

    def _survey_nodes(self) -> None:
        solution, bins, inside = self.solution, self.bins, self.scope.nodes
        self.free = solution.free_milli()
        self.holders: dict[int, list[Holder]] = {}
        """By node, the pods with GPUs that the model may stop."""
        self.idle: dict[int, list[tuple[Stage, int]]] = defaultdict(list)
        """By bin, each node with no GPU in use, after the first stage that may have it."""
        self.clearable: dict[int, list[int]] = defaultdict(list)
        """By bin, the nodes that would be idle without their holders."""
        free, gpus, victims = self.free.tolist(), bins.gpus.tolist(), set[int]()
        for node in range(self.tree.size) if inside is None else np.flatnonzero(inside).tolist():
            holders = [one for one in bins.holders.get(node, ()) if one.gang not in solution.decisions]
            victims.update(one.gang for one in holders)
            if holders := [one for one in holders if one.milli]:
                self.holders[node] = holders
            if holders and free[node] + sum(one.milli for one in holders) >= 1000 * gpus[node]:
                self.clearable[bins.of[node]].append(node)
            elif gpus[node] and free[node] >= 1000 * gpus[node]:
                left_for = (self._stage_of(gang) for gang in solution.departures.get(node, ()))
                self.idle[bins.of[node]].append((max(left_for, default=self.stages[0]), node))
        self._victims = sorted(victims)
        usable = sorted({*self.idle, *self.clearable})
        self.room = {bin: len(self.idle[bin]) + len(self.clearable[bin]) for bin in usable}
        """The most whole nodes that each bin can have."""

    def _stage_of(self, gang: int) -> Stage:
        return stage_of(self.problem, gang, self.solution.decisions[gang])

    def _gang_columns(self, number: int) -> GangColumns:
        program, bins, spec = self.program, self.bins, self.problem.spec_of(number)
        gang = GangColumns(number, self.problem.gangs[number], spec, program.column(("start", number)))
        for at, pod_set in enumerate(spec.pod_sets):
            size = [(gang.started, pod_set.count)]
            if pod_set.most > pod_set.count:
                unit = 1 if pod_set.count % pod_set.unit else pod_set.unit
                extras = program.column(("extras", number, at), (pod_set.most - pod_set.count) // unit)
                program.at_most([(extras, 1), (gang.started, -program.limits[extras])], 0)
                size.append((extras, unit))
            room = None
            if bins.is_whole(pod_set.pod_type):
                room = {bin: nodes for bin, nodes in self.room.items() if bins.takes(bin, pod_set.pod_type)}
            elif self.scope.proves:  # wherever such a pod goes, it gives a right to evict
                room = dict.fromkeys(bins.of_leaves, pod_set.most)
            name = "pods", number, at
            pods = {
                bin: program.column((*name, bin), min(n, pod_set.most)) for bin, n in (room or {}).items()
            }
            if room is not None:
                program.equal([*total(pods.values()), *minus(size)])
            gang.sizes.append(size)
            gang.pods.append(pods)
        return gang

    def _eviction_columns(self, victim: int) -> Iterator[EvictionColumn]:
        data, arrivals = self.problem.gangs[victim], self.solution.arrivals
        there = [self._stage_of(gang) for pod in data.held for gang in arrivals.get(pod.node, ())]
        whole, runs = data.every_position, [run for runs, _ in data.spares for run in runs]
        may_move = data.full_spec and data.state == "running" and (data.milli or 1000) <= self.move_budget
        for stage in self.stages:
            if there and stage > min(there):
                return
            for causes in self._alike_causes(stage, victim) if data.preemptible else ():
                for positions in dict.fromkeys([whole, *runs]):
                    column = self.program.column(("preempt", victim, causes[0].number, positions))
                    yield EvictionColumn(column, victim, positions, stage, causes, moves=False)
            for causes in self._alike_causes(stage, None) if may_move else ():
                column = self.program.column(("move", victim, stage))
                yield EvictionColumn(
                    column, victim, whole, stage, causes, True, self.closed_to(victim, causes)
                )

    def _alike_causes(self, stage: Stage, victim: int | None) -> list[tuple[GangColumns, ...]]:
        """The gangs that may preempt a victim, grouped by what rules it. With None, those that may move."""
        key = stage, None if victim is None else self.bins.rank[victim]
        if key not in self._causes:
            groups: dict[Hashable, list[GangColumns]] = defaultdict(list)
            for gang in self.gangs.values():
                if gang.data.stage == stage and gang.data.state != "running" and not gang.data.backs_off:
                    if victim is None:
                        groups[()].append(gang)
                    elif may_preempt(self.problem, gang.data, self.problem.gangs[victim]):
                        groups[self._terms_of(gang.data, self.problem.gangs[victim])].append(gang)
            self._causes[key] = list(map(tuple, groups.values()))
        return self._causes[key]

    def _terms_of(self, gang: GangData, victim: GangData) -> Hashable:
        return (
            tuple(foreign_borrowings(self.problem, gang, victim)),
            tuple(protections_against(self.problem, gang, victim.quota.protections)),
            shares_a_limit(self.problem, gang, victim),
        )

    def _landings(self) -> Iterator[Landing]:
        found: dict[tuple[MoverShape, Stage], Landing] = {}
        for move in self.moves():
            spec = self.problem.spec_of(move.victim, moved=True)
            for at, pod_set in enumerate(spec.pod_sets):
                if self.bins.is_whole(pod_set.pod_type):
                    key = self._shape(move, spec, at), move.stage
                    found.setdefault(key, Landing(*key)).movers.append((move, at))
        for number, landing in enumerate(found.values()):
            shape = landing.shape
            most = min(len(landing.movers), self.move_budget // (shape.pods * shape.pod_type.milli))
            for bin, nodes in self.room.items():
                if self.bins.takes(bin, shape.pod_type):
                    landing.pods[bin] = self.program.column(
                        ("land", number, bin), min(nodes, most * shape.pods)
                    )
            for depth in range(shape.within, self.tree.leaf + 1) if shape.pods > 1 else ():
                for domain in dict.fromkeys(self.bins.domain(bin, depth) for bin in landing.pods):
                    landing.gangs[depth, domain] = self.program.column(("lie", number, depth, domain), most)
            yield landing

    def _shape(self, move: EvictionColumn, spec: GangSpec, at: int) -> MoverShape:
        pod_set, seen = spec.pod_sets[at], self.tree.leaf
        rules = [rule for rule in spec.same_domains if at in rule.pod_sets and rule.depth <= seen]
        within = max((rule.depth for rule in rules if rule.preference_id is None), default=0)
        soft = [rule for rule in rules if rule.preference_id is not None]
        broken = tuple(len({one.preference_id for one in soft if one.depth > d}) for d in range(seen + 1))
        closed = move.reservations & self._in_scope
        is_all = spec.networked == {at}
        return MoverShape(
            pod_set.pod_type, pod_set.count, within, broken if is_all else None, spec.slowdown, closed
        )

    def closed_to(self, gang: int, served: Collection[GangColumns]) -> frozenset[int]:
        """The reservations that keep a gang out, whichever of these it is placed for."""
        return frozenset(
            number
            for number, held in enumerate(self.reservations)
            if all(keeps_out(self.problem, held, gang, one.number) for one in served)
        )

    def moves(self) -> list[EvictionColumn]:
        return [one for own in self.evictions.values() for one in own if one.moves]

    def preemptions(self) -> list[EvictionColumn]:
        return [one for own in self.evictions.values() for one in own if not one.moves]

    def stopping(self, holder: Holder) -> list[EvictionColumn]:
        return [one for one in self.evictions.get(holder.gang, ()) if holder.position in one.positions]

    def charge(self, stage: Stage, measure: Measure, terms: Terms, gang: GangData | None = None) -> None:
        """Nothing, if the round has no such step."""
        if (position := self.goal.position.get(OBJECTIVES[measure].step(stage, gang))) is not None:
            self.costs[position] += terms

    def held(
        self, gang: GangColumns, depth: int, pod_sets: Iterable[int]
    ) -> dict[int, list[tuple[int, int]]]:
        """By domain, each (bin, column) of some of a gang's pods."""
        found = defaultdict(list)
        for at in sorted(pod_sets):
            for bin, column in gang.pods[at].items():
                found[self.bins.domain(bin, depth)].append((bin, column))
        return found
