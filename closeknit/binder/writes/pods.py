"""Bind, fence and evict a pod."""

from datetime import UTC, datetime

from closeknit.binder.context import LeaderContext
from closeknit.binder.writes.conflicts import update, versions
from closeknit.kube.client.connection import Query
from closeknit.kube.client.errors import ApiError, ignoring
from closeknit.kube.client.events import timestamp
from closeknit.kube.client.resources import PODS, Object, full_name
from closeknit.kube.client.writing import STRATEGIC
from closeknit.kube.objects import condition, is_leaving, node_of, uid_of

_TRACKING = "batch.kubernetes.io/job-tracking"


def bind(leader: LeaderContext, pod: Object, node: str, dry_run: bool = False) -> None:
    """It names the pod's version, so that a `fence` stops it even on its way."""
    for current in versions(leader, pod, "pod"):
        if current is None or is_leaving(current):
            raise ApiError(404, f"pod {full_name(pod)} was deleted")
        if node_of(current) == node:  # by a try whose answer was lost
            return
        if node_of(current):
            raise ApiError(409, f"pod {full_name(pod)} was bound to {node_of(current)} by someone else")
        metadata = {field: current["metadata"][field] for field in ("name", "uid", "resourceVersion")}
        binding = {"metadata": metadata, "target": {"kind": "Node", "name": node}}
        with ignoring(409):
            leader.api.call("POST", PODS.path_of(pod, "binding"), binding, _dry(dry_run))
            if not dry_run:
                leader.cache.bound(current, node)
            return


def fence(leader: LeaderContext, pod: Object) -> None:
    """Make sure that no binding which was sent earlier can still land. If one has, the cache then knows."""
    for current in versions(leader, pod, "pod"):
        if current is None or node_of(current):
            return
        now = datetime.now(UTC).isoformat(timespec="milliseconds")  # only a change makes a new version
        with ignoring(404, 409, 422):
            set_unscheduled(leader, current, "SchedulerError", f"its binding was broken off at {now}")
            return


def set_unscheduled(leader: LeaderContext, pod: Object, reason: str, message: str) -> None:
    since = condition(pod, "PodScheduled").get("lastTransitionTime") or timestamp()
    change = {"status": {"conditions": [unscheduled(reason, message, since)]}}
    update(leader, pod, change, "status", unchanged=True, style=STRATEGIC)


def unscheduled(reason: str, message: str, since: str) -> Object:
    said = {"type": "PodScheduled", "status": "False", "reason": reason, "message": message}
    return said | {"lastTransitionTime": since}


def set_failed(leader: LeaderContext, pod: Object, message: str) -> None:
    """As Kubernetes does before it removes a pod whose node is out of service."""
    status: Object = {"phase": "Failed", "reason": "NodeLost", "message": message}
    if condition(pod, "DisruptionTarget").get("status") != "True":
        said = {"type": "DisruptionTarget", "status": "True", "reason": "NodeLost", "message": message}
        status["conditions"] = [said | {"lastTransitionTime": timestamp()}]
    update(leader, pod, {"status": status}, "status", unchanged=True, style=STRATEGIC)


def is_tracked(pod: Object) -> bool:
    return _TRACKING in pod["metadata"].get("finalizers", ())


def untrack(leader: LeaderContext, pod: Object) -> None:
    """As the Job controller does itself when it suspends a Job.

    Otherwise it takes an evicted pod for failed. Even where a podFailurePolicy ignores that, each failure
    doubles the wait for the next pod, up to ten minutes. A write to the status may carry finalizers, so this
    needs no right to change a pod's spec.
    """
    if is_tracked(pod):
        change = {"metadata": {"$deleteFromPrimitiveList/finalizers": [_TRACKING]}}
        with ignoring(404):
            update(leader, pod, change, "status", style=STRATEGIC, patience=3)


def evict(leader: LeaderContext, pod: Object, dry_run: bool = False) -> None:
    """Not tried again here: a refusal can last, and may be any of 429 and 500."""
    options = {"preconditions": {"uid": uid_of(pod)}} | ({"dryRun": ["All"]} if dry_run else {})
    metadata = {field: pod["metadata"][field] for field in ("namespace", "name")}
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata, "deleteOptions": options}
    with ignoring(404, 409):  # it is gone, or has a successor
        leader.api.call("POST", PODS.path_of(pod, "eviction"), eviction, _dry(dry_run), patience=0)
    if not dry_run:
        leader.cache.fetch(pod)


def _dry(dry_run: bool) -> Query:
    return {"dryRun": "All" if dry_run else None}
