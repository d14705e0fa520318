"""The gated pods that closeknit will not place. They go to kube-scheduler, as if it had never held them."""

import logging
import time
from collections import defaultdict
from typing import NamedTuple

from closeknit.adapters.kubernetes import Translation
from closeknit.adapters.kubernetes.objects.kinds import NAMESPACE, POD
from closeknit.adapters.kubernetes.objects.steering import is_gated, other_gates
from closeknit.binder.actuate.gate.firmness import has_own_rules
from closeknit.binder.actuate.gate.pins import PinReview
from closeknit.binder.context import LeaderContext
from closeknit.binder.journal.records import Intent
from closeknit.binder.observed.view import pods_of
from closeknit.binder.steering import GATED, Steering
from closeknit.binder.writes.conflicts import refusal_of
from closeknit.binder.writes.gates import let_go
from closeknit.kube.client.resources import Object, full_name
from closeknit.kube.objects import is_leaving, uid_of
from closeknit.models import Gang, Plan

log = logging.getLogger(__name__)

_GRACE = {"unsupported": 2.0, "unseen": 15.0}
"""Seconds, by obstacle, for the watches to catch up. A kind that was just installed is found within 10."""
_LONG_PAUSE = 16.0
"""A gang's pause after five commits in a row have failed."""
_AGAIN_AFTER = 5.0
_DIFFERENCES = ("topology", "rules", "restart", "spares")
"""The reasons by which closeknit may differ with Kueue about a place that is free."""


class Grounds(NamedTuple):
    why: str
    grace: float = 0.0
    """Seconds for which they must stand unchanged."""
    is_news: bool = True


class LettingGo:
    def __init__(self, leader: LeaderContext, steering: Steering, pins: PinReview) -> None:
        self._leader, self._steering, self._pins = leader, steering, pins
        self._since: dict[tuple[str, str], float] = {}
        """By a gang's name or a pod's uid, and the cause."""

    def worth_pinning(self, intents: list[Intent], cluster: Translation) -> list[Intent]:
        """The other gangs are let go."""
        gangs, kept = {gang.name: gang for gang in cluster.round.gangs}, []
        for intent in intents:
            pods = self._gated(cluster, intent.gang)
            if pods and (grounds := self._never(gangs[intent.gang], pods, cluster)):
                self._leader.journal.intents.pop(intent.gang, None)
                if not self._let_go(intent.gang, pods, grounds):
                    self._leader.backoff.refuse(intent.gang, "its gates could not be lifted", time.time())
            else:
                kept.append(intent)
        return kept

    def review(self, cluster: Translation, plan: Plan, mixed: set[str], now: float) -> None:
        """`mixed` are the gangs that have room only on GPUs of several models."""
        leader, earlier, self._since = self._leader, self._since, {}
        gated = [pod for pod in leader.cache.all(POD) if is_gated(pod) and not is_leaving(pod)]
        gangs = {gang.name: gang for gang in cluster.round.gangs} if gated else {}
        gang_of = {pod.uid: name for name in gangs for pod in pods_of(cluster, name)}
        groups = defaultdict(list)
        for pod in gated:
            groups[gang_of.get(uid_of(pod)) or full_name(pod)].append(pod)
        disputed = {one.gang for one in plan.unplaced if one.reason in _DIFFERENCES}
        for name, pods in groups.items():
            gang = gangs[name] if uid_of(pods[0]) in gang_of else None
            grounds = self._grounds(gang, pods, cluster)
            if name in mixed:
                grounds = Grounds("it has room only on GPUs of several models")
            elif gang and name in disputed and cluster.gangs[name].admitted and all(map(_has_host, pods)):
                grounds = Grounds("the hosts that Kueue has chosen stand")
            if grounds:
                self._since[name, grounds.why] = since = earlier.get((name, grounds.why), now)
                if now < since + grounds.grace:
                    leader.requeue(since + grounds.grace)
                elif not self._let_go(name, pods, grounds):
                    leader.requeue(now + _AGAIN_AFTER)

    def _grounds(self, gang: Gang | None, pods: list[Object], cluster: Translation) -> Grounds | None:
        if self._is_unsteered(pods[0]):
            return Grounds("its namespace is no longer steered", _GRACE["unsupported"])
        if any(map(other_gates, pods)):  # it waits for Kueue, say, which takes as long as it takes
            return None
        timeout = cluster.round.options.repair_timeout
        if gang is None:
            return Grounds("it has not become ready to start with its gang", timeout)
        if gang.hold:
            return Grounds(gang.hold, _GRACE.get(cluster.gangs[gang.name].obstacle, timeout))
        return self._never(gang, pods, cluster)

    def _never(self, gang: Gang, pods: list[Object], cluster: Translation) -> Grounds | None:
        """For a gang that has been read. What only closeknit can keep of its rules is not given up."""
        if has_own_rules(gang):
            return None
        if not any(role.gpus for role in gang.roles) and not any(
            p.claims for p in pods_of(cluster, gang.name)
        ):
            return Grounds("it has no GPUs", is_news=False)
        if any(map(self._pins.keeps_failing, pods)):
            return Grounds("kube-scheduler refuses the nodes that closeknit chooses")
        refusal = self._leader.backoff.refusals.get(gang.name)
        return Grounds(refusal.message) if refusal and refusal.pause >= _LONG_PAUSE else None

    def _is_unsteered(self, pod: Object) -> bool:
        namespace = self._leader.cache.named(NAMESPACE, pod["metadata"]["namespace"])
        by_webhook = GATED in pod["metadata"].get("annotations", {})
        return by_webhook and namespace is not None and not self._steering.covers(namespace)

    def _gated(self, cluster: Translation, gang: str) -> list[Object]:
        return list(filter(is_gated, self._leader.cache.known(pod.uid for pod in pods_of(cluster, gang))))

    def _let_go(self, name: str, pods: list[Object], grounds: Grounds) -> bool:
        leader, fields = self._leader, {"gang": name, "pods": len(pods), "why": grounds.why}
        if error := next(filter(None, leader.each(lambda pod: refusal_of(let_go, leader, pod), pods)), None):
            log.warning("cannot let go", extra=fields | {"error": str(error)})
        elif grounds.is_news:
            leader.metrics.let_go.inc(len(pods))
            leader.events.record(pods[0], "LetGo", f"{name} is left to kube-scheduler: {grounds.why}", True)
            log.warning("let go", extra=fields)
        return not error


def _has_host(pod: Object) -> bool:
    return "kubernetes.io/hostname" in pod["spec"].get("nodeSelector", ())
