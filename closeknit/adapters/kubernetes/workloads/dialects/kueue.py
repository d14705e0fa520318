"""Kueue's pod groups and Workloads, and its topology annotations.

A pod joins by `kueue.x-k8s.io/pod-group-name` or `kueue.x-k8s.io/workload`, and is ranked by
`pod-group-pod-index`. The minimum is `pod-group-total-count`, the counts that were admitted, or
`job-min-parallelism`. Under fast admission the first pod starts alone, unless its StatefulSet is `Parallel`.

`podset-required-topology` and `podset-preferred-topology` hold for a role, or for all roles of one
`podset-group-name`. Slices come from `podset-slice-required-topology` with `podset-slice-size`, or from
`podset-slice-required-topology-constraints`.
"""

from closeknit.adapters.kubernetes.drafts.draft import Draft, grouped, runs_of
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, from_json, mapping, whole
from closeknit.adapters.kubernetes.objects.pods import LOWEST, PodInfo
from closeknit.adapters.kubernetes.objects.store import Store
from closeknit.adapters.kubernetes.workloads.dialects.dialect import Dialect

_PREFIX = "kueue.x-k8s.io/"
_GROUP, _WORKLOAD = _PREFIX + "pod-group-name", _PREFIX + "workload"
_SLICE = _PREFIX + "podset-slice-required-topology"
_SUBMITTER = "submitter"
"""The pod set of a RayJob whose pod is made once the others are ready."""


def _join(pod: PodInfo, store: Store) -> str | None:
    """Kueue makes one pod group of a StatefulSet."""
    is_queued = pod.owner.get("kind") == kinds.STATEFUL_SET.name and _PREFIX + "queue-name" in pod.labels
    return pod.mark(_GROUP) or pod.annotations.get(_WORKLOAD) or (pod.owner["name"] if is_queued else None)


def has_released(pod: PodInfo) -> bool:
    return DIALECT in pod.dialects and not pod.spec.get("schedulingGates")


def is_admitted(pod: PodInfo) -> bool:
    """Kueue has let it go, and has written its notes on it."""
    return has_released(pod) and bool(pod.mark(_WORKLOAD) or pod.mark(_PREFIX + "managed"))


def _place(pod: PodInfo) -> None:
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
    of_ray = (pod.role == _SUBMITTER or "ray.io/cluster" in pod.labels for pod in draft.pods)
    if _SUBMITTER in counts and any(of_ray):
        alone = all(pod.role == _SUBMITTER for pod in draft.pods)
        counts = {name: count for name, count in counts.items() if (name == _SUBMITTER) == alone}
    if draft.is_loose or not draft.sizes:
        draft.minimum = sum(counts.values()) or None
        draft.minimum = min(draft.minimum or 1, sum(draft.sizes.values())) if draft.sizes else draft.minimum
    if spec.get("priority") is not None:
        draft.fields["priority"] = whole(spec, "priority", 0, LOWEST)
    draft.marks = {_PREFIX + "queue-name": spec.get("queueName") or ""} | draft.marks


def _slices(pod: PodInfo) -> list[Raw]:
    if stated := pod.annotations.get(_SLICE + "-constraints"):
        return entries({"constraints": from_json(stated, _SLICE + "-constraints")}, "constraints")
    if _SLICE not in pod.annotations:
        return []
    return [{"topology": pod.annotations[_SLICE], "size": pod.annotations.get(_PREFIX + "podset-slice-size")}]


def _admitted_ahead(draft: Draft) -> None:
    """Kueue has admitted the group on its first pod. A StatefulSet makes the next when that one is ready."""
    owner = draft.pods[0].owner
    is_set = owner.get("kind") == kinds.STATEFUL_SET.name
    raw = draft.source(kinds.STATEFUL_SET, owner["name"]) if is_set else None
    if mapping(raw or {}, "spec").get("podManagementPolicy") != "Parallel":
        draft.minimum = sum(bool(pod.node) for pod in draft.pods) or min(len(draft.pods), draft.minimum or 1)


def _describe(draft: Draft) -> None:
    marks = draft.marks
    if name := marks.get(_WORKLOAD) or marks.get(_GROUP):
        if workload := draft.source(kinds.KUEUE_WORKLOAD, name):
            _admitted(draft, workload)
        elif not draft.sizes and _GROUP not in marks:
            draft.size_unknown = draft.lacks(kinds.KUEUE_WORKLOAD, name)
    draft.is_loose = False
    draft.minimum = whole(marks, _PREFIX + "pod-group-total-count") or draft.minimum
    if not draft.tracker.source.is_reconciled:
        draft.minimum = draft.minimum or whole(marks, _PREFIX + "job-min-parallelism") or None
    if marks.get(_PREFIX + "pod-group-fast-admission") == "true":
        _admitted_ahead(draft)
    if (name := marks.get(_PREFIX + "priority-class")) and "priority" not in draft.fields:
        if found := draft.tracker.get(kinds.KUEUE_PRIORITY, name):
            draft.fields["priority"] = whole(found, "value", 0, LOWEST)
        else:
            draft.wait(draft.lacks(kinds.KUEUE_PRIORITY, name))
    pod_sets = grouped(draft.pods, lambda pod: pod.annotations.get(_PREFIX + "podset-group-name") or pod.role)
    for pods in pod_sets.values():
        for need in ("required", "preferred"):
            key = f"{_PREFIX}podset-{need}-topology"
            draft.together(pods, draft.mark_of(pods[0], key), need == "required", key)
    for role, pods in draft.by_role().items():
        for stated in _slices(pods[0]):
            size, total = whole(stated, "size"), draft.sizes.get(role, 0)
            if not size or (total % size and not draft.comes_in_turns):
                raise ValueError(f"{_SLICE} needs a size that divides the pods of {role}, not {size}")
            draft.each_together(runs_of(pods, size), stated["topology"], True, _SLICE)


DIALECT = Dialect((_PREFIX,), _join, _place, _describe)
