"""Kueue's pod groups and Workloads, and its topology annotations."""

import orjson

from closeknit.adapters.kubernetes import kinds
from closeknit.adapters.kubernetes.dialects.dialect import Dialect
from closeknit.adapters.kubernetes.draft import Draft, grouped, runs_of
from closeknit.adapters.kubernetes.fields import Raw, entries, mapping, whole
from closeknit.adapters.kubernetes.pods import Member
from closeknit.adapters.kubernetes.priorities import LOWEST
from closeknit.adapters.kubernetes.store import Store

_PREFIX = "kueue.x-k8s.io/"
_GROUP, _WORKLOAD = _PREFIX + "pod-group-name", _PREFIX + "workload"
_SLICE = _PREFIX + "podset-slice-required-topology"


def _join(pod: Member, store: Store) -> str | None:
    return pod.mark(_GROUP) or pod.annotations.get(_WORKLOAD)


def has_released(pod: Member) -> bool:
    return DIALECT in pod.dialects and not pod.spec.get("schedulingGates")


def is_admitted(pod: Member) -> bool:
    """Kueue has let it go, and has written its notes on it."""
    return has_released(pod) and bool(pod.mark(_WORKLOAD) or pod.mark(_PREFIX + "managed"))


def _place(pod: Member) -> None:
    pod.role = pod.role or pod.labels.get(_PREFIX + "podset") or pod.annotations.get(_PREFIX + "role-hash")
    label = pod.annotations.get(_PREFIX + "pod-group-pod-index-label") or _PREFIX + "pod-group-pod-index"
    if (rank := pod.number(label)) is not None:
        pod.rank = rank - (pod.number(_PREFIX + "pod-index-offset") or 0)


def _admitted(draft: Draft, workload: Raw) -> None:
    """Kueue may have admitted fewer pods than the job asked for."""
    spec, admission = mapping(workload, "spec"), mapping(workload, "status", "admission")
    counts = {one["name"]: whole(one, "count", 1) for one in entries(spec, "podSets")}
    for one in entries(admission, "podSetAssignments"):
        counts[one["name"]] = whole(one, "count", counts.get(one["name"], 1))
    if draft.is_loose or not draft.sizes:
        draft.minimum = sum(counts.values()) or None
        draft.minimum = min(draft.minimum or 1, sum(draft.sizes.values())) if draft.sizes else draft.minimum
    if spec.get("priority") is not None:
        draft.fields["priority"] = whole(spec, "priority", 0, LOWEST)
    draft.marks = {_PREFIX + "queue-name": spec.get("queueName") or ""} | draft.marks


def _slices(pod: Member) -> list[Raw]:
    if stated := pod.annotations.get(_SLICE + "-constraints"):
        try:
            return entries({"constraints": orjson.loads(stated)}, "constraints")
        except orjson.JSONDecodeError:
            raise ValueError(f"{_SLICE}-constraints is not JSON") from None
    if _SLICE not in pod.annotations:
        return []
    return [{"topology": pod.annotations[_SLICE], "size": pod.annotations.get(_PREFIX + "podset-slice-size")}]


def _describe(draft: Draft) -> None:
    marks = draft.marks
    if name := marks.get(_WORKLOAD) or marks.get(_GROUP):
        if workload := draft.source(kinds.KUEUE_WORKLOAD, name):
            _admitted(draft, workload)
        elif not draft.sizes and _GROUP not in marks:
            draft.size_unknown = f"its Workload {name} does not exist"
    draft.is_loose = False
    draft.minimum = whole(marks, _PREFIX + "pod-group-total-count") or draft.minimum
    if not draft.inquiry.live:
        draft.minimum = draft.minimum or whole(marks, _PREFIX + "job-min-parallelism") or None
    if (name := marks.get(_PREFIX + "priority-class")) and (
        found := draft.inquiry.get(kinds.KUEUE_PRIORITY, name)
    ):
        draft.fields.setdefault("priority", whole(found, "value", 0, LOWEST))
    pod_sets = grouped(draft.pods, lambda pod: pod.annotations.get(_PREFIX + "podset-group-name") or pod.role)
    for pods in pod_sets.values():
        for need in ("required", "preferred"):
            key = f"{_PREFIX}podset-{need}-topology"
            draft.together(pods, draft.mark_of(pods[0], key), need == "required", key)
    for role, pods in draft.by_role().items():
        for stated in _slices(pods[0]):
            size, total = whole(stated, "size"), draft.sizes.get(role, 0)
            if not size or total % size:
                raise ValueError(f"{_SLICE} needs a size that divides the pods of {role}, not {size}")
            draft.each_together(runs_of(pods, size), stated["topology"], True, _SLICE)


DIALECT = Dialect((_PREFIX,), _join, _place, _describe)
