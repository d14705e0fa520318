"""Volcano's Job."""

from collections.abc import Iterator

from closeknit.adapters.kubernetes import kinds
from closeknit.adapters.kubernetes.dialects import task_topology, volcano
from closeknit.adapters.kubernetes.dialects.dialect import Dialect, Made
from closeknit.adapters.kubernetes.draft import Draft, runs_of
from closeknit.adapters.kubernetes.fields import Raw, entries, mapping, whole
from closeknit.adapters.kubernetes.pods import Member
from closeknit.adapters.kubernetes.store import Store

_NAME = "volcano.sh/job-name"


def _tasks(spec: Raw) -> dict[str, Raw]:
    return {str(task.get("name") or f"default{at}"): task for at, task in enumerate(entries(spec, "tasks"))}


def _join(pod: Member, store: Store) -> str | None:
    return pod.mark(_NAME)


def _describe(draft: Draft) -> None:
    name = draft.marks.get(_NAME, "")
    if (raw := draft.source(kinds.VOLCANO_JOB, name)) is None:
        return
    spec, by_role = mapping(raw, "spec"), draft.by_role()
    minimums = {}
    for role, task in _tasks(spec).items():
        replicas, partitions = whole(task, "replicas"), mapping(task, "partitionPolicy")
        size = whole(partitions, "partitionSize")
        if size and size * whole(partitions, "totalPartitions", replicas // size) != replicas:
            raise ValueError(f"the partitions of task {role} do not make its {replicas} replicas")
        if role in by_role or not (draft.inquiry.live and task.get("dependsOn")):
            draft.expect(role, replicas)
            minimums[role] = whole(
                task, "minAvailable", size * whole(partitions, "minPartitions") or replicas
            )
        if size and role in by_role:
            volcano.confine(draft, runs_of(by_role[role], size), mapping(partitions, "networkTopology"), True)
        if task.get("topologyPolicy") in ("restricted", "single-numa-node"):
            for pod in by_role.get(role, ()):
                draft.ask_of(pod, locality={"numa": "required"})
    volcano.state(draft, spec, whole(spec, "minAvailable") or sum(minimums.values()), minimums)
    task_topology.of_policy(draft, mapping(spec, "topologyPolicy"))


def _count(spec: Raw) -> int:
    return sum(whole(task, "replicas") for task in _tasks(spec).values())


def _pods_of(name: str, spec: Raw) -> Iterator[Made]:
    for role, task in _tasks(spec).items():
        for index in range(whole(task, "replicas")):
            labels = {_NAME: name, volcano.TASK: role, volcano.INDEX: str(index)}
            yield Made(f"{name}-{role}-{index}", mapping(task, "template"), labels)


DIALECT = Dialect((_NAME,), _join, None, _describe, {kinds.VOLCANO_JOB: _pods_of}, _NAME, _count)
