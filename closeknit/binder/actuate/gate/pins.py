"""Follow pinned pods until kube-scheduler has bound them. A gang that it cannot bind whole is released."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from closeknit.adapters.kubernetes import Translation
from closeknit.adapters.kubernetes.objects.fields import moment
from closeknit.adapters.kubernetes.objects.kinds import POD
from closeknit.adapters.kubernetes.objects.steering import is_firmly_pinned
from closeknit.binder.actuate.direct.attempts import DISPUTE, disputed, still_watched, turned
from closeknit.binder.actuate.gate.firmness import is_replaceable
from closeknit.binder.context import LeaderContext
from closeknit.binder.observed.view import group_of
from closeknit.binder.writes.conflicts import refusal_of
from closeknit.binder.writes.gates import let_go
from closeknit.kube.client.resources import Object
from closeknit.kube.objects import (
    bound_to,
    condition,
    controller_of,
    created_at,
    is_leaving,
    is_placed,
    node_of,
    uid_of,
)
from closeknit.models import Gang
from closeknit.state.gangs.minimum import has_minimum

_STRANDED_AFTER = {"Unschedulable": 11.0, "SchedulerError": 60.0}
"""Seconds, by kube-scheduler's verdict. Its longest pause before another try is 10."""
_ENDS_WITHIN = 60.0
"""Seconds past its grace period for which a pod that is leaving is expected to go."""
_TRIES, _REMEMBERED = 3, 600.0


class Strandings(NamedTuple):
    """Of one controller's pods, each made after the last was stranded."""

    times: int = 0
    last: float = 0.0


def awaits_binding(pod: Object) -> bool:
    return not bound_to(pod) and is_placed(pod)


class PinReview:
    def __init__(self, leader: LeaderContext) -> None:
        self._leader = leader
        self._refused: dict[str, float] = {}
        """By uid, since when kube-scheduler has refused a pinned pod."""
        self._moving: dict[str, float] = {}
        """By gang, when kube-scheduler was last at work on it. Its slowness is no cause for a release."""
        self._strandings: dict[str, Strandings] = {}

    def keeps_failing(self, pod: Object) -> bool:
        """kube-scheduler has refused its forerunners on node after node, by a rule that we do not know."""
        return self._strandings.get(controller_of(pod) or "", Strandings()).times >= _TRIES

    def review(
        self, names: list[str], cluster: Translation, now: float, may_release: bool, is_clean: bool
    ) -> dict[str, str]:
        """By uid, the pods to release, each with the cause. `names` are those of the attempts with pins."""
        leader, attempts = self._leader, self._leader.journal.attempts
        pending = {uid_of(pod): pod for pod in leader.cache.all(POD) if awaits_binding(pod)}
        names = list(still_watched(leader, names, now))
        self._moving = {name: self._moving.get(name, now) for name in names}
        self._strandings = {uid: one for uid, one in self._strandings.items() if now < one.last + _REMEMBERED}
        if not (pending or names):
            return {}
        nodes, gangs = cluster.round.nodes_up(), {gang.name: gang for gang in cluster.round.gangs}
        robbed, overbooked = _overfilling(leader, names, cluster, pending)
        stranded = self._stranded(pending, robbed, nodes, now)
        lost, at_stake = overbooked | self._replace(stranded, cluster, now), set[str]()
        for name in names:
            known = list(leader.cache.known(uids := attempts[name].uids))
            pods = {uid_of(pod): pod for pod in known if is_placed(pod)}
            bound = {uid: node for uid, pod in pods.items() if (node := bound_to(pod))}
            lost |= {uid: f"{node} is gone" for uid, node in bound.items() if node not in nodes}
            moving = [pod for uid, pod in pods.items() if uid in pending and uid not in stranded]
            if moving and not any(map(self.keeps_failing, moving)):
                self._moving[name] = now
            landed = sum(bool(bound_to(pod)) and not is_leaving(pod) for pod in known) == len(uids)
            is_whole = landed or _is_whole(gangs.get(name), cluster, pending, nodes)
            is_over = is_whole and not moving and lost.keys().isdisjoint(bound) and is_clean
            attempts[name] = attempt = turned(attempts[name], is_over, now)
            if (is_over and now >= attempt.since + DISPUTE) or (not (moving or bound) and is_clean):
                del attempts[name]
                continue
            at_stake.update(uids)
            deadline = max(attempt.since, self._moving[name]) + leader.settings.bind_timeout
            if is_whole or now < deadline or not may_release:
                leader.requeue(attempt.since + DISPUTE if is_over else max(deadline, now + 1))
            else:
                why = f"{name} could not be bound whole within {leader.settings.bind_timeout:g} s"
                lost |= dict.fromkeys(pods, why)
                leader.tell([group_of(leader.cache, cluster, name)], "Released", why)
        loose = [pod for pod in leader.cache.known(stranded.keys() - at_stake) if not is_firmly_pinned(pod)]
        leader.each(lambda pod: refusal_of(let_go, leader, pod), loose)
        return lost

    def _stranded(
        self, pending: dict[str, Object], robbed: dict[str, str], nodes: set[str], now: float
    ) -> dict[str, str]:
        """By uid, those that kube-scheduler will not bind, each with the cause."""
        earlier, self._refused, stranded = self._refused, {}, {}
        emptying = self._emptying(now) if pending else {}
        for uid, pod in pending.items():
            node, verdict = node_of(pod), condition(pod, "PodScheduled")
            patience = _STRANDED_AFTER.get(verdict.get("reason", ""))
            if node not in nodes and is_firmly_pinned(pod):
                stranded[uid] = f"{node} is gone"
            elif (
                uid in robbed
                and node not in emptying
                and is_replaceable(pod)
                and not self._could_preempt(pod)
            ):
                stranded[uid] = robbed[uid]
            elif patience and node in emptying:
                self._leader.requeue(emptying[node])
            elif patience:
                self._refused[uid] = since = earlier.get(uid, now)
                if now < since + patience:
                    self._leader.requeue(since + patience)
                else:
                    stranded[uid] = f"kube-scheduler cannot bind it to {node}: {verdict.get('message')}"
        return stranded

    def _could_preempt(self, pod: Object) -> bool:
        there = (
            one for one in self._leader.cache.all(POD) if bound_to(one) == node_of(pod) and is_placed(one)
        )
        return any(one["spec"].get("priority", 0) < pod["spec"].get("priority", 0) for one in there)

    def _emptying(self, now: float) -> dict[str | None, float]:
        """The nodes with a pod that is leaving, such as kube-scheduler's victim, and until when."""
        until: dict[str | None, float] = defaultdict(float)
        for pod in filter(is_leaving, self._leader.cache.all(POD)):
            end = (moment(pod["metadata"]["deletionTimestamp"]) or 0) + _ENDS_WITHIN
            if end > now:
                until[bound_to(pod)] = max(until[bound_to(pod)], end)
        return dict(until)

    def _replace(self, stranded: dict[str, str], cluster: Translation, now: float) -> dict[str, str]:
        """Those whose controller will make a new pod, which is gated and placed elsewhere."""
        leader, lost = self._leader, {}
        for gang, origin in cluster.gangs.items() if stranded else ():
            own = (pod.uid for pod in origin.pods.values() if pod.uid in stranded)
            for pod in filter(is_replaceable, leader.cache.known(own)):
                lost[uid_of(pod)] = why = stranded[uid_of(pod)]
                earlier = self._strandings.get(owner := controller_of(pod) or "", Strandings())
                if created_at(pod) >= int(earlier.last):
                    self._strandings[owner] = Strandings(earlier.times + 1, now)
                    if earlier.times:  # the first time, the cause is likely a rival that the round shows
                        leader.backoff.refuse(gang, f"a pod was replaced, because {why}", now, node_of(pod))
        return lost


def _overfilling(
    leader: LeaderContext, names: list[str], cluster: Translation, pending: dict[str, Object]
) -> tuple[dict[str, str], dict[str, str]]:
    """By uid, our new pods whose room another has taken: all, and those that were bound there nonetheless."""
    attempts = {name: leader.journal.attempts[name] for name in names}
    if not (robbed := disputed(leader, attempts, cluster) if attempts else {}):
        return {}, {}
    gangs = tuple(_as_bound(gang, cluster, pending) for gang in cluster.round.gangs)
    return robbed, disputed(leader, attempts, replace(cluster, round=cluster.round.replace(gangs=gangs)))


def _is_whole(gang: Gang | None, cluster: Translation, pending: dict[str, Object], nodes: set[str]) -> bool:
    return gang is not None and has_minimum(_as_bound(gang, cluster, pending), nodes)


def _as_bound(gang: Gang, cluster: Translation, pending: dict[str, Object]) -> Gang:
    """With only the pods that kube-scheduler has bound."""
    unbound = {key for key, pod in cluster.gangs[gang.name].pods.items() if pod.uid in pending}
    return gang.replace(
        placement=tuple(pod for pod in gang.placement if (pod.role, pod.index) not in unbound)
    )
