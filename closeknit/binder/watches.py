"""Keep a cache filled: one watch for each kind that is served, also for those installed later."""

import logging
from threading import Event, Thread

from closeknit.adapters.kubernetes.kinds import Kind
from closeknit.binder.cache import Cache
from closeknit.binder.client.connection import Api
from closeknit.binder.client.errors import ApiError
from closeknit.binder.client.resources import Resource
from closeknit.binder.client.watching import LOOK_AGAIN, Changed, Listed, watch
from closeknit.binder.kinds import ESSENTIAL, WATCHED, scope, served

log = logging.getLogger(__name__)

_CAUGHT_UP = 0.2
"""Seconds that a new watch gets to tell what it missed, or that its version has expired."""


class Watches:
    """They end when `api` is closed."""

    def __init__(self, api: Api, cache: Cache, namespace: str) -> None:
        self._api, self._cache, self._namespace = api, cache, namespace
        self._heard: dict[Kind, Event] = {}
        self._paths: dict[Kind, str] = {}
        self._refusals: dict[Kind, ApiError] = {}
        self._start_served()
        self._first = list(self._heard.values())
        Thread(target=self._look_for_more, name="kinds", daemon=True).start()

    def are_current(self) -> bool:
        """False while the cache may lag behind. Raises while we may not read something essential."""
        if not all(heard.is_set() for heard in self._first):
            return False
        for kind in ESSENTIAL:
            if refusal := self._refusals.get(kind):
                raise ApiError(refusal.status, refusal.message)
        unbroken = self._api.streaming()
        paths = filter(None, map(self._paths.get, ESSENTIAL))
        return all(unbroken.get(path, 0) > _CAUGHT_UP for path in paths)

    def _look_for_more(self) -> None:
        while not self._api.closed.wait(LOOK_AGAIN):
            try:
                self._start_served()
            except ApiError as error:
                log.warning("cannot look for new kinds", extra={"error": str(error)})

    def _start_served(self) -> None:
        for kind, resource in served(
            self._api, [kind for kind in WATCHED if kind not in self._heard]
        ).items():
            self._heard[kind], self._paths[kind] = Event(), resource.path()
            Thread(target=self._follow, args=(kind, resource), name=f"watch-{kind}", daemon=True).start()

    def _follow(self, kind: Kind, resource: Resource) -> None:
        for news in watch(self._api, resource, *scope(kind, self._namespace)):
            if isinstance(news, Changed):
                self._cache.hear(kind, news.object, news.deleted)
            elif isinstance(news, Listed):
                self._cache.hear_all(kind, news.objects)
                self._refusals.pop(kind, None)
            elif news.error.status == 404:  # it was uninstalled, or has moved to another version
                self._cache.hear_all(kind, [])
                del self._paths[kind]
                self._heard.pop(kind).set()
                return
            else:
                log.warning("cannot list", extra={"kind": repr(kind), "error": str(news.error)})
                self._refusals[kind] = news.error
            self._heard[kind].set()
            del news  # or a list's objects would outlive their successors
