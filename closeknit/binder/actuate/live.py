"""What all actuators that write share: evictions, lost nodes and statuses."""

import logging
from collections.abc import Collection, Iterable, Mapping

from closeknit.adapters.kubernetes import Translation
from closeknit.binder.actuate.actuator import Actuator
from closeknit.binder.actuate.lost_nodes import fail_stuck_pods, stranded_pods
from closeknit.binder.context import LeaderContext
from closeknit.binder.journal.records import Intent
from closeknit.binder.observed.discretion import namespace_of
from closeknit.binder.observed.view import group_of, pods_of
from closeknit.binder.plan.intents import victims_in
from closeknit.binder.status.owners import OwnerWriter
from closeknit.binder.status.reasons import statuses_of
from closeknit.binder.status.writer import StatusWriter
from closeknit.binder.writes.conflicts import refusal_of
from closeknit.binder.writes.pods import evict, is_tracked, untrack
from closeknit.kube.client.resources import Object, full_name
from closeknit.kube.objects import controller_of, is_placed, uid_of
from closeknit.models import Plan, Round

log = logging.getLogger(__name__)

_AGAIN_AFTER = 5.0
_OUR_CHOICE = ("planned", "released")
"""The causes that are no failure of the pod or its node."""


class LiveActuator(Actuator):
    def __init__(self, leader: LeaderContext) -> None:
        self.statuses, self.owners, self._leader = StatusWriter(leader), OwnerWriter(leader), leader
        self._refused: dict[str, float] = {}
        """By uid, when a pod may be tried again."""

    def preflight(self, intents: list[Intent], now: float) -> bool:
        leader, causes = self._leader, victims_in(intents)
        victims = self._placed(causes)
        errors = leader.each(lambda pod: refusal_of(evict, leader, pod, dry_run=True), victims)
        refused = {causes[uid_of(pod)]: (pod, no) for pod, no in zip(victims, errors, strict=True) if no}
        for gang, (pod, no) in refused.items():
            # The server's words may name what lies in the victim's namespace.
            why = no.message if pod["metadata"]["namespace"] == namespace_of(gang) else "it is refused"
            leader.backoff.refuse(gang, f"pod {full_name(pod)} cannot be evicted for it: {why}", now)
            log.warning("cannot evict", extra={"pod": full_name(pod), "error": no.message})
        return not refused

    def observe(self, cluster: Translation, now: float, may_release: bool) -> None:
        for uid, why in self._leader.health.news.items():
            if (pod := self._leader.cache.get(uid)) and self._leader.settings.schedules(pod):
                self._leader.tell([uid, controller_of(pod)], "UnhealthyGPU", why)
        if not self._leader.history.is_outage:
            self.evict(stranded_pods(self._leader, cluster), "node_gone", now)
            fail_stuck_pods(self._leader, cluster, now)

    def evict(self, messages: Mapping[str, str], cause: str, now: float) -> None:
        leader = self._leader
        self._refused = {uid: when for uid, when in self._refused.items() if when > now}
        if pods := self._placed(uid for uid in messages if uid not in self._refused):
            leader.journal.save()
        write = _spare_and_evict if cause in _OUR_CHOICE else evict
        errors = leader.each(lambda pod: refusal_of(write, leader, pod), pods)
        for pod, error in zip(pods, errors, strict=True):
            fields = {"pod": full_name(pod), "cause": cause}
            if error:
                self._refused[uid_of(pod)] = now + _AGAIN_AFTER
                leader.events.record(pod, "FailedEviction", error.message, warning=True)
                log.warning("cannot evict", extra=fields | {"error": error.message})
            else:
                leader.restarts.give_up([uid_of(pod)])
                leader.metrics.evicted.labels(cause).inc()
                leader.events.record(pod, "Evicted", messages[uid_of(pod)], warning=True)
                log.info("evicted", extra=fields | {"why": messages[uid_of(pod)]})
        leader.requeue(*self._refused.values())

    def release(self, gangs: Collection[str], cluster: Translation, now: float) -> None:
        timeout = cluster.round.options.repair_timeout
        for gang in gangs:
            why = f"{gang} has lost a member, and could not be mended within {timeout:g} s"
            self._leader.tell([group_of(self._leader.cache, cluster, gang)], "Released", why)
            messages = {pod.uid: f"Released, because {why}" for pod in pods_of(cluster, gang)}
            self.evict(messages, "released", now)

    def report(self, cluster: Translation, round: Round, plan: Plan) -> None:
        leader = self._leader
        self.statuses.post(statuses_of(leader, cluster, round, plan))
        leader.metrics.holding.set(len(leader.journal.intents))

    def _placed(self, uids: Iterable[str]) -> list[Object]:
        return list(filter(is_placed, self._leader.cache.known(uids)))


def _spare_and_evict(leader: LeaderContext, pod: Object) -> None:
    """By default a Job ends at its seventh failed pod, so evicting a gang of seven would end it."""
    if is_tracked(pod) and not _counts_disruptions(leader.cache.get(controller_of(pod) or "") or {}):
        evict(leader, pod, dry_run=True)  # a pod that stays must stay tracked
        untrack(leader, pod)
    evict(leader, pod)


def _counts_disruptions(job: Object) -> bool:
    """Its owner has said that an eviction is a failure."""
    for rule in job.get("spec", {}).get("podFailurePolicy", {}).get("rules", ()):
        if any(one.get("type") == "DisruptionTarget" for one in rule.get("onPodConditions", ())):
            return bool(rule["action"] != "Ignore")
    return False
