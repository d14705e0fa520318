"""Each pod gets devices of its own, or its share of a GPU, of a model and size that it accepts."""

from closeknit.models import Role
from closeknit.models.units import thousandths
from closeknit.numerics.arrays import Flags
from closeknit.solver.problem.cluster import ClusterData
from closeknit.solver.problem.devices.free_devices import FreeDevices
from closeknit.solver.problem.devices.layout import DeviceDemand, DeviceLayout, Draws, Extras
from closeknit.solver.problem.specs import GangSpec, Pods
from closeknit.solver.rules import locality, requests
from closeknit.solver.rules.rule import Rule
from closeknit.solver.state.bookkeeping import Bookkeeping


def suited(cluster: ClusterData, role: Role) -> Flags:
    """The nodes with a GPU of the right size, and one of the right model."""
    large = cluster.gpu_memory >= (role.gpu_memory or 0)
    return large & cluster.with_model(role.gpu_models) if role.gpu_models else large


def draws_of(role: Role) -> Draws:
    return tuple(sorted((name, thousandths(amount)) for name, amount in role.gpu_resources.items() if amount))


def request(layout: DeviceLayout, role: Role) -> DeviceDemand:
    """On a suited node, which devices will do."""
    allowed, draws = layout.full, draws_of(role)
    for gpu in range(layout.size):
        wrong_model = role.gpu_models and layout.models[gpu] not in role.gpu_models
        unsuited = layout.mixed and (wrong_model or layout.memory[gpu] < (role.gpu_memory or 0))
        unsuited = unsuited or (bool(draws) and not all(layout.draws_left(1 << gpu, (), draws)))
        if unsuited or layout.bandwidth[gpu] < (role.min_nvlink_bandwidth or 0):
            allowed ^= 1 << gpu
    if role.gpu_choice == "advice":
        together = not layout.size or locality.required(role) <= layout.shared(layout.full)
        allowed = allowed if together and allowed == layout.full else 0
    extras = None
    if role.gpu_share or role.nics or role.device_requests or (role.gpus and layout.counters):
        share, paired = thousandths(role.gpu_share or 0), role.locality.nic == "required"
        extras = Extras(share, role.nics, layout.nics, paired, None, *requests.resolved(layout, role), draws)
    return DeviceDemand(role.gpus, allowed, locality.required(role), extras)


def _refuse(state: Bookkeeping, spec: GangSpec, pods: Pods) -> str | None:
    left: dict[int, FreeDevices] = {}
    for pod_set, node, devices in pods:
        wanted = spec.pod_sets[pod_set].pod_type.requests[state.layout[node]]
        free_devices = left.get(node) or state.free_devices(node)
        layout, free = free_devices.layout, free_devices.free
        gpus = devices & layout.full
        if extras := wanted.extras:
            nics = devices & layout.nics
            free |= sum(free_devices.open_shares(extras))
            if nics.bit_count() != extras.nics or not layout.within_counters(
                layout.every & ~free_devices.free, devices
            ):
                return "its NICs are too few, or its devices draw more than the node's counters have"
        elif gpus != devices:
            return "it gets devices that it does not ask for"
        if gpus.bit_count() != wanted.gpus or gpus & ~wanted.allowed or devices & ~free:
            return f"it does not get {wanted.gpus} free GPUs that suit it"
        if len(pods) > 1:
            left[node] = free_devices.without(devices, extras)
    return None


RULE = Rule("devices", refuse=_refuse)
