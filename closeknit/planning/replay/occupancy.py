"""The solver's ledger of what is free, kept from turn to turn. Its answers cost no round."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from closeknit.check import Verifier
from closeknit.models import Gang, Pod, Round
from closeknit.models.steps import Measure
from closeknit.numerics.arrays import Flags, Ints
from closeknit.solver.build.builder import ProblemBuilder
from closeknit.solver.construct.place import place
from closeknit.solver.objectives import OBJECTIVES
from closeknit.solver.output.ranks import ranked
from closeknit.solver.problem.cluster import ClusterData
from closeknit.solver.problem.modes import loosest
from closeknit.solver.problem.specs import Pods
from closeknit.solver.solution.solution import Solution
from closeknit.solver.state.capacity import ResidualCapacity
from closeknit.solver.state.fits import fewest, may_fit


@dataclass(frozen=True, slots=True)
class _Occupant:
    gang: int
    pods: Pods
    milli: int
    movable: bool


class Occupancy:
    """Each of `asked` is indexed once, as a gang that is out of patience, and stands for all its jobs."""

    def __init__(self, empty: Round, asked: Iterable[Gang]) -> None:
        distinct = {id(asks): asks for asks in asked}
        alone = {"waited": empty.options.starvation_after}
        gangs = (asks.replace(**alone, name=str(key)) for key, asks in distinct.items())
        round = empty.replace(gangs=tuple(gangs), maintenance=())
        self._cluster, self._standing = ClusterData(round), Verifier(round).standing
        self._builder = ProblemBuilder(round, self._cluster, self._standing)
        self._problem, self._tree = self._builder.problem, self._cluster.tree
        self._number = {int(gang.name): number for number, gang in enumerate(self._builder.gangs)}
        self._solution, self._blank = Solution(self._problem), ResidualCapacity(self._problem, blank=True)
        self._budget = 1000 * empty.options.move_budget
        self._taken: dict[int, _Occupant] = {}
        self._movable: dict[int, Ints] = {}
        """By gang, the thousandths of GPUs on each node that a round may move."""
        self._with_a_place: list[tuple[int, Ints]] | None = None
        self._patient_excess: dict[int, int] = {}
        self._usable = self.nodes([node.name for node in empty.nodes if not node.unschedulable])
        self.up = self._usable
        self.free: Ints = self._solution.free_milli()
        """Thousandths of GPUs on each node."""

    def nodes(self, names: Iterable[str]) -> Flags:
        return self._cluster.named(names)

    def close(self, down: Iterable[str]) -> None:
        self.up = self._usable & ~self.nodes(down)

    def take(self, job: int, asks: Gang, pods: Sequence[Pod]) -> None:
        cluster, gang = self._cluster, self._number[id(asks)]
        places = []
        for pod in pods:
            node = cluster.number[pod.node]
            places.append(
                (0, node, sum(map(cluster.bits[self._solution.layout[node]].__getitem__, pod.gpus)))
            )
        milli = len(pods) * asks.roles[0].milli_gpus or 1000
        movable = asks.movable and milli <= self._budget
        self._taken[job] = _Occupant(gang, tuple(places), milli, movable)
        self._book(self._taken[job], -1)

    def release(self, job: int) -> None:
        self._book(self._taken.pop(job), 1)

    def jobs_on(self, nodes: Flags) -> list[int]:
        inside = nodes.tolist()
        return [job for job, one in self._taken.items() if any(inside[node] for _, node, _ in one.pods)]

    def movers(self, milli: int) -> list[int]:
        """The jobs that are light enough to move for a gang of this size."""
        return [job for job, one in self._taken.items() if one.movable and one.milli <= max(1000, milli)]

    def flawless(self, asks: Gang, nodes: Flags) -> tuple[Pod, ...] | None:
        """Greedy's place for a gang, if no place is better on objectives 1 to 6. It takes no room."""
        solution, gang = self._solution, self._number[id(asks)]
        checkpoint, solution.wasted = solution.checkpoint(), 0
        if not place(solution, gang, inside=nodes):
            return None
        change = solution.decisions[gang]
        solution.rollback(checkpoint)
        most = {Measure.BROKEN_PREFERENCES: 0}
        if len(change.pods) > 1:  # a lone pod gets the best devices that are free
            most |= {Measure.EXCESS_HOPS: self._least_excess(gang), Measure.LOCALITY_LOSS: 0}
        for measure, allowed in most.items():
            cost = OBJECTIVES[measure].cost
            if cost and cost(self._problem, self._problem.gangs[gang], change) > allowed:
                return None
        return tuple(map(Pod.model_validate, ranked(self._builder, gang, change)))

    def might_fit(self, asks: Gang, nodes: Flags, patient: bool, moves: bool) -> bool:
        """False if it has no place on these nodes: with `moves`, even once other gangs have made way."""
        gang = self._number[id(asks)]
        mode = loosest(self._tree, self._problem.spec_of(gang))
        demand, allowance = mode.demands[0], min(self._budget, mode.milli or 1000)
        slots = self._solution.slots(demand.pod_type)
        if movable := self._could_move(allowance) if moves else []:
            cleared = (
                (self.free + sum(movable)) // demand.pod_type.milli if demand.pod_type.milli else demand.pods
            )
            slots = np.maximum(slots, np.minimum(self._blank.slots(demand.pod_type), cleared))
        slots = slots * nodes
        rooms = self._solution.room(demand, slots)
        if rooms[mode.within].max() < demand.pods:
            return False
        if demand.pods == 1 or not demand.pod_type.milli:
            return True
        lacking = mode.milli - (allowance if movable else 0)
        free = [self._tree.total(self.free * (slots > 0), depth) for depth in range(len(rooms))]
        if free[mode.within].max() < lacking:
            return False
        if not patient or asks.topology.preferred:
            return True
        tree, spare = self._tree, self._least_excess(gang) // 2
        least = [tree.fewest(mode.milli, depth) for depth in range(len(rooms))]
        home = mode.within if spare else max(mode.within, least.count(1) - 1)
        for domain in np.flatnonzero((rooms[home] >= demand.pods) & (free[home] >= lacking)).tolist():
            beyond = 0
            for depth in range(home + 1, len(rooms)):
                under = tree.under(home, domain, depth)
                pod_set = slice(under.start, under.stop)
                used = max(fewest(rooms[depth][pod_set], demand.pods), fewest(free[depth][pod_set], lacking))
                beyond += max(0, used - least[depth])
            if beyond <= spare:
                return True
        return False

    def _could_move(self, allowance: int) -> list[Ints]:
        """Like greedy, it leaves where they are the gangs of several pods that fit nowhere else."""
        if self._with_a_place is None:
            modes = {gang: loosest(self._tree, self._problem.spec_of(gang)) for gang in self._movable}
            self._with_a_place = [
                (mode.milli, self._movable[gang])
                for gang, mode in modes.items()
                if mode.demands[0].pods == 1 or may_fit(self._solution, mode)
            ]
        return [held for milli, held in self._with_a_place if milli <= max(1000, allowance)]

    def _least_excess(self, gang: int) -> int:
        if gang not in self._patient_excess:
            self._patient_excess[gang] = self._standing.patient_excess(self._builder.gangs[gang])
        return self._patient_excess[gang]

    def _book(self, taken: _Occupant, sign: int) -> None:
        spec, self._with_a_place = self._problem.spec_of(taken.gang), None
        self._solution.occupy(spec, taken.pods, sign)
        if taken.movable and taken.gang not in self._movable:
            self._movable[taken.gang] = np.zeros_like(self.free)
        milli = sign * spec.pod_sets[0].pod_type.milli
        for _, node, _ in taken.pods:
            self.free[node] += milli
            if taken.movable:
                self._movable[taken.gang][node] -= milli
