"""A pod that has succeeded counts toward its gang for as long as that runs, also once it is deleted."""

from collections.abc import Iterable

from closeknit.adapters.kubernetes import Snapshot, Translation
from closeknit.adapters.kubernetes.objects.fields import moment
from closeknit.adapters.kubernetes.objects.kinds import JOB, POD, kind_of
from closeknit.adapters.kubernetes.workloads.dialects import DIALECTS
from closeknit.kube.client.events import timestamp
from closeknit.kube.client.resources import Object
from closeknit.kube.objects import condition, controller_of, uid_of

_MARKS = tuple(mark for dialect in DIALECTS for mark in dialect.marks)
_COUNTED_WITHIN = 60.0
"""Seconds after which a Job's own status stands for the pod."""


class SucceededPods:
    """Keeps a remnant of each in a snapshot, until a pod of the same name replaces it."""

    def __init__(self, snapshot: Snapshot, tombstones: Iterable[Object]) -> None:
        self._snapshot = snapshot
        self.tombstones = {uid_of(tombstone): tombstone for tombstone in tombstones}
        for tombstone in self.tombstones.values():
            snapshot.put(tombstone)

    def keep(self, deleted: Object) -> bool:
        """A pod that exits with 0 when it is evicted has not finished."""
        if kind_of(deleted) is not POD or deleted.get("status", {}).get("phase") != "Succeeded":
            return False
        if condition(deleted, "DisruptionTarget").get("status") == "True":
            return False
        stated = deleted["metadata"]
        metadata = {field: stated[field] for field in ("namespace", "name", "uid")}
        metadata |= {field: _marks(stated.get(field, {})) for field in ("labels", "annotations")}
        metadata |= {"ownerReferences": stated.get("ownerReferences", []), "deletionTimestamp": timestamp()}
        own = {"metadata": metadata, "spec": _marks(deleted["spec"]), "status": {"phase": "Succeeded"}}
        self.tombstones[uid_of(deleted)] = tombstone = {"apiVersion": "v1", "kind": "Pod"} | own
        self._snapshot.put(tombstone)
        return True

    def prune(self, cluster: Translation, now: float) -> bool:
        """Whether `cluster` has counted one that it must not: the next run of a job starts whole."""
        if not self.tombstones:
            return False
        runs: dict[str, bool] = {}
        for origin in (origin for origin in cluster.gangs.values() if origin.finished):
            runs |= dict.fromkeys(origin.finished, any(pod.node for pod in origin.pods.values()))
        tombstones = self.tombstones.items()
        stale = [uid for uid, one in tombstones if not runs.get(uid) or self._is_counted(one, now)]
        for uid in stale:
            metadata = (tombstone := self.tombstones.pop(uid))["metadata"]
            if self._snapshot.get(POD, metadata["namespace"], metadata["name"]) is tombstone:
                self._snapshot.drop(tombstone)
        return any(runs.get(uid) is False for uid in stale)

    def _is_counted(self, tombstone: Object, now: float) -> bool:
        """By a Job that is no part of a larger one. It may have any number of pods in its life."""
        metadata = tombstone["metadata"]
        owners = metadata["ownerReferences"]
        jobs = (self._snapshot.get(JOB, metadata["namespace"], one["name"]) for one in owners)
        is_late = now > (moment(metadata["deletionTimestamp"]) or 0) + _COUNTED_WITHIN
        return is_late and any(job and not controller_of(job) for job in jobs)


def _marks(fields: Object) -> Object:
    return {key: value for key, value in fields.items() if key.startswith(_MARKS)}
