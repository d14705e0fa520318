"""Keep a cache filled: one watch for each kind that is served, also for those installed later."""

import logging
import time
from threading import Thread

from closeknit.adapters.kubernetes.objects.kinds import Kind
from closeknit.kube.cache import Cache
from closeknit.kube.client.connection import Api
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.resources import Resource
from closeknit.kube.client.watching import LOOK_AGAIN, Changed, Listed, watch
from closeknit.kube.kinds import ESSENTIAL, WATCHED, scope, served

log = logging.getLogger(__name__)

_CAUGHT_UP = 0.2
"""Seconds that a new watch gets to tell what it missed, or that its version has expired."""
_MENDED_WITHIN, _LISTED_WITHIN = 2.0, 10.0


class Watches:
    """They end when `api` is closed."""

    def __init__(self, api: Api, cache: Cache, namespace: str) -> None:
        self._api, self._cache, self._namespace = api, cache, namespace
        self._listed: set[Kind] = set()
        self._broken: dict[Kind, float] = {}
        self._paths: dict[Kind, str] = {}
        self._refusals: dict[Kind, ApiError] = {}
        self._start_served()
        Thread(target=self._look_for_more, name="kinds", daemon=True).start()

    def are_current(self) -> bool:
        """False while the cache may lag behind. Raises while we may not read something essential.

        Any other kind is waited for briefly, and then the cache is told that it is unread.
        """
        for kind in ESSENTIAL:
            if refusal := self._refusals.get(kind):
                raise ApiError(refusal.status, refusal.message)
        unbroken, now = self._api.streaming(), time.monotonic()
        broken = [kind for kind, path in list(self._paths.items()) if unbroken.get(path, 0) <= _CAUGHT_UP]
        if any(kind in ESSENTIAL for kind in broken):
            self._broken = {kind: since for kind, since in self._broken.items() if kind in broken}
            return False
        self._broken, unread = {kind: self._broken.get(kind, now) for kind in broken}, {}
        for kind, since in self._broken.items():
            if refusal := self._refusals.get(kind):
                unread[kind] = refusal.message
            elif now - since > (_MENDED_WITHIN if kind in self._listed else _LISTED_WITHIN):
                unread[kind] = "its watch is broken"
            elif kind not in self._cache.unread:
                return False
        self._cache.set_unread({kind: unread.get(kind) or self._cache.unread[kind] for kind in broken})
        return True

    def _look_for_more(self) -> None:
        while not self._api.closed.wait(LOOK_AGAIN):
            try:
                self._start_served()
            except ApiError as error:
                log.warning("cannot look for new kinds", extra={"error": str(error)})

    def _start_served(self) -> None:
        unwatched = [kind for kind in WATCHED if kind not in self._paths]
        for kind, resource in served(self._api, unwatched).items():
            self._paths[kind] = resource.path(scope(kind, self._namespace)[0])
            Thread(target=self._follow, args=(kind, resource), name=f"watch-{kind}", daemon=True).start()

    def _follow(self, kind: Kind, resource: Resource) -> None:
        for event in watch(self._api, resource, *scope(kind, self._namespace)):
            if isinstance(event, Changed):
                self._cache.observe(kind, event.object, event.deleted)
            elif isinstance(event, Listed):
                self._cache.observe_list(kind, event.objects)
                self._listed.add(kind)
                self._refusals.pop(kind, None)
            elif event.error.status == 404:  # it was uninstalled, or has moved to another version
                self._cache.observe_list(kind, [])
                del self._paths[kind]
                return
            else:
                log.warning("cannot list", extra={"kind": repr(kind), "error": str(event.error)})
                self._refusals[kind] = event.error
            del event  # or a list's objects would outlive their successors
