"""The cache as a round. Only what has changed is handed to the translation."""

from collections import deque
from collections.abc import Callable, Iterable

from closeknit.adapters.kubernetes import Key, PodOrigin, Settings, Snapshot, Translation
from closeknit.adapters.kubernetes.objects.kinds import POD, Kind
from closeknit.binder.observed.succeeded_pods import SucceededPods
from closeknit.kube.cache import Cache
from closeknit.kube.client.resources import Object
from closeknit.kube.objects import controller_of, uid_of
from closeknit.models.document import collector_paused

_MOST_DELETED = 10_000
"""Shadow mode never asks for them."""


class ClusterView:
    def __init__(self, cache: Cache, settings: Settings, tombstones: Iterable[Object] = ()) -> None:
        self._cache, self._settings, self._snapshot = cache, settings, Snapshot()
        self.finished = SucceededPods(self._snapshot, tombstones)
        self._unseen: dict[tuple[Kind, str], tuple[Object, bool]] = {}
        self._deleted = deque[Object](maxlen=_MOST_DELETED)

    def take_deleted(self) -> dict[str, Object]:
        """By uid, the last state of the pods that have gone since the last call."""
        deleted, self._deleted = self._deleted, deque(maxlen=_MOST_DELETED)
        return {uid_of(pod): pod for pod in deleted}

    def has_changes(self) -> bool:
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
                        self._deleted += [object] * (key[0] is POD)
                        changed |= self.finished.keep(object) or self._snapshot.drop(object)
                    else:
                        changed |= self._snapshot.put(object)
        return changed

    def translate(self, now: float) -> Translation:
        with collector_paused():
            cluster = self._snapshot.translate(now, self._settings)
            if self.finished.prune(cluster, now):
                return self._snapshot.translate(now, self._settings)
            return cluster


def pods_of(cluster: Translation, gang: str) -> list[PodOrigin]:
    origin = cluster.gangs.get(gang)
    return list(origin.pods.values()) if origin else []


def is_ours(cluster: Translation, gang: str) -> bool:
    return gang in cluster.gangs and cluster.gangs[gang].ours


def group_of(cache: Cache, cluster: Translation, gang: str) -> str | None:
    """The uid of its PodGroup."""
    key: Key | None = cluster.gangs[gang].group if gang in cluster.gangs else None
    group = key and cache.named(key.kind, f"{key.namespace}/{key.name}")
    return uid_of(group) if group else None


def lone_owner(cache: Cache, cluster: Translation, gang: str) -> str | None:
    """The uid of the controller of its only pod. The next pod may be a gang of another name."""
    pods = pods_of(cluster, gang)
    pod = cache.get(pods[0].uid) if len(pods) == 1 else None
    return controller_of(pod) if pod else None
