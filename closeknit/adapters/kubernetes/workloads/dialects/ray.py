"""KubeRay's RayCluster: a head and groups of workers, whose replicas may be several hosts each.

The pods of a RayCluster, RayJob or RayService join by `ray.io/cluster`. The head and all workers start
together. With autoscaling, KAI or YuniKorn, each group's `minReplicas` will do, unless Kueue queues the job.
The head ranks first, and the workers by replica and host. A replica is `numOfHosts` pods, which start
together and prefer one domain. A RayJob's submitter comes later, and a running cluster grows as there is
room.
"""

from collections.abc import Iterator

from closeknit.adapters.kubernetes.drafts.draft import Draft, grouped, runs_of
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.faults import FieldError
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, flag, mapping, texts, whole
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.workloads.dialects.dialect import Dialect, PodTemplate
from closeknit.models import NODE

_CLUSTER, _GROUP, _TYPE = "ray.io/cluster", "ray.io/group", "ray.io/node-type"
_REPLICA, _HOST = "ray.io/worker-group-replica-index", "ray.io/replica-host-index"
_HEAD = "head"
_AUTOSCALER = {"requests": {"cpu": "500m", "memory": "512Mi"}}


def _cluster(pod: PodInfo) -> str | None:
    """The Jobs that submit to a cluster, or clean up after it, are no part of it."""
    return pod.labels.get(_CLUSTER) if pod.owner.get("kind") != "Job" else None


def _role(group: str) -> str:
    return f"{group}-workers" if group == _HEAD else group


def _groups(spec: Raw) -> dict[str, Raw]:
    found: dict[str, Raw] = {}
    for group in entries(spec, "workerGroupSpecs"):
        name = group.get("groupName")
        if name in (None, "") or found.setdefault(str(name), group) is not group:
            raise FieldError(group, "groupName", "each worker group needs a groupName of its own")
    return found


def _place(pod: PodInfo) -> None:
    if pod.labels.get(_TYPE) == _HEAD:
        pod.role, pod.turn = _HEAD, 0
    elif _cluster(pod) and _GROUP in pod.labels:
        pod.role = _role(pod.labels[_GROUP])


def _hosts(group: Raw) -> int:
    return whole(group, "numOfHosts", 1)


def _replicas(group: Raw) -> int:
    least, most = whole(group, "minReplicas"), whole(group, "maxReplicas", 2**31)
    if least > most:
        raise FieldError(group, "minReplicas", f"minReplicas is {least}, and maxReplicas only {most}")
    return 0 if flag(group, "suspend") else min(most, max(least, whole(group, "replicas")))


def _least(draft: Draft, spec: Raw, group: Raw) -> int:
    """The replicas that start with the head, as KubeRay or KAI tells each scheduler."""
    least, marks = min(whole(group, "minReplicas"), _replicas(group)), draft.marks
    if "kueue.x-k8s.io/queue-name" in marks:
        return _replicas(group)
    if "kai.scheduler/queue" in marks:
        return least or _replicas(group)
    is_elastic = flag(spec, "enableInTreeAutoscaling") or "yunikorn.apache.org/app-id" in marks
    return least if is_elastic else _replicas(group)


def _describe(draft: Draft) -> None:
    for name, pods in grouped(draft.pods, _cluster).items():
        if (raw := draft.source(kinds.RAY_CLUSTER, name)) is None:
            draft.size_unknown = draft.lacks(kinds.RAY_CLUSTER, name)
            continue
        spec, by_role = mapping(raw, "spec"), grouped(pods, lambda pod: pod.role)
        draft.implied_groups |= {name, f"ray-{name}-pg"}
        has_started = any(pod.node for pod in pods)
        draft.expect(_HEAD, 1)
        for group_name, group in _groups(spec).items():
            role, hosts = _role(group_name), max(1, _hosts(group))
            own, least = by_role.get(role, []), _least(draft, spec, group)
            if has_started:  # Ray goes on without a worker, and grows as it can
                least = min(least, sum(bool(pod.node) for pod in own) // hosts)
            draft.expect(role, _replicas(group) * _hosts(group))
            draft.role_minimums[role] = least * _hosts(group)
            for pod in own:
                replica = pod.number(_REPLICA)
                pod.rank = None if replica is None else replica * hosts + (pod.number(_HOST) or 0)
            if hosts > 1 and own:
                levels = draft.tracker.ask(draft.tracker.cluster.narrowest_for, hosts)
                replicas = runs_of(sorted(own, key=lambda pod: pod.rank or 0), hosts)
                draft.each_together(replicas, next(iter(levels), NODE), False, "numOfHosts")
        draft.priority_class = draft.marks.get("ray.io/priority-class-name") or draft.priority_class


def with_container(template: Raw, name: str, resources: Raw) -> Raw:
    spec = mapping(template, "spec")
    if not (containers := entries(spec, "containers")):
        return template
    return template | {"spec": spec | {"containers": [*containers, {"name": name, "resources": resources}]}}


def _count(spec: Raw) -> int:
    return 1 + sum(_replicas(group) * _hosts(group) for group in entries(spec, "workerGroupSpecs"))


def _pods_of(name: str, spec: Raw) -> Iterator[PodTemplate]:
    head = mapping(spec, "headGroupSpec")
    template = mapping(head, "template")
    if flag(spec, "enableInTreeAutoscaling"):
        resources = mapping(spec, "autoscalerOptions", "resources") or _AUTOSCALER
        template = with_container(template, "autoscaler", resources)
    yield PodTemplate(f"{name}-head", template, texts(head, "labels") | {_CLUSTER: name, _TYPE: _HEAD})
    for role, group in _groups(spec).items():
        hosts = _hosts(group)
        labels = texts(group, "labels") | {_CLUSTER: name, _TYPE: "worker", _GROUP: role}
        for index in range(_replicas(group) * hosts):
            own = {_REPLICA: str(index // hosts), _HOST: str(index % hosts)}
            yield PodTemplate(f"{name}-{role}-worker-{index}", mapping(group, "template"), labels | own)


DIALECT = Dialect(
    ("ray.io/",),
    join=lambda pod, _: _cluster(pod),
    place=_place,
    describe=_describe,
    pods_of={kinds.RAY_CLUSTER: _pods_of},
    job_label=_CLUSTER,
    count=_count,
)
