"""Keep the cluster told, in the background and without flooding it. Only the newest word is written."""

import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass
from threading import Lock, Thread

from closeknit.adapters.kubernetes.objects.kinds import VOLCANO_GROUP, kind_of
from closeknit.binder.status.pod_groups import STATUS_FIELDS, GroupStatus
from closeknit.binder.writes.pods import set_unscheduled
from closeknit.kube.cache import Cache
from closeknit.kube.client.connection import Api
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.events import EventRecorder
from closeknit.kube.client.resources import Object
from closeknit.kube.client.writing import patch
from closeknit.kube.election import LeaseLostError
from closeknit.kube.kinds import resource_of
from closeknit.kube.objects import condition, is_leaving, node_of

log = logging.getLogger(__name__)

_QUIET = 1.0
"""Seconds that a word must stand before it is written: a gang whose pods are arriving needs none."""
_REWORD_AFTER = 30.0
"""Seconds between two explanations of one gang that have the same reason. A large gang waits longer."""
_PER_SECOND = 50
_PODS_WITH_EVENTS = 8


@dataclass(frozen=True)
class GangStatus:
    state: GroupStatus
    reason: str = ""
    pods: tuple[str, ...] = ()
    """The uids of those that wait."""
    group: str | None = None
    """The uid of its PodGroup."""


class StatusWriter:
    def __init__(self, api: Api, cache: Cache, events: EventRecorder) -> None:
        self._api, self._cache, self._events = api, cache, events
        self._wanted: dict[str, tuple[GangStatus, float]] = {}
        """By gang, with the time when it got this reason."""
        self._written: dict[str, tuple[GangStatus, float]] = {}
        self._writing = Lock()
        Thread(target=self._keep_writing, name="notices", daemon=True).start()

    def post(self, notices: Mapping[str, GangStatus]) -> None:
        """All that there is to say now."""
        now, old = time.monotonic(), self._wanted
        self._wanted = {
            gang: (notice, old[gang][1] if gang in old and old[gang][0].reason == notice.reason else now)
            for gang, notice in notices.items()
        }

    def write(self, at_once: bool = False) -> None:
        with self._writing:
            self._written = {gang: last for gang, last in self._written.items() if gang in self._wanted}
            for gang in list(self._wanted):
                if (wanted := self._wanted.get(gang)) and self._is_due(gang, *wanted, at_once):
                    self._written[gang] = (wanted[0], time.monotonic())
                    try:
                        if not self._write(wanted[0], at_once):
                            del self._written[gang]
                    except ApiError as error:
                        self._written[gang] = (
                            GangStatus(GroupStatus(False), wanted[0].reason),
                            time.monotonic(),
                        )
                        if error.status == 409:
                            del self._written[gang]
                        elif error.status != 404 and not self._api.closed.is_set():
                            log.warning("cannot write a status", extra={"gang": gang, "error": str(error)})

    def _is_due(self, gang: str, notice: GangStatus, since: float, at_once: bool) -> bool:
        last, when = self._written.get(gang, (None, 0))
        reworded = last and last.reason == notice.reason and last.pods in (notice.pods, ())
        due = when + (max(_REWORD_AFTER, len(notice.pods) / 5) if reworded and notice.reason else _QUIET)
        return notice != last and (at_once or time.monotonic() >= max(since + _QUIET, due))

    def _keep_writing(self) -> None:
        try:
            while not self._api.closed.wait(_QUIET / 4):
                self.write()
        except LeaseLostError:
            return

    def _write(self, notice: GangStatus, at_once: bool) -> bool:
        """False if it stops early, so that a large gang does not hold up the others."""
        message, written = notice.state.message, 0
        for position, pod in enumerate(map(self._cache.get, notice.pods)):
            if not pod or node_of(pod) or is_leaving(pod) or pod["spec"].get("schedulingGates"):
                continue
            if condition(pod, "PodScheduled").get("message") != message:
                if written == _PER_SECOND and not at_once:
                    return False
                set_unscheduled(self._api, self._cache, pod, "Unschedulable", message)
                written += 1
                if position < _PODS_WITH_EVENTS:
                    self._events.record(pod, "FailedScheduling", message, warning=True)
                time.sleep(0 if at_once else 1 / _PER_SECOND)
        if notice.group and (group := self._cache.get(notice.group)):
            self._write_group(group, notice.state)
        return True

    def _write_group(self, group: Object, state: GroupStatus) -> None:
        kind = kind_of(group)
        if kind is None or kind not in STATUS_FIELDS:
            return
        status = STATUS_FIELDS[kind](group, state)
        if _timeless(status) == _timeless(
            {field: (group.get("status") or {}).get(field) for field in status}
        ):
            return
        try:
            written = patch(self._api, resource_of(group), group, {"status": status}, "status")
        except ApiError as error:
            if error.status != 404 or kind is not VOLCANO_GROUP:  # its status is not always a subresource
                raise
            written = patch(self._api, resource_of(group), group, {"status": status})
        self._cache.wrote(written)
        if state.message:
            self._events.record(group, "Unschedulable", state.message, warning=True)
        time.sleep(1 / _PER_SECOND)


def _timeless(value: object) -> object:
    if isinstance(value, dict):
        return {key: _timeless(part) for key, part in value.items() if key != "lastTransitionTime"}
    return list(map(_timeless, value)) if isinstance(value, list) else value
