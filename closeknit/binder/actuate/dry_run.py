"""`--dry-run`: log what would be done."""

import logging

from closeknit.adapters.kubernetes import Translation
from closeknit.binder.actuate.actuator import Actuator
from closeknit.binder.context import PassContext
from closeknit.models import Plan, Round, hostlist

log = logging.getLogger(__name__)


class DryRun(Actuator):
    is_dry = True

    def __init__(self, context: PassContext, is_quiet: bool = False) -> None:
        self._journal, self._is_quiet = context.journal, is_quiet
        self._said: set[tuple[str, str, str]] = set()

    def undo(self, thorough: bool) -> None:
        """No node was reserved either."""
        self._journal.reservations = ()

    def report(self, cluster: Translation, round: Round, plan: Plan) -> None:
        if self._is_quiet:
            return
        nodes = {one.gang: dict.fromkeys(pod.node for pod in one.pods) for one in plan.placements}
        lines = {
            *(("would bind", gang, hostlist.compress(own)) for gang, own in nodes.items()),
            *((f"would {one.action}", one.gang, f"for {one.for_}") for one in plan.evictions),
            *(("would leave waiting", one.gang, one.message) for one in plan.unplaced),
        }
        for what, gang, detail in sorted(lines - self._said):
            log.info(what, extra={"gang": gang, "detail": detail})
        self._said = lines
