"""What each kind of queue is read into."""

from typing import NamedTuple

from closeknit.adapters.kubernetes.cluster import ClusterIndex
from closeknit.adapters.kubernetes.objects import gpus
from closeknit.adapters.kubernetes.objects.fields import Raw
from closeknit.models.flavor import GPUS


class Amounts(NamedTuple):
    """Of one resource, by its name in Kubernetes."""

    resource: str
    flavor: str | None = None
    quota: float | None = None
    limit: float | None = None
    guarantee: float = 0
    borrowing_limit: float | None = None
    lending_limit: float | None = None


class QueueSpec(NamedTuple):
    parent: str | None
    fields: Raw
    """As the round spells them."""
    amounts: tuple[Amounts, ...] = ()
    preempt_after: float | None = None
    reclaim_after: float | None = None


def counted_as(cluster: ClusterIndex, resource: str) -> str:
    """Where GPUs go by several names, roles list theirs among their resources."""
    return GPUS if gpus.is_gpu(resource) and cluster.gpu_source(resource)[0] else resource
