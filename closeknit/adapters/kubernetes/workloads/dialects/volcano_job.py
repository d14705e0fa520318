"""Volcano's Job.

The pods of a Volcano Job join by `volcano.sh/job-name`. The minimum is the `minAvailable` of the job and of
its tasks, and `partitionPolicy` gives slices.
"""

from collections.abc import Iterator

from closeknit.adapters.kubernetes.drafts.draft import Draft, runs_of
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.faults import FieldError
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, mapping, whole
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.objects.store import Store
from closeknit.adapters.kubernetes.workloads.dialects import task_topology, volcano
from closeknit.adapters.kubernetes.workloads.dialects.dialect import Dialect, PodTemplate
from closeknit.models.errors import quoted

_NAME = "volcano.sh/job-name"


def _tasks(spec: Raw) -> dict[str, Raw]:
    tasks: dict[str, Raw] = {}
    for at, task in enumerate(entries(spec, "tasks")):
        if tasks.setdefault(name := str(task.get("name") or f"default{at}"), task) is not task:
            raise FieldError(task, "name", f"two tasks are named {quoted(name)}")
    return tasks


def _join(pod: PodInfo, store: Store) -> str | None:
    return pod.mark(_NAME)


def _begin_with_the_independent(draft: Draft, spec: Raw) -> None:
    """A task with `dependsOn` gets its pods later, so the others make the minimum."""
    tasks, left = _tasks(spec), draft.minimum or 0
    if any(task.get("dependsOn") for task in tasks.values()):
        for role, pods in draft.by_role().items():
            if not tasks.get(role, {}).get("dependsOn"):
                draft.role_minimums[role] = min(left, len(pods))
                left -= draft.role_minimums[role]


def _describe(draft: Draft) -> None:
    name = draft.marks.get(_NAME, "")
    if (raw := draft.source(kinds.VOLCANO_JOB, name)) is None:
        draft.size_unknown = draft.lacks(kinds.VOLCANO_JOB, name)
        return
    draft.implied_groups |= {name, f"{name}-{raw['metadata'].get('uid')}"}
    spec, by_role = mapping(raw, "spec"), draft.by_role()
    minimums = {}
    for role, task in _tasks(spec).items():
        replicas, partitions = whole(task, "replicas"), mapping(task, "partitionPolicy")
        size = whole(partitions, "partitionSize")
        if size and size * whole(partitions, "totalPartitions", replicas // size) != replicas:
            raise ValueError(f"the partitions of task {role} do not make its {replicas} replicas")
        if role not in by_role and task.get("dependsOn"):
            draft.comes_in_turns = True
        else:
            draft.expect(role, replicas)
            least = size * whole(partitions, "minPartitions") or replicas
            minimums[role] = whole(task, "minAvailable", least)
        if size and role in by_role:
            volcano.confine(draft, runs_of(by_role[role], size), mapping(partitions, "networkTopology"), True)
        for pod in by_role.get(role, ()):
            volcano.align(draft, pod, task.get("topologyPolicy"))
    volcano.state(draft, spec, whole(spec, "minAvailable") or sum(minimums.values()), minimums)
    if not draft.role_minimums and not draft.done and not any(pod.node for pod in draft.pods):
        _begin_with_the_independent(draft, spec)
    task_topology.of_policy(draft, mapping(spec, "topologyPolicy"))


def _count(spec: Raw) -> int:
    return sum(whole(task, "replicas") for task in _tasks(spec).values())


def _pods_of(name: str, spec: Raw) -> Iterator[PodTemplate]:
    for role, task in _tasks(spec).items():
        for index in range(whole(task, "replicas")):
            labels = {_NAME: name, volcano.TASK: role, volcano.INDEX: str(index)}
            yield PodTemplate(f"{name}-{role}-{index}", mapping(task, "template"), labels)


DIALECT = Dialect((_NAME,), _join, None, _describe, {kinds.VOLCANO_JOB: _pods_of}, _NAME, _count)
