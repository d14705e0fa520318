"""The cache as a round. Only what has changed is handed to the translation."""

from collections.abc import Callable, Iterable

from closeknit.adapters.kubernetes import Key, PodOrigin, Settings, Snapshot, Translation
from closeknit.adapters.kubernetes.objects.kinds import Kind
from closeknit.binder.observed.succeeded_pods import SucceededPods
from closeknit.kube.cache import Cache
from closeknit.kube.client.resources import Object
from closeknit.kube.objects import uid_of
from closeknit.models.document import collector_paused


class ClusterView:
    def __init__(self, cache: Cache, settings: Settings, remnants: Iterable[Object] = ()) -> None:
        self._cache, self._settings, self._snapshot = cache, settings, Snapshot()
        self.finished = SucceededPods(self._snapshot, remnants)
        self._unseen: dict[tuple[Kind, str], tuple[Object, bool]] = {}

    def has_news(self) -> bool:
        return bool(self._unseen) or self._cache.changed.is_set()

    def catch_up(self, can_wait: Callable[[Kind, Object], bool] = lambda kind, object: False) -> bool:
        """Whether anything that bears on scheduling has changed. A deletion never waits."""
        self._unseen |= self._cache.take_changes()
        changed, self._snapshot.unread = self._snapshot.unread != self._cache.unread, self._cache.unread
        with collector_paused():
            for key, (object, gone) in list(self._unseen.items()):
                if gone or not can_wait(key[0], object):
                    del self._unseen[key]
                    if gone:
                        changed |= self.finished.keep(object) or self._snapshot.drop(object)
                    else:
                        changed |= self._snapshot.put(object)
        return changed

    def translate(self, now: float) -> Translation:
        with collector_paused():
            found = self._snapshot.translate(now, self._settings)
            return self._snapshot.translate(now, self._settings) if self.finished.prune(found, now) else found


def pods_of(found: Translation, gang: str) -> list[PodOrigin]:
    origin = found.gangs.get(gang)
    return list(origin.pods.values()) if origin else []


def is_ours(found: Translation, gang: str) -> bool:
    return gang in found.gangs and found.gangs[gang].ours


def group_of(cache: Cache, found: Translation, gang: str) -> str | None:
    """The uid of its PodGroup."""
    key: Key | None = found.gangs[gang].group if gang in found.gangs else None
    group = key and cache.named(key.kind, f"{key.namespace}/{key.name}")
    return uid_of(group) if group else None
