"""The actuator of a binder that is the pods' scheduler."""

import time

from closeknit.adapters.kubernetes import Translation
from closeknit.binder.actuate.direct.attempts import review_attempts
from closeknit.binder.actuate.direct.binding_cycle import BindingCycle
from closeknit.binder.actuate.direct.garbage_collect import collect_garbage, has_strays
from closeknit.binder.actuate.direct.guards import pin_contested
from closeknit.binder.actuate.direct.rivals import RivalWait
from closeknit.binder.actuate.live import LiveActuator
from closeknit.binder.context import LeaderContext
from closeknit.binder.journal.records import Intent
from closeknit.binder.writes.conflicts import refusal_of
from closeknit.binder.writes.pods import bind
from closeknit.kube.client.resources import Object

_COLLECT_AGAIN = 5.0


class DirectBinding(LiveActuator):
    def __init__(self, leader: LeaderContext) -> None:
        super().__init__(leader)
        self._rivals = RivalWait(leader)
        self._is_clean = False
        """Nothing is left of the writes for pods that were not bound."""

    def preflight(self, intents: list[Intent], now: float) -> bool:
        """Nobody is evicted for a gang whose bindings would be refused."""
        leader = self._leader

        def could_bind(intent: Intent) -> bool:
            pod = leader.cache.get(intent.uids[0] or "")
            if error := pod and refusal_of(self._dry_run, pod, intent.pods[0].node):
                leader.backoff.refuse(intent.gang, f"its binding would be refused: {error.message}", now)
            return not error

        starting = [intent for intent in intents if intent.pods and not intent.moved]
        return super().preflight(intents, now) and all(leader.each(could_bind, starting))

    def commit(self, intents: list[Intent], cluster: Translation) -> None:
        self._run(BindingCycle(self._leader, self._rivals, cluster, intents))

    def _dry_run(self, pod: Object, node: str) -> None:
        bind(self._leader, pod, node, dry_run=True)

    def _run(self, cycle: BindingCycle) -> None:
        for batch in cycle.batches():
            if self._leader.stopping():
                return
            cycle.commit(batch)
            if any(gang.failure for gang in batch):
                self.undo(thorough=True)

    def observe(self, cluster: Translation, now: float, may_release: bool) -> None:
        lost = self._review(cluster, now, may_release)
        pin_contested(self._leader, lost)
        self.evict({uid: f"Released, because {why}" for uid, why in lost.items()}, "released", now)
        super().observe(cluster, now, may_release)

    def _review(self, cluster: Translation, now: float, may_release: bool) -> dict[str, str]:
        """By uid, the pods to release, each with the cause."""
        leader = self._leader
        return review_attempts(
            leader, list(leader.journal.attempts), cluster, now, may_release, self._is_clean
        )

    def undo(self, thorough: bool) -> None:
        if thorough or not self._is_clean or has_strays(self._leader):
            self._is_clean = collect_garbage(self._leader)
        if not self._is_clean:
            self._leader.requeue(time.time() + _COLLECT_AGAIN)
