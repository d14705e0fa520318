"""Bind, fence and evict a pod."""

from datetime import UTC, datetime

from closeknit.binder.writes import TRIES
from closeknit.kube.cache import Cache
from closeknit.kube.client.connection import Api
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.events import timestamp
from closeknit.kube.client.resources import PODS, Object, full_name
from closeknit.kube.client.writing import STRATEGIC, patch
from closeknit.kube.objects import condition, is_leaving, node_of, uid_of

_TRACKING = "batch.kubernetes.io/job-tracking"


def bind(api: Api, cache: Cache, pod: Object, node: str, dry_run: bool = False) -> None:
    """It names the pod's version, so that a `fence` stops it even on its way."""
    current: Object | None = cache.get(uid_of(pod))
    for _ in range(TRIES):
        if current is None or is_leaving(current):
            raise ApiError(404, f"pod {full_name(pod)} was deleted")
        if node_of(current) == node:  # by a try whose answer was lost
            return None
        if node_of(current):
            raise ApiError(409, f"pod {full_name(pod)} was bound to {node_of(current)} by someone else")
        metadata = {field: current["metadata"][field] for field in ("name", "uid", "resourceVersion")}
        binding = {"metadata": metadata, "target": {"kind": "Node", "name": node}}
        try:
            api.call("POST", PODS.path_of(pod, "binding"), binding, {"dryRun": "All" if dry_run else None})
        except ApiError as error:
            if error.status != 409:
                raise
            current = cache.fetch(pod)
        else:
            return None if dry_run else cache.bound(current, node)
    raise ApiError(409, f"pod {full_name(pod)} keeps changing")


def fence(api: Api, cache: Cache, pod: Object) -> bool:
    """Make sure that no binding which was sent earlier can still land. False if one has."""
    current: Object | None = pod
    for _ in range(TRIES):
        if current is None or node_of(current):
            return current is None
        now = datetime.now(UTC).isoformat(timespec="milliseconds")  # only a change makes a new version
        try:
            set_unscheduled(api, cache, current, "SchedulerError", f"its binding was broken off at {now}")
        except ApiError as error:
            if error.status not in (404, 409, 422):
                raise
            current = cache.fetch(pod)
        else:
            return True
    raise ApiError(409, f"pod {full_name(pod)} keeps changing")


def set_unscheduled(api: Api, cache: Cache, pod: Object, reason: str, message: str) -> None:
    since = condition(pod, "PodScheduled").get("lastTransitionTime") or timestamp()
    said = {"type": "PodScheduled", "status": "False", "reason": reason, "message": message}
    change = {"status": {"conditions": [said | {"lastTransitionTime": since}]}}
    cache.wrote(patch(api, PODS, pod, change, "status", unchanged=True, style=STRATEGIC))


def set_failed(api: Api, cache: Cache, pod: Object, message: str) -> None:
    """As Kubernetes does before it removes a pod whose node is out of service."""
    status: Object = {"phase": "Failed", "reason": "NodeLost", "message": message}
    if condition(pod, "DisruptionTarget").get("status") != "True":
        said = {"type": "DisruptionTarget", "status": "True", "reason": "NodeLost", "message": message}
        status["conditions"] = [said | {"lastTransitionTime": timestamp()}]
    cache.wrote(patch(api, PODS, pod, {"status": status}, "status", unchanged=True, style=STRATEGIC))


def is_tracked(pod: Object) -> bool:
    return _TRACKING in pod["metadata"].get("finalizers", ())


def untrack(api: Api, cache: Cache, pod: Object) -> None:
    """As the Job controller does itself when it suspends a Job.

    Otherwise it takes an evicted pod for failed. Even where a podFailurePolicy ignores that, each failure
    doubles the wait for the next pod, up to ten minutes. A write to the status may carry finalizers, so this
    needs no right to change a pod's spec.
    """
    if is_tracked(pod):
        change = {"metadata": {"$deleteFromPrimitiveList/finalizers": [_TRACKING]}}
        cache.wrote(patch(api, PODS, pod, change, "status", style=STRATEGIC, patience=3))


def evict(api: Api, cache: Cache, pod: Object, dry_run: bool = False) -> None:
    """Not tried again here: a refusal can last, and may be any of 429 and 500."""
    options = {"preconditions": {"uid": uid_of(pod)}} | ({"dryRun": ["All"]} if dry_run else {})
    metadata = {field: pod["metadata"][field] for field in ("namespace", "name")}
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata, "deleteOptions": options}
    try:
        api.call(
            "POST",
            PODS.path_of(pod, "eviction"),
            eviction,
            {"dryRun": "All" if dry_run else None},
            patience=0,
        )
    except ApiError as error:
        if error.status not in (404, 409):  # it is gone, or has a successor
            raise
    if not dry_run:
        cache.fetch(pod)
