"""Allocate a ResourceClaim, and take that back."""

from collections.abc import Callable, Collection, Sequence

from closeknit.binder.context import LeaderContext
from closeknit.binder.writes.conflicts import update, versions
from closeknit.kube.client.errors import ApiError, ignoring
from closeknit.kube.client.resources import Object, full_name
from closeknit.kube.client.writing import replace
from closeknit.kube.kinds import resource_of
from closeknit.kube.objects import is_leaving, uid_of

FINALIZER = "resource.kubernetes.io/delete-protection"
"""Without it, nothing deallocates the claim when its pods have ended."""
MARK = "binder.closeknit.io/allocated"
"""Tells our allocations from those of others, which are never taken back."""
_PIN = {"apiGroup": "binder.closeknit.io", "resource": "races", "name": "closeknit", "uid": "closeknit"}
"""A consumer that is no pod. Neither the claim controller nor kube-scheduler deallocates such a claim."""
_NOWHERE = {
    "nodeSelectorTerms": [{"matchExpressions": [{"key": "binder.closeknit.io/paused", "operator": "Exists"}]}]
}

Device = tuple[str, str, str]
"""Its driver, pool and name."""


def allocation_of(claim: Object) -> Object | None:
    return (claim.get("status") or {}).get("allocation")


def consumers(claim: Object) -> list[Object]:
    return list((claim.get("status") or {}).get("reservedFor") or ())


def is_ours(claim: Object) -> bool:
    metadata = claim["metadata"]
    return MARK in metadata.get("annotations", {}) and FINALIZER in metadata.get("finalizers", ())


def exclusive_devices(claim: Object) -> list[Device]:
    return _devices(allocation_of(claim) or {}, but=("adminAccess", "shareID"))


def is_pinned(claim: Object) -> bool:
    return _PIN in consumers(claim)


def is_paused(claim: Object) -> bool:
    return (allocation_of(claim) or {}).get("nodeSelector") == _NOWHERE


def pin(leader: LeaderContext, claim: Object) -> None:
    """It keeps its devices after its pods have gone, until it is taken back."""
    _set_status(leader, claim, lambda now: not is_pinned(now) and {"reservedFor": [*consumers(now), _PIN]})


def pause(leader: LeaderContext, claim: Object) -> None:
    """An allocation of nothing that no node can use. It also fails one that is on its way."""
    paused = {"allocation": {"nodeSelector": _NOWHERE}, "reservedFor": [_PIN]}
    _set_status(leader, claim, lambda now: not allocation_of(now) and not is_leaving(now) and paused)


def resume(leader: LeaderContext, claim: Object) -> None:
    _set_status(leader, claim, lambda now: is_paused(now) and {"allocation": None, "reservedFor": None})


def _set_status(leader: LeaderContext, claim: Object, wanted: Callable[[Object], object]) -> None:
    """`wanted` gives the change, or nothing, for the claim as it is now."""
    for current in versions(leader, claim, "claim"):
        if current is None or not (status := wanted(current)):
            return
        with ignoring(404, 409):
            update(leader, current, {"status": status}, "status", unchanged=True)
            return


def allocate(leader: LeaderContext, claim: Object, allocation: Object | None, pods: Sequence[Object]) -> None:
    """With no allocation, only reserve a claim that has one."""
    for current in versions(leader, claim, "claim"):
        if current is None or is_leaving(current):
            raise ApiError(404, f"claim {full_name(claim)} was deleted")
        theirs = allocation_of(current)
        if theirs and allocation and _devices(theirs) != _devices(allocation):
            raise ApiError(409, f"claim {full_name(claim)} was allocated by someone else")
        if not (theirs or allocation):
            raise ApiError(409, f"claim {full_name(claim)} is not allocated")
        with ignoring(409):
            _write(leader, current, None if theirs else allocation, pods)
            return


def _devices(allocation: Object, but: Collection[str] = ()) -> list[Device]:
    results = allocation.get("devices", {}).get("results", ())
    return [(one["driver"], one["pool"], one["device"]) for one in results if not any(map(one.get, but))]


def _write(leader: LeaderContext, claim: Object, allocation: Object | None, pods: Sequence[Object]) -> None:
    reserved = {consumer["uid"]: consumer for consumer in consumers(claim)}
    for pod in pods:
        reserved[uid_of(pod)] = {"resource": "pods", "name": pod["metadata"]["name"], "uid": uid_of(pod)}
    status: Object = {"reservedFor": list(reserved.values())}
    if allocation is not None:
        status["allocation"] = allocation
        marked = claim["metadata"].get("annotations", {}) | {MARK: "true"}
        metadata = {"finalizers": [*_other_finalizers(claim), FINALIZER], "annotations": marked}
        claim = _replace(leader, claim | {"metadata": claim["metadata"] | metadata})
    _replace(leader, claim | {"status": (claim.get("status") or {}) | status}, "status")


def _replace(leader: LeaderContext, claim: Object, part: str | None = None) -> Object:
    """It costs the API server a quarter less than a patch. The cache holds claims whole, for this."""
    return leader.cache.wrote(replace(leader.api, resource_of(claim), claim, part=part))


def take_back(leader: LeaderContext, claim: Object, pod_uids: Collection[str]) -> None:
    """These pods must be fenced. Taking the mark off also stops an allocation that is on its way."""
    left = [consumer for consumer in consumers(claim) if consumer["uid"] not in pod_uids]
    whole = is_ours(claim) and not left
    status: Object = {"reservedFor": left or None} | ({"allocation": None, "devices": None} if whole else {})
    if allocation_of(claim):
        claim = update(leader, claim, {"status": status}, "status", unchanged=True)
    if whole:
        metadata = {"finalizers": _other_finalizers(claim), "annotations": {MARK: None}}
        update(leader, claim, {"metadata": metadata}, unchanged=True)


def _other_finalizers(claim: Object) -> list[str]:
    return [finalizer for finalizer in claim["metadata"].get("finalizers", ()) if finalizer != FINALIZER]
