"""KAI's PodGroup with its tree of subgroups, and its annotations on jobs."""

import orjson

from closeknit.adapters.kubernetes import kinds
from closeknit.adapters.kubernetes.dialects.dialect import Dialect
from closeknit.adapters.kubernetes.draft import Draft, Pods, runs_of
from closeknit.adapters.kubernetes.fields import Raw, entries, mapping, whole
from closeknit.adapters.kubernetes.pods import Member
from closeknit.adapters.kubernetes.priorities import priority_of

_GROUP, _PREFIX = "pod-group-name", "kai.scheduler/"
_SUBGROUP = _PREFIX + "subgroup-name"
_MAX_DEPTH = 8


def _place(pod: Member) -> None:
    pod.role = pod.role or pod.labels.get(_SUBGROUP)


def _constrain(draft: Draft, sets: list[Pods], stated: Raw, are_runs: bool = False) -> None:
    for need in ("required", "preferred"):
        level = stated.get(f"{need}TopologyLevel")
        if are_runs:
            draft.each_together(sets, level, need == "required", "topologyConstraint")
        else:
            draft.together(sets[0], level, need == "required", "topologyConstraint")


def _subgroups(draft: Draft, spec: Raw) -> None:
    """Of a parent's children, the first make its `minSubGroup`. Siblings of one constraint are slices."""
    children: dict[str | None, list[Raw]] = {}
    for stated in entries(spec, "subGroups"):
        children.setdefault(stated.get("parent"), []).append(stated)
    members = draft.marked(_SUBGROUP)
    constrained: dict[bytes, list[Pods]] = {}
    least: dict[str, int] = {}

    def pods_under(parent: Raw, is_needed: bool, depth: int) -> Pods:
        name = parent.get("name") if depth else None
        own = children.get(name, []) if depth < _MAX_DEPTH else []
        pods = list(members.get(name or "", ()))
        if name and not own and is_needed:
            role = str(pods[0].role) if pods else name
            least[role] = least.get(role, 0) + whole(parent, "minMember", 1)
        for number, child in enumerate(own):
            pods += pods_under(
                child, is_needed and number < whole(parent, "minSubGroup", len(own)), depth + 1
            )
        if name and pods and (constraint := mapping(parent, "topologyConstraint")):
            constrained.setdefault(orjson.dumps((depth, constraint)), []).append(pods)
        return pods

    pods_under(spec, True, 0)
    draft.role_minimums |= least
    for spelled, sets in constrained.items():
        are_runs = len({pods[0].role for pods in sets}) < len(sets)
        for some in [sets] if are_runs else [[pods] for pods in sets]:
            _constrain(draft, some, orjson.loads(spelled)[1], are_runs)


def _levels(draft: Draft, pod: Member, stem: str) -> Raw:
    needs = ("required", "preferred")
    return {f"{need}TopologyLevel": draft.mark_of(pod, f"{_PREFIX}{stem}-{need}-placement") for need in needs}


def _describe(draft: Draft) -> None:
    name = draft.pods[0].annotations.get(_GROUP)
    spec = mapping((name and draft.pod_group(kinds.KAI_GROUP, name)) or {}, "spec")
    if spec:
        draft.minimum = whole(spec, "minMember", 1)
        draft.priority_class = spec.get("priorityClassName") or draft.priority_class
        _subgroups(draft, spec)
    marks = draft.marks
    draft.minimum = whole(marks, _PREFIX + "batch-min-member") or draft.minimum
    _constrain(
        draft, [draft.pods], mapping(spec, "topologyConstraint") or _levels(draft, draft.pods[0], "topology")
    )
    by_role = draft.by_role()
    for role, pods in () if spec.get("subGroups") else by_role.items():
        size = whole({"segment-size": draft.mark_of(pods[0], _PREFIX + "segment-size")}, "segment-size")
        if size and (role == "worker" or "worker" not in by_role):
            _constrain(draft, runs_of(pods, size), _levels(draft, pods[0], "segment-topology"), True)
    if queue := spec.get("queue") or marks.get(_PREFIX + "queue"):
        draft.fields["queue"] = queue
        # KAI's own default, on which its queues rely to lend their GPUs
        draft.fields["preemptible"] = priority_of(draft)[0] < 100
    if stated := spec.get("preemptibility") or marks.get(_PREFIX + "preemptibility"):
        draft.fields["preemptible"] = stated == "preemptible"
    for pod in draft.pods:
        if share := pod.annotations.get("gpu-fraction"):
            draft.ask_of(pod, gpuShare=share)
            if draft.inquiry.live:
                draft.wait("gpu-fraction needs KAI's own binder")


DIALECT = Dialect(
    (_GROUP, _PREFIX, "gpu-fraction"), lambda pod, _: pod.annotations.get(_GROUP), _place, _describe
)
