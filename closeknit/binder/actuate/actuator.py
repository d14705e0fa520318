"""The interface through which a pass acts on the cluster."""

from collections.abc import Collection, Mapping

from closeknit.adapters.kubernetes import Translation
from closeknit.binder.journal.records import Intent
from closeknit.models import Plan, Round


class Actuator:
    """Each step does nothing by default. A way to start pods is a `LiveActuator` with the first four."""

    is_dry: bool = False
    """The cluster stays as it is, so a plan is no cause for another pass."""

    def preflight(self, intents: list[Intent], now: float) -> bool:
        """Whether their evictions and then their commit would be accepted. A refused gang backs off."""
        return False

    def commit(self, intents: list[Intent], cluster: Translation) -> None:
        """Start gangs that wait for no victim. What a successor must know is in the journal first."""

    def observe(self, cluster: Translation, now: float, may_release: bool) -> None:
        """Follow earlier commits until their gangs are whole. Those that cannot be are released."""

    def undo(self, thorough: bool) -> None:
        """Take back what was done for pods that did not start. `thorough` after work was broken off."""

    def evict(self, messages: Mapping[str, str], cause: str, now: float) -> None:
        """The pods of these uids that are not leaving yet."""

    def release(self, gangs: Collection[str], cluster: Translation, now: float) -> None:
        """Overdue gangs that no plan has mended, placed afresh or released."""

    def report(self, cluster: Translation, round: Round, plan: Plan) -> None:
        """At the end of a pass, say where each gang stands."""
