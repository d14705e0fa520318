"""What a pod asks of its node, counted as the kubelet counts it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import orjson

from closeknit.adapters.kubernetes import gpus
from closeknit.adapters.kubernetes.fields import NOTHING, Raw, condition, entries, mapping, quantities, whole

Amounts = dict[str, float]

PORT = "hostPort/"
"""Begins the resource that stands for a host port. Every node has one of each."""
_CONTAINER = ("resources", "ports", "restartPolicy")


@dataclass(frozen=True, eq=False)
class Requests:
    resources: Amounts
    gpus: dict[str, int]
    """By extended resource."""


def requests_of(pod: Raw, spec: Raw) -> Requests:
    """Alike pods get the same object."""
    containers = _containers(spec, "containers")
    inits = _containers(spec, "initContainers") if "initContainers" in spec else ()
    rest = spec.get("resources"), spec.get("overhead"), spec.get("hostNetwork")
    statuses = mapping(pod, "status").get("containerStatuses")
    resized = _resized(pod, spec, statuses) if statuses and "allocatedResources" in statuses[0] else None
    return _requests(orjson.dumps((containers, inits, rest, resized)))


def _containers(spec: Raw, key: str) -> list[tuple[object, ...]]:
    return [(one.get("resources"), one.get("ports"), one.get("restartPolicy")) for one in entries(spec, key)]


def _resized(pod: Raw, spec: Raw, statuses: list[Raw]) -> tuple[list[list[object]], bool] | None:
    """During a resize: what each container has, and whether its spec asks for more than it can ever get."""
    named = {status.get("name"): status for status in statuses}
    given, differs = [], False
    for container in spec["containers"]:
        status = named.get(container.get("name"), NOTHING)
        own = [status.get("allocatedResources"), (status.get("resources") or NOTHING).get("requests")]
        asked = (container.get("resources") or NOTHING).get("requests")
        given.append(own)
        differs = differs or own[0] not in (None, asked) or own[1] not in (None, asked)
    return (given, condition(pod, "PodResizePending").get("reason") == "Infeasible") if differs else None


def _asked(holder: Raw) -> Amounts:
    """The API server fills a missing request from its limit, and a manifest has not been there yet."""
    resources = mapping(holder, "resources")
    return quantities(resources, "limits") | quantities(resources, "requests")


def _sum(parts: Iterable[Amounts]) -> Amounts:
    total: Amounts = {}
    for part in parts:
        total |= {name: round(total.get(name, 0) + amount, 3) for name, amount in part.items()}
    return total


def _most(parts: Iterable[Amounts]) -> Amounts:
    most: Amounts = {}
    for part in parts:
        most |= {name: max(most.get(name, 0), amount) for name, amount in part.items()}
    return most


@lru_cache(maxsize=8192)
def _requests(spelled: bytes) -> Requests:
    containers, inits, (own, overhead, host_network), resized = orjson.loads(spelled)
    containers, inits = (
        [dict(zip(_CONTAINER, one, strict=True)) for one in all] for all in (containers, inits)
    )
    apps = [_asked(container) for container in containers]
    for number, given in enumerate(resized[0] if resized else ()):
        had = [quantities({"requests": amounts}, "requests") for amounts in given if amounts]
        apps[number] = _most(had if had and resized[1] else [apps[number], *had])
    sidecars: list[Amounts] = []
    peaks = []
    for container in inits:
        if container["restartPolicy"] == "Always":
            sidecars.append(_asked(container))
            containers.append(container)
        else:
            peaks.append(_sum([*sidecars, _asked(container)]))
    total = _most([_sum(apps + sidecars), *peaks])
    pod_level = mapping({"resources": own}, "resources")
    stated = {name: amount for name, amount in quantities(pod_level, "limits").items() if name not in total}
    for name, amount in (stated | quantities(pod_level, "requests")).items():
        if name in ("cpu", "memory") or name.startswith("hugepages-"):
            total[name] = amount
    total = _sum([total, quantities({"overhead": overhead}, "overhead")])
    for port in (port for container in containers for port in entries(container, "ports")):
        if number := whole(port, "hostPort") or (whole(port, "containerPort") if host_network else 0):
            total[f"{PORT}{port.get('protocol') or 'TCP'}/{number}"] = 1
    for name, amount in total.items():
        if gpus.is_gpu(name) and amount != int(amount):
            raise ValueError(f"{name} must be a whole number, not {amount}")
    return Requests(
        {name: amount for name, amount in total.items() if amount and not gpus.is_gpu(name)},
        {name: int(amount) for name, amount in total.items() if amount and gpus.is_gpu(name)},
    )
