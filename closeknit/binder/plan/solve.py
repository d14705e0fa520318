"""Solve a round, unless nothing in it asks for a pod, or it is the last one over again."""

import logging
import time
from collections.abc import Iterable

from closeknit.binder.metrics import Metrics
from closeknit.binder.plan.budget import Allowance, EvictionBudget
from closeknit.binder.plan.overlay import asks
from closeknit.models import Gang, Options, Plan, Round, Unplaced
from closeknit.solver.api import Solver

log = logging.getLogger(__name__)


class Planner:
    def __init__(self, metrics: Metrics, carried_out: bool = True) -> None:
        self.solver = Solver(Round())
        self._prober = Solver(Round())
        self.last: tuple[Round, Plan] | None = None
        self.unplaced: dict[str, Unplaced] = {}
        self._metrics, self._carried_out = metrics, carried_out
        self._settled: object = None
        """The last round, if its plan changed nothing."""
        self._warned: set[str] = set()

    def solve(self, round: Round, budget: EvictionBudget) -> Plan | None:
        if not any(map(asks, round.gangs)):
            self.unplaced, self._settled = {}, None
            return None
        return None if (_timeless(round), budget) == self._settled else self.solve_anyway(round, budget)[1]

    def solve_anyway(self, round: Round, budget: EvictionBudget) -> tuple[Round, Plan]:
        began = time.monotonic()
        allowance = Allowance(round, budget, self._prober)
        self.solver.follow(allowance.round)
        plan = self.solver.solve()
        plan = plan.model_copy(update={"unplaced": tuple(map(allowance.explained, plan.unplaced))})
        seconds = time.monotonic() - began
        self.last, self.unplaced = (allowance.round, plan), {one.gang: one for one in plan.unplaced}
        idle = not plan.placements and not plan.evictions
        if self._carried_out:
            backoffs = (one.model_copy(update={"nodes": ()}) for one in round.reservations)
            after = round.model_copy(update={"reservations": (*plan.reservations, *backoffs)})
            self._settled = (_timeless(after), budget) if idle else None
        else:
            self._settled = _timeless(round), budget
        self._metrics.rounds.labels(plan.status).inc()
        self._metrics.solve.observe(seconds)
        counts = {field: len(getattr(plan, field)) for field in ("placements", "evictions", "unplaced")}
        fields = counts | {
            "status": plan.status,
            "seconds": float(f"{seconds:.3f}"),
            "warnings": plan.warnings[:5],
        }
        log.log(logging.DEBUG if idle and not plan.warnings else logging.INFO, "solved", extra=fields)
        return self.last

    def warn(self, warnings: Iterable[str]) -> None:
        """Each is logged once, for as long as it lasts."""
        earlier, self._warned = self._warned, set(warnings)
        for warning in sorted(self._warned - earlier):
            log.warning("%s", warning)


def _timeless(round: Round) -> object:
    """Of each gang's clocks, only the marks that they have passed. Of reservations, what a solve heeds."""
    return vars(round) | {
        "gangs": [vars(gang) | _marks(gang, round.options) for gang in round.gangs],
        "reservations": (
            {one.gang: one.nodes for one in round.reservations if one.lasts},
            {one.gang for one in round.reservations if one.evicts_after is not None},
        ),
    }


def _marks(gang: Gang, options: Options) -> dict[str, object]:
    patience = options.patience if gang.topology.patience is None else gang.topology.patience
    marks = (patience, options.starvation_after, options.repair_timeout)
    seasoned = gang.ran_for is None or gang.ran_for >= options.min_runtime_of(gang)
    return {
        "waited": asks(gang) and [gang.waited >= mark for mark in marks],
        "ran_for": (gang.preemptible or gang.movable) and seasoned,
        "duration": None,
    }
