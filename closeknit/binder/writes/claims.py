"""Allocate a ResourceClaim, and take that back."""

from collections.abc import Collection, Sequence

from closeknit.binder.cache import Cache
from closeknit.binder.client.connection import Api
from closeknit.binder.client.errors import ApiError
from closeknit.binder.client.resources import Object, full_name
from closeknit.binder.client.writing import patch
from closeknit.binder.kinds import resource_of
from closeknit.binder.pods import is_leaving, uid_of
from closeknit.binder.writes import TRIES

FINALIZER = "resource.kubernetes.io/delete-protection"
"""Without it, nothing deallocates the claim when its pods have ended."""
MARK = "binder.closeknit.io/allocated"
"""Tells our allocations from those of others, which are never taken back."""


def allocation_of(claim: Object) -> Object | None:
    return (claim.get("status") or {}).get("allocation")


def consumers(claim: Object) -> list[Object]:
    return list((claim.get("status") or {}).get("reservedFor") or ())


def is_ours(claim: Object) -> bool:
    metadata = claim["metadata"]
    return MARK in metadata.get("annotations", {}) and FINALIZER in metadata.get("finalizers", ())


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
