"""Allocate a ResourceClaim, and take that back."""

from collections.abc import Callable, Collection, Sequence

from closeknit.binder.writes import TRIES
from closeknit.kube.cache import Cache
from closeknit.kube.client.connection import Api
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.resources import Object, full_name
from closeknit.kube.client.writing import patch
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
    results = (allocation_of(claim) or {}).get("devices", {}).get("results", ())
    whole = (one for one in results if not one.get("adminAccess") and not one.get("shareID"))
    return [(one["driver"], one["pool"], one["device"]) for one in whole]


def is_pinned(claim: Object) -> bool:
    return _PIN in consumers(claim)


def is_paused(claim: Object) -> bool:
    return (allocation_of(claim) or {}).get("nodeSelector") == _NOWHERE


def pin(api: Api, cache: Cache, claim: Object) -> None:
    """It keeps its devices after its pods have gone, until it is taken back."""
    _set_status(
        api, cache, claim, lambda now: not is_pinned(now) and {"reservedFor": [*consumers(now), _PIN]}
    )


def pause(api: Api, cache: Cache, claim: Object) -> None:
    """An allocation of nothing that no node can use. It also fails one that is on its way."""
    paused = {"allocation": {"nodeSelector": _NOWHERE}, "reservedFor": [_PIN]}
    _set_status(api, cache, claim, lambda now: not allocation_of(now) and not is_leaving(now) and paused)


def resume(api: Api, cache: Cache, claim: Object) -> None:
    _set_status(api, cache, claim, lambda now: is_paused(now) and {"allocation": None, "reservedFor": None})


def _set_status(api: Api, cache: Cache, claim: Object, wanted: Callable[[Object], object]) -> None:
    """`wanted` gives the change, or nothing, for the claim as it is now."""
    current = cache.get(uid_of(claim))
    for _ in range(TRIES):
        if current is None or not (status := wanted(current)):
            return
        try:
            cache.wrote(patch(api, resource_of(claim), current, {"status": status}, "status", unchanged=True))
        except ApiError as error:
            if error.status not in (404, 409):
                raise
            current = cache.fetch(claim)
        else:
            return
    raise ApiError(409, f"claim {full_name(claim)} keeps changing")


def allocate(
    api: Api, cache: Cache, claim: Object, allocation: Object | None, pods: Sequence[Object]
) -> None:
    """With no allocation, only reserve a claim that has one."""
    current = cache.get(uid_of(claim))
    for _ in range(TRIES):
        if current is None or is_leaving(current):
            raise ApiError(404, f"claim {full_name(claim)} was deleted")
        theirs = allocation_of(current)
        if theirs and allocation and _devices(theirs) != _devices(allocation):
            raise ApiError(409, f"claim {full_name(claim)} was allocated by someone else")
        if not (theirs or allocation):
            raise ApiError(409, f"claim {full_name(claim)} is not allocated")
        try:
            return _write(api, cache, current, None if theirs else allocation, pods)
        except ApiError as error:
            if error.status != 409:
                raise
            current = cache.fetch(claim)
    raise ApiError(409, f"claim {full_name(claim)} keeps changing")


def _devices(allocation: Object) -> list[tuple[str, str, str]]:
    results = allocation.get("devices", {}).get("results", ())
    return [(result["driver"], result["pool"], result["device"]) for result in results]


def _write(api: Api, cache: Cache, claim: Object, allocation: Object | None, pods: Sequence[Object]) -> None:
    reserved = {consumer["uid"]: consumer for consumer in consumers(claim)}
    for pod in pods:
        reserved[uid_of(pod)] = {"resource": "pods", "name": pod["metadata"]["name"], "uid": uid_of(pod)}
    status: Object = {"reservedFor": list(reserved.values())}
    if allocation is not None:
        status["allocation"] = allocation
        metadata = {"finalizers": [*_other_finalizers(claim), FINALIZER], "annotations": {MARK: "true"}}
        claim = cache.wrote(patch(api, resource_of(claim), claim, {"metadata": metadata}, unchanged=True))
    cache.wrote(patch(api, resource_of(claim), claim, {"status": status}, "status", unchanged=True))


def take_back(api: Api, cache: Cache, claim: Object, pod_uids: Collection[str]) -> None:
    """These pods must be fenced. Taking the mark off also stops an allocation that is on its way."""
    left = [consumer for consumer in consumers(claim) if consumer["uid"] not in pod_uids]
    whole = is_ours(claim) and not left
    status: Object = {"reservedFor": left or None} | ({"allocation": None, "devices": None} if whole else {})
    if allocation_of(claim):
        claim = cache.wrote(
            patch(api, resource_of(claim), claim, {"status": status}, "status", unchanged=True)
        )
    if whole:
        metadata = {"finalizers": _other_finalizers(claim), "annotations": {MARK: None}}
        cache.wrote(patch(api, resource_of(claim), claim, {"metadata": metadata}, unchanged=True))


def _other_finalizers(claim: Object) -> list[str]:
    return [finalizer for finalizer in claim["metadata"].get("finalizers", ()) if finalizer != FINALIZER]
