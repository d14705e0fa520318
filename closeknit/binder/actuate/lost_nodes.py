"""Pods on nodes that are gone. A controller replaces no pod that is still there."""

import logging

from closeknit.adapters.kubernetes import Translation
from closeknit.adapters.kubernetes.objects.fields import moment
from closeknit.adapters.kubernetes.objects.kinds import JOB, POD
from closeknit.binder.context import LeaderContext
from closeknit.binder.observed.view import pods_of
from closeknit.binder.writes.conflicts import refusal_of
from closeknit.binder.writes.pods import set_failed
from closeknit.kube.client.resources import Object, full_name
from closeknit.kube.objects import condition, controller_of, has_ended, is_leaving, node_of, uid_of

log = logging.getLogger(__name__)

_AGAIN_AFTER = 5.0


def stranded_pods(leader: LeaderContext, cluster: Translation) -> dict[str, str]:
    """By uid, those to evict, each with the reason."""
    nodes = cluster.round.nodes_up()
    ours = (name for name, origin in cluster.gangs.items() if origin.ours)
    gangs = ours if leader.settings.evictions_per_hour else leader.history.broken
    pods = (pod for gang in gangs for pod in pods_of(cluster, gang) if pod.node and pod.node not in nodes)
    return {pod.uid: f"Evicted because {pod.node} is gone" for pod in pods if pod.recreated}


def fail_stuck_pods(leader: LeaderContext, cluster: Translation, now: float) -> None:
    nodes = cluster.round.nodes_up()
    members = {uid for gang in leader.history.broken for uid in cluster.gangs[gang].interrupted}
    for pod in leader.cache.all(POD):
        if not is_leaving(pod) or not _is_stuck(leader, pod, nodes, members):
            continue
        why = f"Its grace period is over, and {node_of(pod)} is gone"
        if now < (deadline := moment(pod["metadata"]["deletionTimestamp"]) or 0):
            leader.requeue(deadline)
        elif error := refusal_of(set_failed, leader, pod, why):
            log.warning("cannot mark as failed", extra={"pod": full_name(pod), "error": str(error)})
            leader.requeue(now + _AGAIN_AFTER)
        else:
            leader.events.record(pod, "Failed", why, warning=True)
            log.info("marked as failed", extra={"pod": full_name(pod), "why": why})


def _is_stuck(leader: LeaderContext, pod: Object, nodes: set[str], members: set[str]) -> bool:
    """A Job with a `podFailurePolicy` waits for its pod to fail, which only the kubelet would report.

    One that has chosen to wait is left to: it must never have two pods of one index, and the node may live.
    """
    if not node_of(pod) or node_of(pod) in nodes or has_ended(pod):
        return False
    is_evicted = condition(pod, "DisruptionTarget").get("reason") == "EvictionByEvictionAPI"
    owner = leader.cache.get(controller_of(pod) or "") or {}
    has_policy = owner.get("apiVersion") == f"{JOB.group}/v1" and "podFailurePolicy" in owner["spec"]
    return leader.settings.schedules(pod) and (is_evicted or uid_of(pod) in members) and has_policy
