"""The cluster as last observed, with our own writes counted before the watch echoes them."""

import sys
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from threading import Event, RLock

from closeknit.adapters.kubernetes.objects.kinds import POD, Kind
from closeknit.kube.client.connection import Api
from closeknit.kube.client.events import timestamp
from closeknit.kube.client.fetching import get
from closeknit.kube.client.resources import Object, full_name
from closeknit.kube.kinds import resource_of
from closeknit.kube.objects import node_of, uid_of
from closeknit.kube.trimming import trimmed

_ECHO_WITHIN = 300
"""Seconds after which a fresh list overrules a write of ours, as it must once etcd has been restored."""


class Cache:
    """Safe to share between threads. The objects that it hands out never change."""

    def __init__(self, api: Api) -> None:
        self.changed = Event()
        self.unread: dict[Kind, str] = {}
        """The kinds that may be incomplete or out of date here, each with the cause. It is never changed."""
        self._api, self._lock = api, RLock()
        self._objects: dict[Kind, dict[str, Object]] = defaultdict(dict)
        self._by_uid: dict[str, tuple[Kind, Object]] = {}
        self._ahead: dict[str, tuple[int, float]] = {}
        """By uid: what the watch says of the object is stale below this version, and since when."""
        self._changes: dict[tuple[Kind, str], tuple[Object, bool]] = {}

    def observe(self, kind: Kind, object: Object, deleted: bool = False) -> None:
        with self._lock:
            if deleted:
                self._remove(kind, object)
            elif _version(object) >= self._ahead.get(uid_of(object), (0, 0))[0]:
                self._ahead.pop(uid_of(object), None)
                self._store(kind, trimmed(object))

    def observe_list(self, kind: Kind, objects: list[Object]) -> None:
        listed, long_ago = set(map(uid_of, objects)), time.monotonic() - _ECHO_WITHIN
        with self._lock:
            self._ahead = {uid: write for uid, write in self._ahead.items() if write[1] > long_ago}
            for object in self.all(kind):
                if uid_of(object) not in listed:
                    self._remove(kind, object)
            for object in objects:
                self.observe(kind, object)

    def set_unread(self, unread: dict[Kind, str]) -> None:
        if unread != self.unread:
            self.unread = unread
            self.changed.set()

    def wrote(self, object: Object) -> Object:
        """Count the server's answer to a write."""
        with self._lock:
            kind, known = self._by_uid.get(uid_of(object), (None, object))
            if kind and _version(object) > _version(known):
                self._store(kind, trimmed(object))
                self._ahead[uid_of(object)] = (_version(object), time.monotonic())
        return object

    def bound(self, pod: Object, node: str) -> None:
        """The answer to a binding holds no pod. But the binding named a version, so the next one has it."""
        scheduled = {"type": "PodScheduled", "status": "True", "lastTransitionTime": timestamp()}
        status = pod.get("status", {}) | {"conditions": [scheduled]}
        with self._lock:
            if (known := self.get(uid_of(pod))) and not node_of(known):
                self._store(POD, pod | {"spec": pod["spec"] | {"nodeName": node}, "status": status})
                self._ahead[uid_of(pod)] = (_version(pod) + 1, time.monotonic())

    def fetch(self, object: Object) -> Object | None:
        """Ask the server, and count its answer. None if the object is gone, or has a successor."""
        metadata = object["metadata"]
        fresh = get(self._api, resource_of(object), metadata.get("namespace"), metadata["name"])
        if fresh and uid_of(fresh) == uid_of(object):
            return self.wrote(fresh)
        with self._lock:
            if known := self._by_uid.get(uid_of(object)):
                self._remove(*known)
                self._ahead[uid_of(object)] = (sys.maxsize, time.monotonic())
        return None

    def get(self, uid: str) -> Object | None:
        return self._by_uid.get(uid, (None, None))[1]

    def known(self, uids: Iterable[str]) -> Iterator[Object]:
        return filter(None, map(self.get, uids))

    def named(self, kind: Kind, name: str) -> Object | None:
        """The name of an object in a namespace is `namespace/name`."""
        with self._lock:
            return self._objects[kind].get(name)

    def all(self, kind: Kind) -> list[Object]:
        with self._lock:
            return list(self._objects[kind].values())

    def has_echoed(self, uid: str) -> bool:
        """If so, we have also observed all that happened to its kind before our write."""
        return uid not in self._ahead

    def take_changes(self) -> dict[tuple[Kind, str], tuple[Object, bool]]:
        """Each object that has changed since the last call, and whether it is gone."""
        with self._lock:
            self.changed.clear()
            changes, self._changes = self._changes, {}
        return changes

    def _store(self, kind: Kind, object: Object) -> None:
        name, uid = full_name(object), uid_of(object)
        old = self._objects[kind].get(name)
        if old is not None and uid_of(old) != uid:
            self._remove(kind, old)
        self._objects[kind][name], self._by_uid[uid] = object, (kind, object)
        if old is None or _unversioned(old) != _unversioned(object):
            self._changes[kind, name] = (object, False)
            self.changed.set()

    def _remove(self, kind: Kind, object: Object) -> None:
        self._ahead.pop(uid := uid_of(object), None)
        if (known := self.get(uid)) is None:
            return
        del self._objects[kind][full_name(known)], self._by_uid[uid]
        self._changes[kind, full_name(known)] = (known, True)
        self.changed.set()


def _version(object: Object) -> int:
    return int(object["metadata"]["resourceVersion"])


def _unversioned(object: Object) -> Object:
    return object | {"metadata": object["metadata"] | {"resourceVersion": None}}
