"""PyTorchJob and its siblings, and MPIJob.

The pods of a PyTorchJob, TFJob, JAXJob, XGBoostJob, PaddleJob or MPIJob join by
`training.kubeflow.org/job-name`. The minimum is all of them, `schedulingPolicy.minAvailable` or
`elasticPolicy.minReplicas`. The master or launcher ranks first, and the others by replica index.
"""

from collections.abc import Iterator

from closeknit.adapters.kubernetes.drafts.draft import Draft
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.fields import Raw, mapping, quantities, whole
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.workloads.dialects.dialect import Dialect, PodTemplate

_PREFIX = "training.kubeflow.org/"
_NAME, _ROLE = _PREFIX + "job-name", _PREFIX + "job-role"
_TYPE, _INDEX = _PREFIX + "replica-type", _PREFIX + "replica-index"
_FIRST = ("master", "launcher", "chief")


def _replica_specs(spec: Raw) -> dict[str, Raw]:
    stated = next((mapping(spec, key) for key in spec if key.endswith("ReplicaSpecs")), {})
    return {name.lower(): mapping(stated, name) for name in stated}


def _place(pod: PodInfo) -> None:
    if role := pod.labels.get(_TYPE) or pod.labels.get(_ROLE):
        pod.role, pod.rank = role.lower(), pod.number(_INDEX)
        pod.turn = 0 if pod.role in _FIRST else 1


def _describe(draft: Draft) -> None:
    for name, pods in draft.marked(_NAME).items():
        owners = {pod.owner.get("kind") for pod in pods}
        named = [kind for kind in kinds.KUBEFLOW_JOBS if kind.name in owners]
        raw = next(filter(None, (draft.source(kind, name) for kind in named or kinds.KUBEFLOW_JOBS)), None)
        if raw is None:
            draft.size_unknown = draft.lacks(named[0], name) if named else None
            continue
        spec, there = mapping(raw, "spec"), {pod.role for pod in pods}
        draft.implied_groups.add(name)
        for role, stated in _replica_specs(spec).items():
            launches_late = role == "launcher" and spec.get("launcherCreationPolicy") == "WaitForWorkersReady"
            if launches_late and role not in there:
                draft.comes_in_turns = True
            else:
                draft.expect(role, whole(stated, "replicas", 1))
        if least := whole(mapping(spec, "elasticPolicy"), "minReplicas"):
            draft.role_minimums["worker"] = min(least, draft.sizes.get("worker", least))
        policy = mapping(spec, "runPolicy", "schedulingPolicy")
        draft.minimum = whole(policy, "minAvailable") or draft.minimum
        draft.priority_class = policy.get("priorityClass") or draft.priority_class
        draft.min_resources = quantities(policy, "minResources") or draft.min_resources
        if queue := policy.get("queue"):
            draft.fields["queue"] = queue


def _count(spec: Raw) -> int:
    return sum(whole(stated, "replicas", 1) for stated in _replica_specs(spec).values())


def _pods_of(name: str, spec: Raw) -> Iterator[PodTemplate]:
    for role, stated in _replica_specs(spec).items():
        for index in range(whole(stated, "replicas", 1)):
            labels = {_NAME: name, _TYPE: role, _INDEX: str(index)}
            yield PodTemplate(f"{name}-{role}-{index}", mapping(stated, "template"), labels)


DIALECT = Dialect(
    (_PREFIX,),
    join=lambda pod, _: pod.labels.get(_NAME),
    place=_place,
    describe=_describe,
    pods_of=dict.fromkeys(kinds.KUBEFLOW_JOBS, _pods_of),
    job_label=_NAME,
    count=_count,
)
