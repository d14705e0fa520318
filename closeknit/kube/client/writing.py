"""Create, replace, patch and delete. A write that was tried twice may answer 409 to its own first try."""

from closeknit.kube.client.connection import PATIENCE, Api
from closeknit.kube.client.errors import ignoring
from closeknit.kube.client.fetching import normalised
from closeknit.kube.client.resources import Object, Resource

MERGE = "application/merge-patch+json"
STRATEGIC = "application/strategic-merge-patch+json"
"""Merges lists such as conditions by their keys. Built-in kinds only."""


def create(api: Api, resource: Resource, object: Object, patience: float = PATIENCE) -> Object:
    body = {"apiVersion": resource.api_version, "kind": resource.kind} | object
    path = resource.path(object["metadata"].get("namespace"))
    return normalised(api.call("POST", path, body, patience=patience), resource)


def replace(
    api: Api, resource: Resource, object: Object, patience: float = PATIENCE, part: str | None = None
) -> Object:
    """409 unless the object's `resourceVersion` is the newest."""
    return normalised(api.call("PUT", resource.path_of(object, part), object, patience=patience), resource)


def patch(
    api: Api,
    resource: Resource,
    object: Object,
    change: Object,
    part: str | None = None,
    *,
    unchanged: bool = False,
    dry_run: bool = False,
    style: str = MERGE,
    patience: float = PATIENCE,
) -> Object:
    """Never reaches a successor of the same name. With `unchanged`, 409 if anyone has written since."""
    fields = ("uid", "resourceVersion") if unchanged else ("uid",)
    identity = {field: object["metadata"][field] for field in fields}
    body = change | {"metadata": change.get("metadata", {}) | identity}
    query = {"dryRun": "All" if dry_run else None}
    answer = api.call("PATCH", resource.path_of(object, part), body, query, style, patience)
    return normalised(answer, resource)


def delete(api: Api, resource: Resource, object: Object, grace: int | None = None) -> None:
    """With what it owns. It is no error if the object is gone, or has a successor of the same name."""
    identity = {"uid": object["metadata"]["uid"]}
    options = {"preconditions": identity, "propagationPolicy": "Background", "gracePeriodSeconds": grace}
    with ignoring(404, 409):
        api.call("DELETE", resource.path_of(object), options)
