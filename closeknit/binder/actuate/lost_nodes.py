"""Gangs that have lost a member: clear the way for its replacement, or give their nodes back."""

import logging
import math
from collections.abc import Collection

from closeknit.adapters.kubernetes import Translation
from closeknit.adapters.kubernetes.objects.fields import moment
from closeknit.adapters.kubernetes.objects.kinds import JOB, POD
from closeknit.binder.actuate.live import Evictor
from closeknit.binder.context import LeaderContext
from closeknit.binder.observed.history import GangHistory
from closeknit.binder.observed.view import group_of, pods_of
from closeknit.binder.writes.pods import set_failed
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.resources import Object, full_name
from closeknit.kube.objects import condition, controller_of, has_ended, is_leaving, node_of, uid_of

log = logging.getLogger(__name__)

_AGAIN_AFTER = 5.0


def clear_lost_nodes(
    term: LeaderContext, evictor: Evictor, history: GangHistory, found: Translation, now: float
) -> float:
    """A controller replaces no pod that is still there. Gives the time of the next step."""
    if history.is_outage:
        return math.inf
    nodes = {node.name for node in found.round.nodes}
    ours = (name for name, origin in found.gangs.items() if origin.ours)
    gangs = ours if term.settings.evictions_per_hour else history.broken
    pods = (pod for gang in gangs for pod in pods_of(found, gang))
    lost = [pod for pod in pods if pod.node and pod.node not in nodes and pod.recreated]
    evictor.stop({pod.uid: f"Evicted because {pod.node} is gone" for pod in lost}, "node_gone", now)
    members = {uid for gang in history.broken for uid in found.gangs[gang].interrupted}
    stuck = [pod for pod in term.cache.all(POD) if is_leaving(pod) and _is_stuck(term, pod, nodes, members)]
    return min((_end(term, pod, now) for pod in stuck), default=math.inf)


def _is_stuck(term: LeaderContext, pod: Object, nodes: set[str], members: set[str]) -> bool:
    """A Job with a `podFailurePolicy` waits for its pod to fail, which only the kubelet would report.

    One that has chosen to wait is left to: it must never have two pods of one index, and the node may live.
    """
    if not node_of(pod) or node_of(pod) in nodes or has_ended(pod):
        return False
    is_ours = pod["spec"].get("schedulerName") in (term.settings.translation.schedulers or ())
    is_evicted = condition(pod, "DisruptionTarget").get("reason") == "EvictionByEvictionAPI"
    owner = term.cache.get(controller_of(pod) or "") or {}
    has_policy = owner.get("apiVersion") == f"{JOB.group}/v1" and "podFailurePolicy" in owner["spec"]
    return is_ours and (is_evicted or uid_of(pod) in members) and has_policy


def _end(term: LeaderContext, pod: Object, now: float) -> float:
    if now < (deadline := moment(pod["metadata"]["deletionTimestamp"]) or 0):
        return deadline
    why = f"Its grace period is over, and {node_of(pod)} is gone"
    try:
        set_failed(term.api, term.cache, pod, why)
    except ApiError as error:
        log.warning("cannot mark as failed", extra={"pod": full_name(pod), "error": str(error)})
        return now + _AGAIN_AFTER
    term.events.record(pod, "Failed", why, warning=True)
    log.info("marked as failed", extra={"pod": full_name(pod), "why": why})
    return math.inf


def release(
    term: LeaderContext, evictor: Evictor, found: Translation, gangs: Collection[str], now: float
) -> None:
    """The overdue gangs that no plan has mended, placed afresh or released."""
    for gang in gangs:
        timeout = found.round.options.repair_timeout
        why = f"{gang} has lost a member, and could not be mended within {timeout:g} s"
        term.tell([group_of(term.cache, found, gang)], "Released", why)
        evictor.stop({pod.uid: f"Released, because {why}" for pod in pods_of(found, gang)}, "released", now)
