"""Deployments, ReplicaSets and StatefulSets.

Each pod of a Deployment, ReplicaSet or StatefulSet is a gang, unless a pod group joins them. Kueue joins a
StatefulSet, whose ranks follow `apps.kubernetes.io/pod-index`.
"""

from collections.abc import Iterator

from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.fields import Raw, mapping, whole
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.workloads.dialects.dialect import Dialect, PodTemplate

_INDEX = "apps.kubernetes.io/pod-index"


def _place(pod: PodInfo) -> None:
    pod.rank = pod.number(_INDEX) if pod.rank is None else pod.rank


def _count(spec: Raw) -> int:
    return whole(spec, "replicas", 1)


def _pods_of(name: str, spec: Raw) -> Iterator[PodTemplate]:
    first = whole(mapping(spec, "ordinals"), "start")
    for index in range(first, first + _count(spec)):
        yield PodTemplate(f"{name}-{index}", mapping(spec, "template"), {_INDEX: str(index)})


DIALECT = Dialect(
    (_INDEX,),
    place=_place,
    pods_of=dict.fromkeys((kinds.DEPLOYMENT, kinds.REPLICA_SET, kinds.STATEFUL_SET), _pods_of),
    count=_count,
)
