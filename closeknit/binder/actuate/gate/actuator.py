"""The actuator of a binder that works beside kube-scheduler. Pods that name closeknit are still bound."""

import time

from closeknit.adapters.kubernetes import Translation
from closeknit.adapters.kubernetes.objects.kinds import POD
from closeknit.adapters.kubernetes.objects.steering import is_gated, is_steered
from closeknit.binder.actuate.direct.actuator import DirectBinding
from closeknit.binder.actuate.direct.attempts import review_attempts
from closeknit.binder.actuate.gate.letting_go import LettingGo
from closeknit.binder.actuate.gate.pinning_cycle import PinningCycle, PreemptingCycle
from closeknit.binder.actuate.gate.pins import PinReview
from closeknit.binder.actuate.gate.precedence import Precedence
from closeknit.binder.context import LeaderContext
from closeknit.binder.heartbeat import Heartbeat
from closeknit.binder.journal.records import Intent
from closeknit.binder.steering import Steering
from closeknit.binder.writes.conflicts import refusal_of
from closeknit.binder.writes.gates import nominated_node, pin, withdraw
from closeknit.kube.client.resources import Object
from closeknit.models import Plan, Round


class Gating(DirectBinding):
    def __init__(self, leader: LeaderContext, steering: Steering) -> None:
        super().__init__(leader)
        self._heartbeat, self._pins = Heartbeat(leader.api, steering.timeout), PinReview(leader)
        self._letting_go, self._precedence = LettingGo(leader, steering, self._pins), Precedence(leader)

    def commit(self, intents: list[Intent], cluster: Translation) -> None:
        intents = self._letting_go.worth_pinning(intents, cluster)
        self._run(PinningCycle(self._leader, self._rivals, cluster, intents, self._heartbeat))

    def undo(self, thorough: bool) -> None:
        """No commit is under way, so a gated pod has no use for a nomination."""
        super().undo(thorough)
        leader = self._leader
        nominated = [pod for pod in leader.cache.all(POD) if is_gated(pod) and nominated_node(pod)]
        leader.each(lambda pod: refusal_of(withdraw, leader, pod), nominated)

    def report(self, cluster: Translation, round: Round, plan: Plan) -> None:
        leader, now = self._leader, time.time()
        super().report(cluster, round, plan)
        intents, mixed = self._precedence.overrule(cluster, round, plan, now)
        if free := [intent for intent in intents if not intent.victims]:
            self.commit(free, cluster)
        if taken := [intent.replace(victims={}) for intent in intents if intent.victims]:
            taken = self._letting_go.worth_pinning(taken, cluster)
            self._run(PreemptingCycle(leader, self._rivals, cluster, taken, self._heartbeat))
        self._letting_go.review(cluster, plan, mixed, now)
        self._heartbeat.beat()
        leader.requeue(now if intents else self._heartbeat.due, self._precedence.again_at)

    def _dry_run(self, pod: Object, node: str) -> None:
        if is_gated(pod):
            pin(self._leader, pod, node, is_firm=True, dry_run=True)
        else:
            super()._dry_run(pod, node)

    def _review(self, cluster: Translation, now: float, may_release: bool) -> dict[str, str]:
        leader, attempts = self._leader, self._leader.journal.attempts
        pinned = [
            name for name, one in attempts.items() if any(map(is_steered, leader.cache.known(one.uids)))
        ]
        direct = list(attempts.keys() - pinned)
        lost = self._pins.review(pinned, cluster, now, may_release, self._is_clean)
        return lost | review_attempts(leader, direct, cluster, now, may_release, self._is_clean)
