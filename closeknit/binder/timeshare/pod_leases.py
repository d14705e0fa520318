"""The binder's side of the protocol: read the pods' reports, and end their leases."""

import logging
from collections.abc import Container

from closeknit.binder.context import LeaderContext
from closeknit.binder.writes.conflicts import refusal_of
from closeknit.binder.writes.pods import evict, untrack
from closeknit.kube.client.errors import ApiError
from closeknit.kube.client.fetching import list_all
from closeknit.kube.client.resources import Object, Resource, full_name
from closeknit.kube.objects import uid_of

log = logging.getLogger(__name__)

Reports = dict[tuple[str, str], object]
"""By the namespace and uid of their pod."""

POD_LEASES = Resource("PodLease", "closeknit.io/v1", "podleases")
_APPLY = "application/apply-patch+yaml"
_PATIENCE = 3


class PodLeases:
    def __init__(self, leader: LeaderContext) -> None:
        self._leader = leader
        self._known: Container[tuple[str, str]] | None = ()
        """The PodLeases at the last list. None if they cannot be read."""

    def reports(self) -> Reports:
        """Without them, the rounds go on with the rates that they have."""
        try:
            leases = list_all(self._leader.api, POD_LEASES, patience=_PATIENCE)[0]
        except ApiError as error:
            if self._known is not None:
                hint = "the chart installs them when binder.policy is set"
                log.warning("cannot read PodLeases", extra={"error": str(error), "hint": hint})
            self._known = None
            return {}
        self._known = found = {(one["metadata"]["namespace"], one["metadata"]["name"]): one for one in leases}
        return {key: one["report"] for key, one in found.items() if "report" in one}

    def refusal(self, pods: list[Object]) -> str | None:
        """Why one of them could not be evicted. Then none is, since the rest of a gang is of no use."""
        errors = self._leader.each(lambda pod: refusal_of(evict, self._leader, pod, dry_run=True), pods)
        refused = ((pod, error) for pod, error in zip(pods, errors, strict=True) if error)
        return next((f"pod {full_name(pod)} cannot be evicted: {no.message}" for pod, no in refused), None)

    def give_notice(self, pods: list[Object]) -> None:
        """To the pods of one gang, just before their eviction. That goes ahead even if this fails."""
        self._leader.each(self._untrack, pods)
        if (known := self._known) is not None:
            # If none has reported yet, the one that will may also be too young to catch SIGTERM.
            self._leader.each(self._mark_ended, [pod for pod in pods if key_of(pod) in known] or pods)

    def _untrack(self, pod: Object) -> None:
        _complain("cannot spare a Job the failure", pod, refusal_of(untrack, self._leader, pod))

    def _mark_ended(self, pod: Object) -> None:
        owner = {"apiVersion": "v1", "kind": "Pod", "name": pod["metadata"]["name"], "uid": uid_of(pod)}
        lease = {
            "apiVersion": POD_LEASES.api_version,
            "kind": POD_LEASES.kind,
            "metadata": {"name": uid_of(pod), "ownerReferences": [owner]},
            "ended": True,
        }
        query = {"fieldManager": "closeknit", "force": "true"}
        path = POD_LEASES.path(*key_of(pod))
        error = refusal_of(self._leader.api.call, "PATCH", path, lease, query, _APPLY, _PATIENCE)
        _complain("cannot mark a lease as ended", pod, error)


def key_of(pod: Object) -> tuple[str, str]:
    return pod["metadata"]["namespace"], uid_of(pod)


def _complain(what: str, pod: Object, error: ApiError | None) -> None:
    if error and error.status != 404:
        log.warning(what, extra={"pod": full_name(pod), "error": str(error)})
