"""Clear one domain for one gang, stopping no more than it takes."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from closeknit.numerics.arrays import Flags, Floats
from closeknit.solver.construct.place import narrowed, place
from closeknit.solver.construct.victims import EvictionDomain, Victims
from closeknit.solver.problem.specs import Mode
from closeknit.solver.rules import disruption, limits, moves, preemption, protected_gpus
from closeknit.solver.solution.solution import Solution
from closeknit.solver.state.losses import foreign_borrowings, left_nodes, loss
from closeknit.solver.state.usage import held_toward


@dataclass
class Clearing:
    """One attempt, in one domain. If it fails, the caller must `give_up`."""

    solution: Solution
    table: Victims
    gang: int
    mode: Mode
    target: EvictionDomain
    victims: Flags
    weight: Floats
    moving: bool

    def __post_init__(self) -> None:
        solution, target, self._problem = self.solution, self.target, self.solution.problem
        self._before = solution.checkpoint(), solution.steps, solution.wasted
        self._spec, self._price = solution.problem.spec_of(self.gang), self.weight * self.table.milli
        in_domain = solution.tree.domain[target.depth] == target.domain
        self._inside = in_domain if target.inside is None else in_domain & target.inside
        self._open = narrowed(solution.open_to(self.gang), self._inside)
        self._losses = {} if self.moving else preemption.reclaimed(solution)
        self._stopped: dict[int, None] = {}
        self._allowance = moves.allowance(solution, self.mode.milli) if self.moving else math.inf
        self.culprit: int | None = None
        """After a failure, the victim that is most to blame."""

    def run(self, thrifty: bool) -> bool:
        """Unless `thrifty`, clear the whole domain, and give back afterwards what was not used."""
        solution = self.solution
        for victim, node in self._candidates():
            if thrifty and self._roomy():
                break
            self._stop(victim, node)
        if not self._roomy():
            return False
        while not self.moving and (cap := limits.exceeded(solution, self._spec, self.mode)) is not None:
            under = (v for v in np.flatnonzero(self.victims).tolist() if self._frees(v, cap))
            cheapest = (v for v in sorted(under, key=self._price.item) if v not in self._stopped)
            if not any(self._stop(victim, None) for victim in cheapest):
                return False
        for victim in sorted(self._stopped, key=self._price.item, reverse=True) if thrifty else ():
            self._spare(victim, self._enough)
        self.culprit = max(self._stopped, key=self._price.item, default=None)
        if thrifty and sum(self._problem.gangs[victim].milli for victim in self._stopped) > self._allowance:
            return False
        only_main = self.mode.networked == len(self.mode.demands) and self._spec.plain
        if not place(solution, self.gang, self.mode.counts, self._inside if only_main else None):
            return False
        used = set(solution.decisions[self.gang].nodes)
        for victim in list(self._stopped):
            if used.isdisjoint(left_nodes(self._problem.gangs[victim], solution.decisions[victim])):
                self._spare(victim, lambda: not solution.audit([self.gang], settled=False))
        movers = sorted(self._stopped, key=self._price.item, reverse=True) if self.moving else []
        for mover in movers:
            if not place(solution, mover):
                self.culprit = mover
                return False
        return not solution.audit([self.gang, *self._stopped])

    def give_up(self) -> None:
        """Take it all back. Its steps were waste."""
        checkpoint, steps, wasted = self._before
        self.solution.rollback(checkpoint)
        self.solution.wasted = wasted + self.solution.steps - steps

    def _frees(self, victim: int, cap: int) -> bool:
        problem, gang = self._problem, self._problem.gangs[victim]
        return cap in gang.caps and held_toward(problem, problem.caps[cap], gang, gang.held) > 0

    def _candidates(self) -> Iterator[tuple[int, int]]:
        for node in self.target.nodes:
            for victim in sorted(self.table.on_node[node], key=self._price.item):
                if self.victims[victim]:
                    yield victim, node

    def _roomy(self) -> bool:
        demand, target = self.mode.demands[0], self.target
        slots = self.solution.slots(demand.pod_type)
        if demand.steps[0] == 1:
            nodes = slice(*self.solution.tree.edges[target.depth][target.domain : target.domain + 2])
            return bool(slots[nodes] @ self._open[nodes] >= demand.pods)
        return bool(
            self.solution.room(demand, slots * self._open)[target.depth][target.domain] >= demand.pods
        )

    def _enough(self) -> bool:
        return self._roomy() and limits.exceeded(self.solution, self._spec, self.mode) is None

    def _stop(self, victim: int, node: int | None) -> bool:
        """Its extras on the node if that will do, and otherwise all of it."""
        solution, gang = self.solution, self._problem.gangs[victim]
        before = solution.decisions[victim].stopped if victim in self._stopped else ()
        positions = set(range(len(gang.held)))
        if gang.spares and not self.moving and node is not None:
            there = {at for at, held_pod in enumerate(gang.held) if held_pod.node == node}
            runs = [run for runs, _ in gang.spares for run in runs if there.intersection(run)]
            if preemption.only_extras(gang, fewer := there.union(before, *runs)):
                positions = fewer
        if len(positions) == len(before):
            return False
        checkpoint = solution.checkpoint()
        solution.stop(victim, tuple(sorted(positions)), self.gang)
        if (gang.budgets and min(disruption.left(solution)) < 0) or not self._may_reclaim(victim):
            solution.rollback(checkpoint)
            return False
        self._stopped[victim] = None
        return True

    def _may_reclaim(self, victim: int) -> bool:
        problem, own = self._problem, self._problem.gangs[self.gang]
        for borrowing in () if self.moving else foreign_borrowings(problem, own, problem.gangs[victim]):
            here = [v for v in {*self._stopped, victim} if borrowing in problem.gangs[v].quota.borrowings]
            losses = [loss(problem, problem.gangs[v], self.solution.decisions[v]) for v in here]
            if not preemption.bears(borrowing, [*self._losses.get(borrowing, ()), *losses]):
                return False
        return self.moving or not protected_gpus.fallen(self.solution, [victim])

    def _spare(self, victim: int, still_fine: Callable[[], bool]) -> None:
        checkpoint = self.solution.checkpoint()
        self.solution.remove([victim])
        if still_fine():
            del self._stopped[victim]
        else:
            self.solution.rollback(checkpoint)
