"""The dialects, and the order in which they are heard. A new one is a file and a line in each table."""

from functools import lru_cache

from closeknit.adapters.fabric.names import natural
from closeknit.adapters.kubernetes.drafts.draft import Draft
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.objects.store import Store
from closeknit.adapters.kubernetes.workloads.dialects import (
    apps,
    coscheduling,
    ip_sort,
    job,
    job_set,
    kai,
    koordinator,
    kubeflow,
    kubenexus,
    kueue,
    leader_worker_set,
    native,
    own,
    ray,
    task_topology,
    volcano,
    volcano_job,
    yunikorn,
)
from closeknit.adapters.kubernetes.workloads.dialects.dialect import Dialect

DIALECTS = tuple(
    module.DIALECT
    for module in (
        *(volcano_job, leader_worker_set, job_set, kubeflow, ray, job, apps),
        *(native, coscheduling, volcano, kai, koordinator, yunikorn, kueue),
        *(task_topology, ip_sort, kubenexus, own),
    )
)
"""Jobs first, since their annotations may be in any dialect. Where two disagree, the later one holds."""
_JOINING = tuple(
    module.DIALECT
    for module in (
        *(yunikorn, volcano_job, native, coscheduling, volcano, kai, koordinator),
        *(leader_worker_set, job_set, kubeflow, ray, kueue, job),
    )
)
"""The first that names a gang for a pod decides."""
MIXED_GANG_MARKS = tuple(mark for one in _JOINING if one is not job.DIALECT for mark in one.marks)
"""Of the dialects whose gangs may have pods with GPUs and pods without. A Job's pods are all alike."""


@lru_cache(maxsize=4096)
def _speaking(keys: tuple[str, ...]) -> tuple[tuple[Dialect, ...], tuple[Dialect, ...]]:
    found = tuple(one for one in DIALECTS if any(key.startswith(one.marks) for key in keys))
    return found, tuple(one for one in _JOINING if one in found)


def gang_of(pod: PodInfo, store: Store) -> tuple[str, Dialect | None]:
    """The name of the pod's gang and who gave it. Without one, the pod is a gang by itself."""
    owner = f"owner:{pod.owner.get('kind')}" if pod.owner else ""
    pod.dialects, joining = _speaking((*pod.labels, *pod.annotations, *pod.spec, owner))
    for dialect in joining:
        if dialect.join and (name := dialect.join(pod, store)):
            return name, dialect
    return pod.name, None


def assign_roles(pods: list[PodInfo]) -> None:
    for pod in pods:
        pod.role, pod.rank, pod.turn = None, None, 1
        for dialect in pod.dialects:
            if dialect.place:
                dialect.place(pod)
        pod.role = pod.role or "main"
        if pod.rank is not None:
            pod.seat = f"{pod.labels.get(job.NAME, '')}/{pod.role}/{pod.rank}"


def in_order(pods: list[PodInfo], roles: list[str]) -> list[PodInfo]:
    """The order of ranks. Roles that have the same turn come as they are listed."""
    if len(pods) == 1:
        return pods
    listed = {role: number for number, role in enumerate(roles)}
    return sorted(
        pods,
        key=lambda pod: (
            *(pod.turn, listed.get(str(pod.role), len(listed)), pod.role, pod.rank is None, pod.rank or 0),
            natural(pod.name) if pod.rank is None else pod.name,
        ),
    )


def describe(draft: Draft) -> None:
    of_pods = {dialect for pod in draft.pods for dialect in pod.dialects}
    marks, roles = draft.marks, list[str]()
    heard: tuple[Dialect, ...] = ()
    for dialect in DIALECTS if of_pods else ():
        if dialect.describe and (dialect in of_pods or dialect in heard):
            dialect.describe(draft)
            if draft.marks is not marks:
                marks, heard = draft.marks, _speaking(tuple(draft.marks))[0]
            if len(draft.sizes) > max(1, len(roles)):
                draft.pods = in_order(draft.pods, roles := list(draft.sizes))
