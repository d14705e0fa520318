"""Read the spec of each kind of queue. A malformed one raises a `ValueError`."""

from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import orjson

from closeknit.adapters.kubernetes.cluster import ClusterIndex
from closeknit.adapters.kubernetes.objects import gpus, kinds
from closeknit.adapters.kubernetes.objects.fields import (
    Raw,
    duration,
    entries,
    listed,
    mapping,
    quantities,
    whole,
)
from closeknit.adapters.kubernetes.objects.kinds import Kind
from closeknit.adapters.kubernetes.objects.pods import LOWEST
from closeknit.models import Queue
from closeknit.models.errors import quoted
from closeknit.models.flavor import GPUS
from closeknit.models.limits import MAX_QUANTITY

_KAI_UNITS = {"gpu": 1, "cpu": 0.001, "memory": 10**6}
_UNLIMITED = -1
_KAI_PRIORITY = 100
"""Its default, which is 0 in a round."""
_RECLAIMS = {"Never": "never", "LowerPriority": "lowerPriority", "Any": "any"}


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


def _volcano(spec: Raw) -> QueueSpec:
    """A capability of no CPU or no memory is no limit."""
    limits, deserved = quantities(spec, "capability"), quantities(spec, "deserved")
    limits = {name: most for name, most in limits.items() if most or name not in ("cpu", "memory")}
    kept = quantities(mapping(spec, "guarantee"), "resource")
    owned = [max(deserved.get(name, 0), kept.get(name, 0)) for name in deserved | kept if gpus.is_gpu(name)]
    fields = {key: spec.get(key) for key in ("weight", "reclaimable", "priority")}
    fields |= {"quota": sum(owned) if owned else None, "borrowing": "any"}
    amounts = (Amounts(name, limit=limits.get(name), guarantee=kept.get(name, 0)) for name in limits | kept)
    return QueueSpec(_name(spec, "parent"), fields, tuple(amounts))


def _kai(spec: Raw) -> QueueSpec:
    gpu, *others = (
        Amounts(name, None, _kai_amount(spec, name, "quota"), _kai_amount(spec, name, "limit"))
        for name in _KAI_UNITS
    )
    fields = {
        "weight": mapping(spec, "resources", "gpu").get("overQuotaWeight"),
        "quota": gpu.quota,
        "priority": whole(spec, "priority", _KAI_PRIORITY, LOWEST + _KAI_PRIORITY) - _KAI_PRIORITY,
        "reclaimable": gpu.quota is not None,  # nothing that it holds is borrowed
    }
    parent, amounts = _name(spec, "parentQueue"), (gpu._replace(resource=GPUS, quota=None), *others)
    runtimes = duration(spec, "preemptMinRuntime"), duration(spec, "reclaimMinRuntime")
    return QueueSpec(parent, fields, amounts, *runtimes)


def _kai_amount(spec: Raw, resource: str, key: str) -> float | None:
    """What is not set is 0."""
    stated = mapping(spec, "resources", resource).get(key) or 0
    with suppress(ValueError, TypeError):
        if float(stated) == _UNLIMITED:
            return None
        if float(stated) >= 0:
            return min(float(stated) * _KAI_UNITS[resource], MAX_QUANTITY)
    raise ValueError(f"resources.{resource}.{key} must be a number from 0 up, or -1, not {quoted(stated)}")


def _name(spec: Raw, key: str) -> str | None:
    if isinstance(name := spec.get(key), dict | list):
        raise ValueError(f"{key} must be a name, not {quoted(name)}")
    return str(name) if name else None


def _quantity(holder: Raw, key: str) -> float | None:
    return None if holder.get(key) is None else quantities({"spec": {key: holder[key]}}, "spec")[key]


def _cohort(spec: Raw) -> QueueSpec:
    amounts = [
        Amounts(
            str(one["name"]),
            str(flavor["name"]),
            _quantity(one, "nominalQuota") or 0,
            borrowing_limit=_quantity(one, "borrowingLimit"),
            lending_limit=_quantity(one, "lendingLimit"),
        )
        for group in entries(spec, "resourceGroups")
        for flavor in entries(group, "flavors")
        for one in entries(flavor, "resources")
    ]
    fields = {"weight": _quantity(mapping(spec, "fairSharing"), "weight")}
    return QueueSpec(_name(spec, "parentName") or _name(spec, "parent"), fields, tuple(amounts))


def _cluster_queue(spec: Raw) -> QueueSpec:
    own = _cohort(spec)
    with_quota = {(one.flavor, one.resource) for one in own.amounts}
    for group in entries(spec, "resourceGroups"):
        for flavor in entries(group, "flavors"):
            for resource in covered_by(group):
                if (str(flavor["name"]), resource) not in with_quota:
                    raise ValueError(f"its flavor {flavor['name']} has no quota of {resource}")
    cohort = _name(spec, "cohortName") or _name(spec, "cohort")
    policy = _preemption(mapping(spec, "preemption"))
    return own._replace(parent=cohort, fields=own.fields | {"borrowing": "any", "preemption": policy})


def _preemption(stated: Raw) -> Raw:
    """Gangs of equal priority never preempt each other within a queue, whichever is newer."""

    def policy(holder: Raw, key: str, *others: str) -> str:
        if (value := holder.get(key) or "Never") not in (known := ("Never", "LowerPriority", *others)):
            raise ValueError(f"preemption: {key} must be {' or '.join(known)}, not {quoted(value)}")
        return str(value)

    borrowing = mapping(stated, "borrowWithinCohort")
    return {
        "withinQueue": policy(stated, "withinClusterQueue", "LowerOrNewerEqualPriority") != "Never",
        "reclaim": _RECLAIMS[policy(stated, "reclaimWithinCohort", "Any")],
        "whileBorrowing": policy(borrowing, "policy") != "Never",
        "maxPriority": borrowing.get("maxPriorityThreshold"),
    }


def covered_by(group: Raw) -> list[str]:
    return [str(name) for name in listed(group, "coveredResources")]


READERS = {
    kinds.VOLCANO_QUEUE: _volcano,
    kinds.KAI_QUEUE: _kai,
    kinds.COHORT: _cohort,
    kinds.CLUSTER_QUEUE: _cluster_queue,
}


def stated_by(kind: Kind, raw: Raw) -> QueueSpec:
    return _stated(kind, orjson.dumps(mapping(raw, "spec")))


@lru_cache(maxsize=4096)
def _stated(kind: Kind, spelled: bytes) -> QueueSpec:
    found = READERS[kind](orjson.loads(spelled))
    resources = [{"resource": one.resource, "flavor": one.flavor} for one in found.amounts]
    Queue.parse(found.fields | {"name": "any", "resources": resources})
    return found
