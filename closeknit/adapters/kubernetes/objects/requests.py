"""What a pod asks of its node, counted as the kubelet counts it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import orjson

from closeknit.adapters.kubernetes.objects import exclusions, gpus
from closeknit.adapters.kubernetes.objects.fields import Raw, condition, entries, flag, mapping, quantities

Amounts = dict[str, float]

_CONTAINER = ("resources", "ports", "restartPolicy", "held")


@dataclass(frozen=True, eq=False)
class Requests:
    resources: Amounts
    gpus: dict[str, int]
    """By extended resource."""

    @property
    def amounts(self) -> Amounts:
        return self.resources | self.gpus


def requests_of(pod: Raw, spec: Raw) -> Requests:
    """Alike pods get the same object."""
    status = mapping(pod, "status")
    containers = _containers(spec, "containers", entries(status, "containerStatuses"))
    inits = _containers(spec, "initContainers", entries(status, "initContainerStatuses"))
    disks = exclusions.disks_in(spec)
    rest = spec.get("resources"), spec.get("overhead"), flag(spec, "hostNetwork"), disks, _held(status)
    infeasible = bool(status) and is_resize_infeasible(pod)
    return _requests(orjson.dumps((containers, inits, rest, infeasible)))


def at_least(requests: Requests, floor: Amounts) -> Requests:
    return _at_least(requests, tuple(floor.items())) if floor else requests


@lru_cache(maxsize=1024)
def _at_least(requests: Requests, floor: tuple[tuple[str, float], ...]) -> Requests:
    return _sorted_out(_most([requests.amounts, dict(floor)]))


def is_resize_infeasible(pod: Raw) -> bool:
    """Its spec asks for more than its node can ever give."""
    return condition(pod, "PodResizePending").get("reason") == "Infeasible"


def _containers(spec: Raw, key: str, statuses: list[Raw]) -> list[tuple[object, ...]]:
    held = {status.get("name"): _held(status) for status in statuses}
    return [
        (one.get("resources"), one.get("ports"), one.get("restartPolicy"), held.get(one.get("name")))
        for one in entries(spec, key)
    ]


def _held(status: Raw) -> list[object] | None:
    """What the kubelet has granted a pod or container, and what it has put into effect."""
    held = [status.get("allocatedResources"), mapping(status, "resources").get("requests")]
    return held if any(held) else None


def _resized(asked: Amounts, held: list[object] | None, infeasible: bool) -> Amounts:
    """Until a resize is through, the larger of the old and the new counts."""
    if not held:
        return asked
    had = [quantities({"requests": amounts}, "requests") for amounts in held]
    return _most(had if infeasible else [asked, *had])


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
    containers, inits, (own, overhead, host_network, disks, held), infeasible = orjson.loads(spelled)
    containers = [dict(zip(_CONTAINER, one, strict=True)) for one in containers]
    apps = [_resized(_asked(one), one["held"], infeasible) for one in containers]
    sidecars: list[Amounts] = []
    peaks = []
    for container in (dict(zip(_CONTAINER, one, strict=True)) for one in inits):
        if container["restartPolicy"] == "Always":
            sidecars.append(_resized(_asked(container), container["held"], infeasible))
            containers.append(container)
        else:
            peaks.append(_sum([*sidecars, _asked(container)]))
    total = _most([_sum(apps + sidecars), *peaks])
    pod_level = mapping({"resources": own}, "resources")
    stated = {name: amount for name, amount in quantities(pod_level, "limits").items() if name not in total}
    for name, amount in (stated | quantities(pod_level, "requests")).items():
        if name in ("cpu", "memory") or name.startswith("hugepages-"):
            total[name] = amount
        elif amount > total.get(name, 0):
            raise ValueError(f"spec.resources cannot ask for {name}. It belongs in a container's resources")
    if held:
        total |= _resized(total, held, infeasible)
    total = _sum([total, quantities({"overhead": overhead}, "overhead")])
    total |= exclusions.taken(containers, host_network, disks)
    return _sorted_out(total)


def _sorted_out(total: Amounts) -> Requests:
    for name, amount in total.items():
        if gpus.is_gpu(name) and amount != int(amount):
            raise ValueError(f"{name} must be a whole number, not {amount}")
    return Requests(
        {name: amount for name, amount in total.items() if amount and not gpus.is_gpu(name)},
        {name: int(amount) for name, amount in total.items() if amount and gpus.is_gpu(name)},
    )
