"""Check a plan against every rule, and score it."""

from collections.abc import Sequence

from closeknit.check.context import PlanContext
from closeknit.check.rules import CHECKS, user
from closeknit.check.rules.aside import is_excused
from closeknit.check.score import queue_shares, score, totals
from closeknit.check.verdict import Verdict, Violation
from closeknit.check.warnings import warnings_for
from closeknit.models import Plan, Round
from closeknit.models.arguments import checked
from closeknit.models.document import collector_paused, require_unique
from closeknit.models.user_rules import UserRule
from closeknit.state.cluster.hardware import Hardware
from closeknit.state.running import RunningPods
from closeknit.state.standing import Standing


class Verifier:
    """Reads a round once, to verify any number of plans for it."""

    def __init__(
        self,
        round: Round,
        hardware: Hardware | None = None,
        running: RunningPods | None = None,
        rules: Sequence[UserRule] = (),
    ) -> None:
        """`hardware` may be that of an earlier round with the same cluster, and `running` of any."""
        require_unique("rule", (rule.name for rule in rules), ("rules",), taken=CHECKS)
        with collector_paused():
            self.standing = Standing(round, hardware, rules)
            self.running = RunningPods(self.standing, running)
        self.hardware, self.overfilled = self.standing.hardware, self.running.overfilled

    def verify(self, plan: Plan) -> Verdict:
        # The context is freed before the collector resumes, which would otherwise walk all of it.
        with collector_paused():
            return self._verdict(PlanContext(self.standing, self.running, plan))

    def _verdict(self, context: PlanContext) -> Verdict:
        by_rule = {rule: check(context) for rule, check in CHECKS.items()} | user.faults_by_rule(context)
        found = (Violation(rule, *fault) for rule, faults in by_rule.items() for fault in faults)
        broken = tuple(one for one in found if not is_excused(context, one.rule, one.gang))
        counted = totals(context)
        costs = counted.costs()
        achieved = score(counted, costs)
        warnings = tuple(warnings_for(context, achieved))
        return Verdict(broken, achieved, warnings, costs, queue_shares(context), counted.hops_by_gang)


@checked
def verify(round: Round, plan: Plan, *, rules: Sequence[UserRule] = ()) -> Verdict:
    """Check and score a plan from anywhere. A malformed plan yields violations, never an exception.

    `rules` are your own hard rules, each a `DomainCap` or a `GangRule`.
    """
    return Verifier(round, rules=rules).verify(plan)
