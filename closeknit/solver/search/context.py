"""What the operators of one search share, and how long each turn is."""

import math
from concurrent.futures import Executor
from functools import cached_property

from closeknit.solver.bounds.knapsack import KnapsackBounds
from closeknit.solver.cpsat.whole import is_small
from closeknit.solver.lns.evictions.search import EvictionSearch
from closeknit.solver.lns.large_neighbourhood import LargeNeighbourhoodSearch
from closeknit.solver.lns.ruin_and_recreate import RuinAndRecreate
from closeknit.solver.milp.arcflow.levels import depths
from closeknit.solver.milp.arcflow.search import ArcFlowSearch
from closeknit.solver.search.cores import cores
from closeknit.solver.search.request import InitialSolution, SearchRequest
from closeknit.solver.solution.incumbent import Incumbent
from closeknit.solver.solution.solution import Solution

_FIRST_SLOT = 0.15
"""Seconds, up to 4,000 nodes. Also the most of a lull, so that each operator has a try within it."""
_SHORT_LULL = 0.2
"""Seconds. At the default limit, that of 7 changes on 128 nodes."""


class SearchContext:
    def __init__(self, request: SearchRequest, best: Incumbent, pool: Executor) -> None:
        self.request, self.best, self.budget, self.pool = request, best, best.budget, pool
        self.turn = 0
        self.levels = depths(best.empty, request.goal.gangs)
        """Those that no MILP has been built for yet."""
        self.milps: list[ArcFlowSearch] = []
        """The one that has done best comes first."""
        self.bounded = best.costs
        """The costs that the knapsack bounds were last taken for."""
        self._initial, self.first_lull = best.costs, math.inf
        self.is_small = self.is_solved_whole = self.fits_the_milp = False

    def start_from(self, initial: InitialSolution) -> None:
        best = self.best
        decisions, bounds, best.candidates, lull = initial
        self._initial = best.offer(Solution(best.problem, decisions))
        best.prove(bounds)
        self.is_small = self.can_improve and is_small(best)
        self.first_lull = lull
        self.budget.give_up_after(lull)

    def next_turn(self) -> bool:
        problem = self.best.problem
        if self.turn:
            self.budget.spend(1)
        elif self.milps and not problem.evictable and not problem.has_user_rules:
            self.fits_the_milp = all(problem.spec_of(gang).plain for gang in self.best.goal.gangs)
        self.turn += 1
        return self.budget.left > 0.01 and not self.best.proven

    @property
    def slot(self) -> float:
        """The seconds that an operator gets. Each turn is longer than the last."""
        return self.slot_of(self.turn)

    def slot_of(self, turn: int) -> float:
        first = _FIRST_SLOT * max(1, self.best.problem.tree.size / 4000)
        return turn * min(first, _FIRST_SLOT * self.budget.lull)

    @property
    def is_open(self) -> bool:
        return bool(self.budget.left) and not self.best.proven

    @property
    def is_played_out(self) -> bool:
        """The round changes little, and its whole eviction model was solved to the end or found nothing.

        No proof may follow, as the model only bounds what running gangs gain by growing.
        """
        if self.first_lull >= _SHORT_LULL or not self.evictions.has_tried_everyone:
            return False
        steps = self.best.goal.provable
        return self.evictions.is_exhausted or self.best.costs[:steps] == self._initial[:steps]

    @property
    def can_improve(self) -> bool:
        """On any step, also on those that need no proof."""
        return self.best.gap() < len(self.best.costs)

    @cached_property
    def knapsack(self) -> KnapsackBounds:
        return KnapsackBounds(self.best.empty, self.best.goal, self.best.candidates)

    @cached_property
    def evictions(self) -> EvictionSearch:
        return EvictionSearch(self.best, self.request.seed)

    @cached_property
    def ruin_and_recreate(self) -> RuinAndRecreate:
        return RuinAndRecreate(self.best, self.request.seed)

    @cached_property
    def neighbourhoods(self) -> LargeNeighbourhoodSearch:
        return LargeNeighbourhoodSearch(self.best, self.request.seed, cores())
