"""When the eviction model is worth its time, and which of its searches runs."""

from functools import cached_property

from closeknit.solver.lns.evictions.spines import SpineSearch
from closeknit.solver.lns.evictions.whole import can_prove, solve_all_stages
from closeknit.solver.milp.eviction.bins import Bins
from closeknit.solver.solution.incumbent import Incumbent
from closeknit.solver.solution.objective import Costs
from closeknit.solver.state.losses import lost

_BUILDING, _PER_NODE = 0.04, 1e-5
"""Seconds, with less of which no model would be built and solved."""


class EvictionSearch:
    def __init__(self, best: Incumbent, seed: int) -> None:
        self._best, self._budget, self._seed = best, best.budget, seed
        self._exhausted: Costs | None = None
        """The proven costs from which the whole model has been solved to its end."""
        self._settling, self._has_run_whole = 0.0, False

    @cached_property
    def _bins(self) -> Bins:
        return Bins(self._best.empty)

    @cached_property
    def _spines(self) -> SpineSearch:
        return SpineSearch(self._best, self._bins, self._seed)

    @property
    def applies(self) -> bool:
        """Some gang may be evicted, some that waits takes whole nodes, and there is time to build a model."""
        return bool(self._best.problem.evictable) and self._is_open and self._can_seat

    @cached_property
    def _can_seat(self) -> bool:
        return any(self._bins.can_seat(self._best.problem.gangs[gang]) for gang in self._best.candidates)

    @cached_property
    def leads(self) -> bool:
        """Gangs of whole nodes have most of the plan's GPUs, and a tenth as many are evicted."""
        problem, seated, others, evicted = self._best.problem, 0, 0, 0
        for gang, change in self._best.decisions.items():
            data = problem.gangs[gang]
            if change.stopped:
                evicted += lost(data, change)
            elif self._bins.can_seat(data):
                seated += problem.spec_of(gang).need
            else:
                others += problem.spec_of(gang).need
        return seated > others and 10 * evicted >= seated

    def solve_whole(self, seconds: float) -> None:
        best = self._best
        if self._exhausted != best.costs[: best.gap()] and can_prove(best, self._bins, seconds):
            is_done = solve_all_stages(best, self._bins, seconds, self._seed)
            self._exhausted, self._has_run_whole = best.costs[: best.gap()] if is_done else None, True

    @property
    def is_exhausted(self) -> bool:
        return self._exhausted is not None

    @property
    def has_tried_everyone(self) -> bool:
        """The whole model has had a go, and it knows each gang that waits, with all its rules."""
        problem = self._best.problem
        if not self._has_run_whole or problem.has_user_rules:
            return False
        waiting = (gang for gang in self._best.goal.gangs if problem.gangs[gang].state != "running")
        return all(self._bins.can_seat(problem.gangs[one]) and problem.spec_of(one).plain for one in waiting)

    def dominate(self, seconds: float) -> None:
        end = self._budget.now() + seconds
        while self._is_open and self._budget.now() < end and not self._spines.is_stalled:
            self._spines.dominate()

    def descend(self, seconds: float) -> None:
        end = self._budget.now() + seconds
        while self._is_open and self._budget.now() < end:
            self._spines.descend()

    def settle(self, others: float) -> None:
        """Take every gain that costs no stage anything.

        Other searches trade later stages for earlier ones, and leave the later ones to greedy. So they get
        their `others` seconds only while there is time to make that good afterwards.
        """
        started = self._budget.now()
        self.dominate(self._budget.left)
        self._settling = max(self._settling, self._budget.now() - started)
        while self._is_open and self._budget.left < others + self._settling:
            if self._spines.is_stalled and self._budget.left > 2 * self._settling:
                self._spines.descend()
            else:
                self._spines.dominate()
        if not self._is_open and not self._best.proven:
            self._budget.end_in(0)  # the last moments would do for a trade, and not for making it good

    @property
    def _is_open(self) -> bool:
        return (
            self._budget.left > _BUILDING + _PER_NODE * self._best.problem.tree.size and not self._best.proven
        )
