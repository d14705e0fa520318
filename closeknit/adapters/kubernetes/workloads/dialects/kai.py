"""KAI's PodGroup with its tree of subgroups, and its annotations on jobs.

A pod joins by `pod-group-name`. The minimum is `minMember`, `minSubGroup` or
`kai.scheduler/batch-min-member`. `topologyConstraint`, `kai.scheduler/topology-required-placement` and
`kai.scheduler/topology-preferred-placement` hold for the gang or a role. `subGroups` and
`kai.scheduler/segment-*` give slices.

The priority is that of the label `priorityClassName` on the job or pod, else the pod's class, else `train`,
or `inference` for a Deployment. `kai.scheduler/preemptibility: preemptible` makes a gang preemptible, which
in a KAI queue is the default below priority 100. With `kai.scheduler/preemption-delay`, or a PodGroup's
`preemptionDelay`, it preempts nobody until it has waited so long.
"""

from collections.abc import Mapping

import orjson

from closeknit.adapters.kubernetes.drafts.draft import Draft, Pods, grouped, runs_of
from closeknit.adapters.kubernetes.drafts.priorities import priority_of
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.fields import Raw, duration, entries, mapping, texts, whole
from closeknit.adapters.kubernetes.objects.node_terms import labelled
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.workloads.dialects.dialect import Dialect

_GROUP, _PREFIX = "pod-group-name", "kai.scheduler/"
_SUBGROUP = _PREFIX + "subgroup-name"
_MINIMUM, _CLASS = _PREFIX + "batch-min-member", "priorityClassName"
_SHIPPED_CLASSES = {"train": 50, "build-preemptible": 75, "build": 100, "inference": 125}
_NEEDS = ("required", "preferred")
_MAX_DEPTH = 8


def _place(pod: PodInfo) -> None:
    pod.role = pod.role or pod.labels.get(_SUBGROUP)


def _constrain(draft: Draft, sets: list[Pods], stated: Raw, are_runs: bool = False) -> None:
    for need in _NEEDS:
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
            is_counted = is_needed and number < whole(parent, "minSubGroup", len(own))
            pods += pods_under(child, is_counted, depth + 1)
        if name and pods and (constraint := mapping(parent, "topologyConstraint")):
            constrained.setdefault(orjson.dumps((depth, constraint)), []).append(pods)
        return pods

    pods_under(spec, True, 0)
    draft.role_minimums |= least
    for spelled, sets in constrained.items():
        are_runs = len({pods[0].role for pods in sets}) < len(sets)
        for some in [sets] if are_runs else [[pods] for pods in sets]:
            _constrain(draft, some, orjson.loads(spelled)[1], are_runs)


def _levels(marks: Mapping[str, str], stem: str = "topology") -> Raw:
    return {f"{need}TopologyLevel": marks.get(f"{_PREFIX}{stem}-{need}-placement") for need in _NEEDS}


def _annotated(draft: Draft) -> None:
    """A job's annotation is for the gang. A template's is for its pods, and in a RayCluster for its group."""
    _constrain(draft, [draft.pods], _levels(draft.stated))
    is_ray = "ray.io/cluster" in draft.marks
    levels = {pod: _levels(pod.labels | pod.annotations) for pod in draft.pods}
    alike = grouped(draft.pods, lambda pod: (is_ray and pod.role, *levels[pod].values()))
    for pods in alike.values():
        _constrain(draft, [pods], levels[pods[0]])


def _job_set(draft: Draft, name: str) -> None:
    """Each Job is a subgroup, and the JobSet's minimum counts its replicated jobs."""
    jobs = entries(mapping(draft.tracker.get(kinds.JOB_SET, name) or {}, "spec"), "replicatedJobs")
    by_role, needed = draft.by_role(), whole(draft.stated, _MINIMUM, len(jobs), 1)
    for number, stated in enumerate(jobs):
        role, marks = stated["name"], texts(mapping(stated, "template", "metadata"), "annotations")
        own = grouped(by_role.get(role, ()), lambda pod: pod.labels.get("jobset.sigs.k8s.io/job-index"))
        if own:
            _constrain(draft, list(own.values()), _levels(marks), True)
        if number >= needed:
            draft.role_minimums[role] = 0
        elif _MINIMUM in marks and whole(stated, "replicas", 1) == 1:
            draft.role_minimums[role] = min(whole(marks, _MINIMUM), draft.sizes.get(role, 0))


def _priority_class(draft: Draft) -> str | None:
    """The job's label, the pod's label, the pod's own class, or else the default for its kind of job."""
    first, tracker = draft.pods[0], draft.tracker
    if name := draft.stated.get(_CLASS) or first.labels.get(_CLASS):
        return name
    if any(pod.spec.get("priorityClassName") or pod.spec.get("priority") for pod in draft.pods):
        return None
    name = "inference" if first.owner.get("kind") in ("Deployment", "ReplicaSet") else "train"
    return name if not tracker.source.is_complete or tracker.get(kinds.PRIORITY_CLASS, name) else None


def _describe(draft: Draft) -> None:
    name = draft.pods[0].annotations.get(_GROUP)
    spec = mapping((name and draft.pod_group(kinds.KAI_GROUP, name)) or {}, "spec")
    if spec:
        draft.minimum = whole(spec, "minMember", 1)
        draft.priority_class = spec.get("priorityClassName") or draft.priority_class
        _subgroups(draft, spec)
    marks = draft.marks
    if (job_set := marks.get("jobset.sigs.k8s.io/jobset-name")) is None:
        draft.minimum = whole(marks, _MINIMUM) or draft.minimum
    elif not spec:
        _job_set(draft, job_set)
    if constraint := mapping(spec, "topologyConstraint"):
        _constrain(draft, [draft.pods], constraint)
    elif not spec.get("subGroups"):
        _annotated(draft)
    if pool := marks.get(_PREFIX + "node-pool"):
        draft.confine(draft.pods, labelled(_PREFIX + "node-pool", [pool]))
    by_role = draft.by_role()
    for role, pods in () if spec.get("subGroups") else by_role.items():
        size = whole({"segment-size": draft.mark_of(pods[0], _PREFIX + "segment-size")}, "segment-size")
        if size and (role == "worker" or "worker" not in by_role):
            levels = _levels(draft.stated | pods[0].labels | pods[0].annotations, "segment-topology")
            _constrain(draft, runs_of(pods, size), levels, True)
    if queue := spec.get("queue") or marks.get(_PREFIX + "queue"):
        draft.fields["queue"] = queue
    if queue or (_CLASS in marks and draft.pods[0].spec.get("schedulerName") == "kai-scheduler"):
        draft.shipped_classes = {} if draft.tracker.source.is_complete else _SHIPPED_CLASSES
        draft.priority_class = draft.priority_class or _priority_class(draft)
        if priority_of(draft)[0] < 100:  # KAI's own default, on which its queues rely to lend their GPUs
            draft.fields["preemptible"] = True
    if stated := spec.get("preemptibility") or marks.get(_PREFIX + "preemptibility"):
        draft.fields["preemptible"] = stated == "preemptible"
    delay = duration(spec, "preemptionDelay") or duration(marks, _PREFIX + "preemption-delay")
    draft.preemption_delay = delay or 0


DIALECT = Dialect((_GROUP, _PREFIX, _CLASS), lambda pod, _: pod.annotations.get(_GROUP), _place, _describe)
