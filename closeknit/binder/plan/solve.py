"""Solve a round, unless nothing in it asks for a pod, or it is the last one over again."""

import logging
import math
import time
from collections.abc import Iterable
from datetime import UTC, datetime

from closeknit.binder.context import PassContext
from closeknit.binder.plan.budget import EvictionBudget
from closeknit.binder.plan.timers import forecast_lasts, timeless
from closeknit.models import EvictionAllowance, Plan, Round
from closeknit.solver.api import Solver
from closeknit.state.gangs.minimum import is_pending

log = logging.getLogger(__name__)

_NOTHING = Plan(placements=())


class Planner:
    def __init__(self, context: PassContext, is_dry: bool) -> None:
        self.last: tuple[Round, Plan] | None = None
        self.current = _NOTHING
        """The last plan, for as long as any gang is pending."""
        self.solved_at, self.stale_at = 0.0, math.inf
        self._context, self._is_dry, self._prober = context, is_dry, Solver(Round())
        self._settled: object = None
        """The last round, if its plan changed nothing."""
        self._warned: set[str] = set()

    def solve_if_changed(self, round: Round, now: float) -> Plan | None:
        budget = self._budget(now)
        if not any(map(is_pending, round.gangs)):
            self.current, self._settled, self.stale_at = _NOTHING, None, math.inf
            return None
        is_settled = now < self.stale_at and (timeless(round), budget) == self._settled
        return None if is_settled else self.solve(round, now)[1]

    def with_allowance(self, round: Round, now: float) -> Round:
        allowance = self._budget(now).allowance(round, self._prober, now)
        return round.replace(eviction_allowance=allowance, now=datetime.fromtimestamp(now, UTC))

    def left(self, now: float) -> EvictionAllowance:
        """Of the hourly budget, whether or not it is being saved up."""
        budget = self._budget(now)
        return EvictionAllowance(per_hour=budget.per_hour, left=budget.left)

    def _budget(self, now: float) -> EvictionBudget:
        context = self._context
        budget = EvictionBudget.at(now, context.settings.evictions_per_hour, context.journal.evictions)
        context.journal.evictions = budget.spent
        context.requeue(*(budget.expiry(*one) for one in budget.spent))
        return budget

    def solve(self, round: Round, now: float) -> tuple[Round, Plan]:
        began, solver, metrics = time.monotonic(), self._context.solver, self._context.metrics
        solver.follow(self.with_allowance(round, now))
        plan = solver.solve()
        if solver.is_sequel and plan.status != "optimal" and not (plan.placements or plan.evictions):
            plan = solver.solve()  # at full length, since no round may follow this one
        self.current, self.solved_at, self.stale_at = plan, now, now + forecast_lasts(plan)
        self.last, seconds = (solver.round, plan), time.monotonic() - began
        idle = not plan.placements and not plan.evictions
        if not self._is_dry:
            backoffs = (one.replace(nodes=()) for one in round.reservations)
            round = round.replace(reservations=(*plan.reservations, *backoffs))
        self._settled = (timeless(round), self._budget(now)) if idle or self._is_dry else None
        metrics.rounds.labels(plan.status).inc()
        metrics.solve.observe(seconds)
        counts = {field: len(getattr(plan, field)) for field in ("placements", "evictions", "unplaced")}
        rounded = float(f"{seconds:.3f}")
        fields = counts | {"status": plan.status, "seconds": rounded, "warnings": plan.warnings[:5]}
        log.log(logging.DEBUG if idle and not plan.warnings else logging.INFO, "solved", extra=fields)
        return self.last

    def warn(self, warnings: Iterable[str]) -> None:
        """Each is logged once, for as long as it lasts."""
        earlier, self._warned = self._warned, set(warnings)
        for warning in sorted(self._warned - earlier):
            log.warning("%s", warning)
