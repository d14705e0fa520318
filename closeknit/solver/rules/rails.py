"""With required rail locality, all pods of a role have NICs on the same rails."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from closeknit.solver.problem.devices.layout import DeviceDemand, DeviceLayout
from closeknit.solver.problem.specs import GangSpec, Pods, PodType
from closeknit.solver.rules.requests import has_extras
from closeknit.solver.rules.rule import Rule
from closeknit.solver.state.bookkeeping import Bookkeeping


def confined(
    layouts: Iterable[DeviceLayout], pod_type: PodType, rails: frozenset[str]
) -> tuple[DeviceDemand, ...]:
    """The kind's requests, for NICs on exactly these rails."""
    requests = []
    for layout, request in zip(layouts, pod_type.requests, strict=True):
        assert request.extras is not None
        nics = sum(nic for nic, rail in layout.rail.items() if rail in rails)
        requests.append(request._replace(extras=request.extras._replace(allowed_nics=nics, rails=rails)))
    return tuple(requests)


@lru_cache(256)
def on_rails(layouts: tuple[DeviceLayout, ...], pod_type: PodType, rails: frozenset[str]) -> PodType:
    requests = confined(layouts, pod_type, rails)
    return replace(
        pod_type, requests=requests, devices=-1 - abs(hash(requests))
    )  # apart from the index's numbers


def _refuse(state: Bookkeeping, spec: GangSpec, pods: Pods) -> str | None:
    first: dict[int, frozenset[str]] = {}
    for number, node, devices in pods:
        pod_set, rails = spec.pod_sets[number], state.wiring[node].rails(devices)
        extras = pod_set.pod_type.requests[state.layout[node]].extras
        wanted = first.setdefault(pod_set.role, rails) if pod_set.one_rail else extras and extras.rails
        if wanted and rails != wanted:
            return "the pods of a role would be on different rails"
    return None


RULE = Rule("rails", refuse=_refuse, in_spec=has_extras)
