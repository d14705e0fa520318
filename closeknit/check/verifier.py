"""Check a plan against every rule, and score it."""

from closeknit.check.context import PlanContext
from closeknit.check.rules import CHECKS
from closeknit.check.rules.aside import is_excused
from closeknit.check.score import queue_shares, score, totals
from closeknit.check.verdict import Verdict, Violation
from closeknit.check.warnings import warnings_for
from closeknit.models import Plan, Round
from closeknit.models.arguments import checked
from closeknit.models.document import collector_paused
from closeknit.state.cluster.hardware import Hardware
from closeknit.state.running import RunningPods
from closeknit.state.standing import Standing


class Verifier:
    """Reads a round once, to verify any number of plans for it."""

    def __init__(
        self, round: Round, hardware: Hardware | None = None, running: RunningPods | None = None
    ) -> None:
        """`hardware` may be that of an earlier round with the same cluster, and `running` of any."""
        with collector_paused():
            self.standing = Standing(round, hardware)
            self.running = RunningPods(self.standing, running)
        self.hardware, self.overfilled = self.standing.hardware, self.running.overfilled

    def verify(self, plan: Plan) -> Verdict:
        # The context is freed before the collector resumes, which would otherwise walk all of it.
        with collector_paused():
            return self._verdict(PlanContext(self.standing, self.running, plan))

    def _verdict(self, context: PlanContext) -> Verdict:
        found = (Violation(rule, *fault) for rule, check in CHECKS.items() for fault in check(context))
        broken = tuple(one for one in found if not is_excused(context, one.rule, one.gang))
        counted = totals(context)
        costs = counted.costs()
        achieved = score(counted, costs)
        warnings = tuple(warnings_for(context, achieved))
        return Verdict(broken, achieved, warnings, costs, queue_shares(context), counted.hops_by_gang)


@checked
def verify(round: Round, plan: Plan) -> Verdict:
    """Check and score a plan from anywhere. A malformed plan yields violations, never an exception."""
    return Verifier(round).verify(plan)
