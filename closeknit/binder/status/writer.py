"""Keep the cluster told, in the background and without flooding it. Only the newest status is written."""

import logging
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from threading import Lock, Thread

from closeknit.adapters.kubernetes.objects.kinds import VOLCANO_GROUP, kind_of
from closeknit.adapters.kubernetes.objects.steering import is_gated, other_gates
from closeknit.binder.context import LeaderContext
from closeknit.binder.status.pod_groups import STATUS_FIELDS, GroupStatus
from closeknit.binder.writes.conflicts import update
from closeknit.binder.writes.pods import set_unscheduled
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.resources import Object
from closeknit.kube.election import LeaseLostError
from closeknit.kube.objects import condition, is_leaving, node_of

log = logging.getLogger(__name__)

_QUIET = 1.0
"""Seconds that a status must stand before it is written: a gang whose pods are arriving needs none."""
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
    lacks_nodes: bool = False


class StatusWriter:
    def __init__(self, leader: LeaderContext) -> None:
        self._leader, self._cache = leader, leader.cache
        self._wanted: dict[str, tuple[GangStatus, float]] = {}
        """By gang, with the time when it got this reason."""
        self._written: dict[str, tuple[GangStatus, float]] = {}
        self._writing = Lock()
        Thread(target=self._keep_writing, name="statuses", daemon=True).start()

    def post(self, by_gang: Mapping[str, GangStatus]) -> None:
        """All that there is to say now."""
        now, old = time.monotonic(), self._wanted
        self._wanted = {
            gang: (status, old[gang][1] if gang in old and old[gang][0].reason == status.reason else now)
            for gang, status in by_gang.items()
        }

    def write(self, at_once: bool = False) -> None:
        with self._writing:
            self._written = {gang: last for gang, last in self._written.items() if gang in self._wanted}
            for gang in list(self._wanted):
                status, since = self._wanted.get(gang, (None, 0))
                if status and self._is_due(gang, status, since, at_once):
                    self._try(gang, status, at_once)

    def _try(self, gang: str, status: GangStatus, at_once: bool) -> None:
        self._written[gang] = (status, time.monotonic())
        try:
            if not self._write(status, at_once):
                del self._written[gang]
        except ApiError as error:
            blank = GangStatus(GroupStatus(False), status.reason, lacks_nodes=status.lacks_nodes)
            self._written[gang] = (blank, time.monotonic())
            if error.status == 409:
                del self._written[gang]
            elif error.status != 404 and not self._leader.api.closed.is_set():
                log.warning("cannot write a status", extra={"gang": gang, "error": str(error)})

    def _is_due(self, gang: str, status: GangStatus, since: float, at_once: bool) -> bool:
        last, when = self._written.get(gang, (None, 0))
        is_alike = last and (last.reason, last.lacks_nodes) == (status.reason, status.lacks_nodes)
        reworded = last and is_alike and last.pods in (status.pods, ())
        due = when + (max(_REWORD_AFTER, len(status.pods) / 5) if reworded and status.reason else _QUIET)
        return status != last and (at_once or time.monotonic() >= max(since + _QUIET, due))

    def _keep_writing(self) -> None:
        with suppress(LeaseLostError):
            while not self._leader.api.closed.wait(_QUIET / 4):
                self.write()

    def _write(self, status: GangStatus, at_once: bool) -> bool:
        """False if it stops early, so that a large gang does not hold up the others."""
        message, written = status.state.message, 0
        for position, pod in enumerate(map(self._cache.get, status.pods)):
            if not pod or not self._leader.settings.schedules(pod) or not _waits_for_us(pod):
                continue
            reason, said = _reason(pod, status), condition(pod, "PodScheduled")
            if (said.get("reason"), said.get("message")) != (reason, message):
                if written == _PER_SECOND and not at_once:
                    return False
                set_unscheduled(self._leader, pod, reason, message)
                written += 1
                if position < _PODS_WITH_EVENTS:
                    self._leader.events.record(pod, "FailedScheduling", message, warning=True)
                time.sleep(0 if at_once else 1 / _PER_SECOND)
        if status.group and (group := self._cache.get(status.group)):
            self._write_group(group, status.state)
        return True

    def _write_group(self, group: Object, state: GroupStatus) -> None:
        kind = kind_of(group)
        if kind is None or kind not in STATUS_FIELDS:
            return
        status = STATUS_FIELDS[kind](group, state)
        stated = group.get("status") or {}
        if _timeless(status) == _timeless({field: stated.get(field) for field in status}):
            return
        try:
            update(self._leader, group, {"status": status}, "status")
        except ApiError as error:
            if error.status != 404 or kind is not VOLCANO_GROUP:  # its status is not always a subresource
                raise
            update(self._leader, group, {"status": status})
        if state.message:
            self._leader.events.record(group, "Unschedulable", state.message, warning=True)
        time.sleep(1 / _PER_SECOND)


def _waits_for_us(pod: Object) -> bool:
    is_being_pinned = is_gated(pod) and pod["status"].get("nominatedNodeName")
    return not (node_of(pod) or is_leaving(pod) or other_gates(pod) or is_being_pinned)


def _reason(pod: Object, status: GangStatus) -> str:
    """Cluster Autoscaler and Karpenter grow for a pod that is `Unschedulable`, even if it has a gate."""
    return "Unschedulable" if status.lacks_nodes else "SchedulingGated" if is_gated(pod) else "Waiting"


def _timeless(value: object) -> object:
    if isinstance(value, dict):
        return {key: _timeless(part) for key, part in value.items() if key != "lastTransitionTime"}
    return list(map(_timeless, value)) if isinstance(value, list) else value
