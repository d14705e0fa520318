"""The rules about which devices of its node a pod gets."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from closeknit.models import LOCALITY_POINTS, Role
from closeknit.models.requests import DeviceOption
from closeknit.models.units import thousandths
from closeknit.numerics.arrays import Flags
from closeknit.solver.problem.cluster import ClusterData
from closeknit.solver.problem.devices.answers import answer_of
from closeknit.solver.problem.devices.free_devices import FreeDevices
from closeknit.solver.problem.devices.layout import (
    DeviceDemand,
    DeviceDetails,
    DeviceLayout,
    DeviceOptionData,
    Draws,
    Matches,
    Options,
    Requests,
    grouped,
)
from closeknit.solver.problem.specs import GangSpec, Pods, PodType
from closeknit.solver.rules.rule import Rule
from closeknit.solver.state.bookkeeping import Bookkeeping


def suited(cluster: ClusterData, role: Role) -> Flags:
    """The nodes with a GPU of the right size, and one of the right model."""
    large = cluster.gpu_memory >= (role.gpu_memory or 0)
    return large & cluster.with_model(role.gpu_models) if role.gpu_models else large


def draws_of(role: Role) -> Draws:
    return tuple(sorted((name, thousandths(amount)) for name, amount in role.gpu_resources.items() if amount))


def device_demand(layout: DeviceLayout, role: Role) -> DeviceDemand:
    """On a suited node, which devices will do."""
    allowed, draws = layout.full, draws_of(role)
    for gpu in range(layout.size):
        wrong_model = role.gpu_models and layout.models[gpu] not in role.gpu_models
        unsuited = layout.mixed and (wrong_model or layout.memory[gpu] < (role.gpu_memory or 0))
        unsuited = unsuited or (bool(draws) and not all(layout.draws_left(1 << gpu, (), draws)))
        if unsuited or layout.bandwidth[gpu] < (role.min_nvlink_bandwidth or 0):
            allowed ^= 1 << gpu
    if role.gpu_choice == "advice":
        together = not layout.size or required_locality(role) <= layout.shared(layout.full)
        allowed = allowed if together and allowed == layout.full else 0
    details = None
    if role.gpu_share or role.nics or role.device_requests or (role.gpus and layout.counters):
        share, paired = thousandths(role.gpu_share or 0), role.locality.nic == "required"
        details = DeviceDetails(share, role.nics, layout.nics, paired, None, *_resolved(layout, role), draws)
    return DeviceDemand(role.gpus, allowed, required_locality(role), details)


def _refuse_devices(state: Bookkeeping, spec: GangSpec, pods: Pods) -> str | None:
    left: dict[int, FreeDevices] = {}
    share_a_node = len({node for _, node, _ in pods}) < len(pods)
    for pod_set, node, devices in pods:
        wanted, layout = spec.pod_sets[pod_set].pod_type.requests[state.layout[node]], state.wiring[node]
        gpus, free = devices & layout.full, left[node].free if node in left else state.free[node]
        if details := wanted.details:
            nics, used = devices & layout.nics, layout.every & ~free
            free |= sum((left.get(node) or state.free_devices(node)).open_shares(details))
            if nics.bit_count() != details.nics or not layout.within_counters(used, devices):
                return "its NICs are too few, or its devices draw more than the node's counters have"
        elif gpus != devices:
            return "it gets devices that it does not ask for"
        if gpus.bit_count() != wanted.gpus or gpus & ~wanted.allowed or devices & ~free:
            return f"it does not get {wanted.gpus} free GPUs that suit it"
        if share_a_node:
            left[node] = (left.get(node) or state.free_devices(node)).without(devices, details)
    return None


def required_locality(role: Role) -> frozenset[str]:
    keys = {key for key in LOCALITY_POINTS if getattr(role.locality, key) == "required"}
    if role.min_nvlink_bandwidth:
        keys.add("nvlink")
    return frozenset(keys if role.gpus > 1 else ())


def _refuse_locality(state: Bookkeeping, spec: GangSpec, pods: Pods) -> str | None:
    for pod_set, node, devices in pods:
        wanted, layout = spec.pod_sets[pod_set].pod_type.requests[state.layout[node]], state.wiring[node]
        if wanted.required and (lacking := wanted.required - layout.shared(devices)):
            return f"the GPUs of a pod share no {', '.join(sorted(lacking))}"
        if wanted.details and wanted.details.paired and layout.unpaired(devices):
            return "a NIC is on no PCIe switch with a GPU of its pod"
    return None


def _states_locality(spec: GangSpec) -> bool:
    return any(one.required or one.details for pod_set in spec.pod_sets for one in pod_set.pod_type.requests)


def _refuse_models(state: Bookkeeping, spec: GangSpec, pods: Pods) -> str | None:
    kinds = {None if state.wiring[node].mixed else state.problem.model.item(node) for _, node, _ in pods}
    if len(kinds) == 1 and None not in kinds:
        return None
    used: dict[int, set[int]] = defaultdict(set)
    for pod_set, node, devices in pods:
        if spec.pod_sets[pod_set].one_model:
            used[spec.pod_sets[pod_set].role].update(state.problem.models_of(node, devices))
    return "a role would mix GPU models" if any(len(models) > 1 for models in used.values()) else None


def _option(layout: DeviceLayout, name: str, stated: DeviceOption) -> DeviceOptionData:
    eligible = sum(1 << at for at, device in enumerate(layout.devices) if stated.admits(device))
    size = max(1, eligible.bit_count()) if stated.count == "all" else stated.count
    return DeviceOptionData(name, eligible, size)


def _resolved(layout: DeviceLayout, role: Role) -> tuple[Options, Matches]:
    """The role's requests and matches, as sets of one layout's devices."""
    stated, matches = role.device_requests, []
    for match in role.device_matches if stated else ():
        covered = frozenset(
            (at, position)
            for at, one in enumerate(stated)
            for position, option in enumerate(one.options)
            if match.covers(one.name, option)
        )
        matches.append((covered, tuple(grouped(one.attribute(match.attribute) for one in layout.devices))))
    options = (tuple(_option(layout, *option) for option in one.options.items()) for one in stated)
    return tuple(options), tuple(matches)


def _refuse_requests(state: Bookkeeping, spec: GangSpec, pods: Pods) -> str | None:
    for pod_set, node, devices in pods:
        details = spec.pod_sets[pod_set].pod_type.requests[state.layout[node]].details
        if details and answer_of(state.wiring[node], details, devices) is None:
            return "the devices of a pod do not answer its requests"
    return None


def has_details(spec: GangSpec) -> bool:
    return any(request.details for pod_set in spec.pod_sets for request in pod_set.pod_type.requests)


def requests_on_rails(layouts: Iterable[DeviceLayout], pod_type: PodType, rails: frozenset[str]) -> Requests:
    """The pod type's requests, for NICs on exactly these rails."""
    requests = []
    for layout, request in zip(layouts, pod_type.requests, strict=True):
        assert request.details is not None
        nics = sum(nic for nic, rail in layout.rail.items() if rail in rails)
        requests.append(request._replace(details=request.details._replace(allowed_nics=nics, rails=rails)))
    return tuple(requests)


@lru_cache(256)
def on_rails(layouts: tuple[DeviceLayout, ...], pod_type: PodType, rails: frozenset[str]) -> PodType:
    requests = requests_on_rails(layouts, pod_type, rails)
    number = -1 - abs(hash(requests))  # apart from the numbers that the builder gives
    return replace(pod_type, requests=requests, devices=number)


def _refuse_rails(state: Bookkeeping, spec: GangSpec, pods: Pods) -> str | None:
    first: dict[int, frozenset[str]] = {}
    for number, node, devices in pods:
        pod_set, rails = spec.pod_sets[number], state.wiring[node].rails(devices)
        details = pod_set.pod_type.requests[state.layout[node]].details
        wanted = first.setdefault(pod_set.role, rails) if pod_set.one_rail else details and details.rails
        if wanted and rails != wanted:
            return "the pods of a role would be on different rails"
    return None


RULES = [
    # Each pod gets devices of its own, or its share of a GPU, of a model and size that it accepts.
    Rule("devices", refuse=_refuse_devices),
    # A pod's devices share the NVLink island, NUMA node or PCIe switch that it requires.
    Rule("locality", refuse=_refuse_locality, in_spec=_states_locality),
    # A role's GPUs are of one model, unless it says otherwise.
    Rule("models", refuse=_refuse_models, in_spec=lambda spec: any(one.one_model for one in spec.pod_sets)),
    # Each device request of a pod is answered by one of its options, with attributes that match.
    Rule("requests", refuse=_refuse_requests, in_spec=has_details),
    # With required rail locality, all pods of a role have NICs on the same rails.
    Rule("rails", refuse=_refuse_rails, in_spec=has_details),
]
