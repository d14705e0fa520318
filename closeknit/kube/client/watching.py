"""List, then watch, for as long as the connection is open."""

import logging
import random
import time
from collections.abc import Iterator
from dataclasses import dataclass

from closeknit.kube.client.connection import Api, Query
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.fetching import list_all, normalised
from closeknit.kube.client.resources import Object, Resource
from closeknit.kube.client.retries import is_transient, pauses

log = logging.getLogger(__name__)

LOOK_AGAIN = 10.0
"""Seconds until a kind that is absent or forbidden is asked for again."""


@dataclass(frozen=True)
class Listed:
    """All that there is. It replaces whatever was known."""

    objects: list[Object]
    version: str


@dataclass(frozen=True)
class Changed:
    object: Object
    deleted: bool = False


@dataclass(frozen=True)
class Refused:
    """The kind is not installed (404), or not ours to read. Told once, until that changes."""

    error: ApiError


WatchEvent = Listed | Changed | Refused


def watch(
    api: Api, resource: Resource, namespace: str | None = None, selectors: Query | None = None
) -> Iterator[WatchEvent]:
    """Outlasts outages, throttling and expired versions. It ends when `api` is closed."""
    version, refused, waits = None, 0, pauses()
    while not api.closed.is_set():
        try:
            if version is None:
                listed = Listed(*list_all(api, resource, namespace, selectors))
                version, refused = listed.version, 0
                yield listed
                del listed  # or its objects would outlive their successors
            seconds, began = random.randint(240, 480), time.monotonic()
            query = {"watch": 1, "allowWatchBookmarks": 1, "resourceVersion": version, **(selectors or {})}
            query["timeoutSeconds"] = seconds
            for event in api.stream(resource.path(namespace), query, seconds + 15):
                object = event["object"]
                if event["type"] == "ERROR":
                    raise ApiError(object.get("code", 500), object.get("message", ""))
                version, waits = object["metadata"]["resourceVersion"], pauses()
                if event["type"] != "BOOKMARK":
                    yield Changed(normalised(object, resource), event["type"] == "DELETED")
            if time.monotonic() - began < 1:  # a proxy that hangs up at once must not make us spin
                api.closed.wait(next(waits))
        except ApiError as error:
            if error.status in (410, 504):  # the version is too old, or after a restore too new
                version = None
            if is_transient(error) or error.status == 410:
                if error.status != 410 and not api.closed.is_set():
                    log.warning("cannot watch", extra={"kind": resource.kind, "error": str(error)})
                api.closed.wait(next(waits) + (error.retry_after or 0))
                continue
            if error.status != refused:
                yield Refused(error)
            version, refused = None, error.status
            api.closed.wait(LOOK_AGAIN)
