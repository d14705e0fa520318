"""Follow each attempt until its gang is whole and nobody else has taken its room, or else release it."""

from closeknit.adapters.kubernetes import Translation
from closeknit.adapters.kubernetes.objects.fields import moment
from closeknit.adapters.kubernetes.objects.kinds import CLAIM
from closeknit.binder.actuate.direct.guards import contested
from closeknit.binder.context import LeaderContext
from closeknit.binder.journal.records import BindAttempt
from closeknit.binder.observed.view import group_of
from closeknit.binder.plan.recheck import overfilled_by
from closeknit.binder.writes import claims
from closeknit.kube.client.resources import Object
from closeknit.kube.objects import condition, is_leaving, is_placed, node_of, uid_of
from closeknit.models import Gang
from closeknit.state.gangs.minimum import has_minimum

DISPUTE = 10.0
"""Seconds in which another scheduler may still bind what it chose before it heard of our pods."""
_DEVICE_DISPUTE = 900.0
"""The same for a device, which no kubelet counts. kube-scheduler may wait 10 minutes before it writes one."""


def review_attempts(
    leader: LeaderContext,
    names: list[str],
    cluster: Translation,
    now: float,
    may_release: bool,
    is_clean: bool,
) -> dict[str, str]:
    """By uid, the pods to release, each with the cause. `is_clean` says that unbound pods are fenced."""
    attempts = leader.journal.attempts
    own = still_watched(leader, names, now)
    lost = _sharing_a_device(leader, now) | (disputed(leader, own, cluster) if own else {})
    gangs = {gang.name: gang for gang in cluster.round.gangs} if own else {}
    nodes = cluster.round.nodes_up() if own else set()
    for name, attempt in own.items():
        pods = dict(zip(attempt.uids, map(leader.cache.get, attempt.uids), strict=True))
        placed = {uid: node_of(pod) for uid, pod in pods.items() if pod and is_placed(pod)}
        lost |= {uid: f"{node} is gone" for uid, node in placed.items() if node not in nodes}
        landed = all(pod and node_of(pod) and not is_leaving(pod) for pod in pods.values())
        if not lost.keys().isdisjoint(placed):
            attempt = turned(attempt, False, now)
        elif landed or (name in gangs and has_minimum(gangs[name], nodes)):
            attempt = turned(attempt, True, now)
        attempts[name] = attempt
        deadline = attempt.since + (DISPUTE if attempt.whole else leader.settings.bind_timeout)
        if (not placed and is_clean) or (attempt.whole and now >= deadline):
            del attempts[name]
        elif now < deadline or not may_release:
            leader.requeue(deadline)
        elif placed:
            why = f"{name} could not be bound whole within {leader.settings.bind_timeout:g} s"
            lost |= dict.fromkeys(placed, why)
            leader.tell([group_of(leader.cache, cluster, name)], "Released", why)
    leader.metrics.partial.set(sum(not attempt.whole for attempt in attempts.values()))
    return lost


def still_watched(leader: LeaderContext, names: list[str], now: float) -> dict[str, BindAttempt]:
    """One that has long been whole is dropped: no binder saw who came first."""
    attempts = leader.journal.attempts
    for name in names:
        if attempts[name].whole and now > attempts[name].since + DISPUTE + 2 * leader.settings.lease:
            del attempts[name]
    return {name: attempts[name] for name in names if name in attempts}


def turned(attempt: BindAttempt, whole: bool, now: float) -> BindAttempt:
    return attempt if attempt.whole == whole else attempt.replace(whole=whole, since=now)


def _sharing_a_device(leader: LeaderContext, now: float) -> dict[str, str]:
    """By uid, our new pods whose device another scheduler has allocated too."""
    allocated = list(filter(claims.allocation_of, leader.cache.all(CLAIM)))
    own = list(filter(claims.is_ours, allocated))
    lost = {}
    for device, claim in contested(leader, own).items() if len(own) < len(allocated) else ():
        for pod in leader.cache.known(one["uid"] for one in claims.consumers(claim)):
            bound = moment(condition(pod, "PodScheduled").get("lastTransitionTime")) or now
            if is_placed(pod) and now < bound + _DEVICE_DISPUTE:
                lost[uid_of(pod)] = f"another scheduler took its device {'/'.join(device)}"
    return lost


def disputed(leader: LeaderContext, attempts: dict[str, BindAttempt], cluster: Translation) -> dict[str, str]:
    """By uid, our new pods that add to what overfills a node. The other scheduler never yields."""
    bound = [gang for gang in cluster.round.gangs if not cluster.gangs[gang.name].nominated]
    if not (overfilled := overfilled_by(bound, leader.solver, cluster)):
        return {}
    uids = {uid for attempt in attempts.values() for uid in attempt.uids}
    suspects: dict[str, str] = {}

    def without_suspects(gang: Gang) -> Gang:
        if gang.name not in attempts:
            return gang
        pods = {cluster.pod(gang.name, pod.role, pod.index).uid: pod for pod in gang.placement}
        suspects.update({uid: pods[uid].node for uid in pods if uid in uids and pods[uid].node in overfilled})
        return gang.replace(placement=tuple(pods[uid] for uid in pods if uid not in suspects))

    otherwise = overfilled_by(map(without_suspects, bound), leader.solver, cluster)
    return {
        uid: f"another scheduler took its room on {node}"
        for uid, node in suspects.items()
        if otherwise.get(node) != overfilled[node] and not _is_admitted(leader.cache.get(uid) or {})
    }


def _is_admitted(pod: Object) -> bool:
    """Then the kubelet turns the other pod away. But it does not count the devices of claims."""
    return pod.get("status", {}).get("phase") == "Running" and not pod["spec"].get("resourceClaims")
