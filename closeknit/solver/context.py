"""What the operators of one search share, and how long each turn is."""

from concurrent.futures import Executor
from functools import cached_property

from closeknit.solver.capacity import Capacity
from closeknit.solver.cores import cores
from closeknit.solver.cpsat.refine import Refiner
from closeknit.solver.cpsat.whole import is_small
from closeknit.solver.flow.levels import depths
from closeknit.solver.flow.pack import Packer
from closeknit.solver.greedy.restarts import Restarts
from closeknit.solver.incumbent import Incumbent
from closeknit.solver.job import Floor, Job
from closeknit.solver.ledger import Ledger

_FIRST_SLOT = 0.15
"""Seconds, up to 4,000 nodes."""


class SearchContext:
    def __init__(self, job: Job, best: Incumbent, pool: Executor) -> None:
        self.job, self.best, self.budget, self.pool = job, best, best.budget, pool
        self.turn = 0
        self.levels = depths(best.empty, job.goal.gangs)
        """Those that no MILP has been built for yet."""
        self.milps: list[Packer] = []
        """The one that has done best comes first."""
        self.bounded = best.costs
        """The costs that the knapsack bounds were last taken for."""
        self.is_small = self.is_solved_whole = self.fits_the_milp = False

    def start_from(self, floor: Floor) -> None:
        best = self.best
        draft, bounds, best.hopeful = floor
        best.offer(Ledger(best.index, draft))
        best.prove(bounds)
        self.is_small = self.can_improve and is_small(best)

    def next_turn(self) -> bool:
        index = self.best.index
        if self.turn:
            self.budget.spend(1)
        elif self.milps and not index.evictable:
            self.fits_the_milp = all(index.asks(gang).plain for gang in self.best.goal.gangs)
        self.turn += 1
        return self.budget.left > 0.01 and not self.best.proven

    @property
    def slot(self) -> float:
        """The seconds that an operator gets. Each turn is longer than the last."""
        return self.slot_of(self.turn)

    def slot_of(self, turn: int) -> float:
        return _FIRST_SLOT * turn * max(1, self.best.index.tree.size / 4000)

    @property
    def is_open(self) -> bool:
        return bool(self.budget.left) and not self.best.proven

    @property
    def can_improve(self) -> bool:
        """On any step, also on those that need no proof."""
        return self.best.gap() < len(self.best.costs)

    @cached_property
    def knapsack(self) -> Capacity:
        return Capacity(self.best.empty, self.best.goal, self.best.hopeful)

    @cached_property
    def ruin_and_recreate(self) -> Restarts:
        return Restarts(self.best, self.job.seed)

    @cached_property
    def neighbourhoods(self) -> Refiner:
        return Refiner(self.best, self.job.seed, cores())
