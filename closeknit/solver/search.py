"""The stages after greedy, and how the budget is shared among them."""

from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import cached_property

from closeknit.solver.budget import Budget
from closeknit.solver.capacity import Capacity
from closeknit.solver.cores import cores
from closeknit.solver.cpsat.refine import Refiner
from closeknit.solver.cpsat.whole import is_small, solve_whole
from closeknit.solver.flow.levels import depths
from closeknit.solver.flow.pack import Packer
from closeknit.solver.greedy.filler import Filler
from closeknit.solver.greedy.restarts import Restarts
from closeknit.solver.incumbent import Incumbent, Report
from closeknit.solver.job import Floor, Job
from closeknit.solver.ledger import Ledger

_SLOT = 0.15
"""Seconds for the first turn of each stage. Later turns are longer."""
_FEW = 8
_POLISH = 0.1
"""Seconds for the last objective, once the others are proven."""


def search(job: Job, budget: Budget, floor: Callable[[], Floor], report: Report) -> None:
    """Report ever better drafts and bounds, until they meet or the budget is spent."""
    with ThreadPoolExecutor(1) as pool:
        _Search(job, Incumbent(job.index, job.goal, budget, report), pool).run(floor)
        report(None)


def _turns_on_evictions(best: Incumbent) -> bool:
    """A quarter of the new pods owe their room to one. The flow model sees only the room that is free."""
    causes = {change.cause for change in best.draft.values() if change.stopped}
    pods = {gang: len(change.pods) for gang, change in best.draft.items() if not change.stopped}
    return 4 * sum(pods.get(gang, 0) for gang in causes) > sum(pods.values())


class _Search:
    def __init__(self, job: Job, best: Incumbent, pool: Executor) -> None:
        self._job, self._best, self._budget, self._pool = job, best, best.budget, pool
        self._levels = depths(best.empty, job.goal.gangs)
        self._packers: list[Packer] = []
        """The one that has done best comes first."""
        self._counted = best.costs

    def run(self, floor: Callable[[], Floor]) -> None:
        best, budget, seed = self._best, self._budget, self._job.seed
        if len(best.goal.gangs) > _FEW and not budget.counted and not self._job.follows_greedy:
            self._add_packer()  # there is time to fill until greedy's plan arrives
        draft, bounds, best.hopeful = floor()
        best.offer(Ledger(best.index, draft))
        best.prove(bounds)
        small = best.gap() < len(best.costs) and is_small(best)
        if not small and not best.proven and _turns_on_evictions(best):
            self._restarts.run(self._slot(4))
        if not self._packers and not best.proven and budget.left:
            self._add_packer()
        self._bound()
        if best.gap() < len(best.costs) and small:
            solve_whole(
                best, min(budget.left / 2, 3 * _POLISH) if best.proven else budget.left / 2, seed, cores()
            )
            if best.proven:
                return
        refiner, turn = Refiner(best, seed, cores()), 0
        plain = not best.index.evictable and all(best.index.asks(gang).plain for gang in best.goal.gangs)
        modelled = plain and bool(self._packers)
        while budget.left > 0.01 and not best.proven:
            turn += 1
            slot = self._slot(turn)
            if self._packers and turn.bit_count() == 1:
                self._packers[0].branch(min(budget.left / 2, 2 * slot), self._pool)
            if not modelled:
                self._restarts.run(3 * slot)
            self._repack(slot if modelled else slot / 2, modelled)
            if modelled and self._packers[0].trails():
                self._restarts.run(slot)
            if self._levels and budget.left and not best.proven:
                self._add_packer()
                self._bound()
            if not best.proven and refiner.run(slot):
                self._fill()
            self._bound()
            budget.spend(1)
        if best.gap() < len(best.costs) and budget.left:
            refiner.run(_POLISH)

    @cached_property
    def _capacity(self) -> Capacity:
        return Capacity(self._best.empty, self._best.goal, self._best.hopeful)

    @cached_property
    def _restarts(self) -> Restarts:
        return Restarts(self._best, self._job.seed)

    def _slot(self, turn: int) -> float:
        return _SLOT * turn * max(1, self._best.index.tree.size / 4000)

    def _add_packer(self) -> None:
        job = self._job
        while self._levels:
            packer = Packer(self._best, self._levels.pop(0), job.seed)
            if job.milp_solver:
                packer.branch_with(job.milp_solver, self._budget.left / 2)
            else:
                packer.dive()
            if packer.useful:
                if len(job.goal.stages) > 1 and self._budget.left:
                    packer.dive(jointly=True)
                if self._levels == [None]:  # a model with a level holds the one without
                    self._levels.clear()
                self._packers = sorted([*self._packers, packer], key=lambda packer: packer.record)
                return

    def _bound(self) -> None:
        for packer in self._packers:
            packer.collect()
            packer.bound()
        best = self._best
        if not best.proven and best.costs != self._counted:
            self._counted = best.costs
            best.prove(self._capacity.bounds(best.costs, best.floors(), best.gap() + 1))

    def _repack(self, seconds: float, modelled: bool) -> None:
        best, budget = self._best, self._budget
        end = budget.now() + min(seconds, budget.left)
        while self._packers and budget.now() < end and not best.proven:
            self._packers[0].redive()
            self._bound()
            if not modelled and self._packers[0].trails():
                return

    def _fill(self) -> None:
        ledger = Ledger(self._best.index, self._best.draft)
        Filler(ledger).fill(self._best.goal.gangs)
        self._budget.spend(ledger.steps / 120)
        self._best.offer(ledger)
