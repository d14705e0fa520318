"""The devices of a group, pod by pod: for NICs, shares, requests, counters and unlike GPUs."""

from collections import defaultdict
from collections.abc import Sequence

from ortools.sat.python.cp_model import IntVar

from closeknit.solver.cpsat.builder import Amount, CpModelBuilder
from closeknit.solver.cpsat.variables import GangVariables, NodeGroup, PodVariables
from closeknit.solver.problem.devices.layout import DeviceDemand, DeviceDetails, bits


def add_pod_variables(
    model: CpModelBuilder, group: NodeGroup, gang: GangVariables, pod_set: int, request: DeviceDemand
) -> None:
    layout, details = group.layout, request.details or DeviceDetails()
    usable = (request.allowed if request.gpus else 0) | (details.allowed_nics if details.nics else 0)
    for options in details.requests:
        for option in options:
            usable |= option.devices & ~layout.full & ~layout.nics
    usable &= group.free_devices.free | sum(group.free_devices.open_shares(details))
    own = gang.spec.pod_sets[pod_set]
    pods: list[PodVariables] = []
    for _ in range(min(own.most, group.slots[own.pod_type]) if usable or request.details else 0):
        taken, devices = model.flag(), {bit: model.flag() for bit in bits(usable)}
        pod = PodVariables(gang, pod_set, group.nodes[0], request, taken, devices)
        if pods:
            model.cp.add_implication(pod.taken, pods[-1].taken)
        pods.append(pod)
        _gpus_and_nics(model, group, pod, details)
        _requests(model, group, pod, details)
    if pods:
        model.cp.add(model.sum(pod.taken for pod in pods) == gang.counts[pod_set][group])
    group.pods += pods
    gang.pods += pods


def _among(model: CpModelBuilder, pod: PodVariables, devices: int) -> Amount:
    return model.sum(flag for bit, flag in pod.devices.items() if bit & devices)


def _gpus_and_nics(
    model: CpModelBuilder, group: NodeGroup, pod: PodVariables, details: DeviceDetails
) -> None:
    layout, request = group.layout, pod.request
    model.cp.add(_among(model, pod, layout.full) == request.gpus * pod.taken)
    model.cp.add(_among(model, pod, layout.nics) == details.nics * pod.taken)
    if request.gpus > 1:
        scopes = [(points, scope, model.flag()) for points, scope in layout.scopes(request.plain)]
        model.cp.add(model.sum(flag for _, _, flag in scopes) == pod.taken)
        for _, scope, flag in scopes:
            model.cp.add(_among(model, pod, layout.full & ~scope) == 0).only_enforce_if(flag)
        pod.points = model.sum(points * flag for points, _, flag in scopes)
    unpaired = []
    for nic, flag in pod.devices.items() if request.gpus else ():
        if nic & layout.nics:
            unpaired.append(model.count(0 if details.paired else 1))
            switch = next((switch for switch in layout.switches if switch & nic), 0)
            model.cp.add(flag <= unpaired[-1] + _among(model, pod, switch & layout.full))
    pod.unpaired = model.sum(unpaired)


def _requests(model: CpModelBuilder, group: NodeGroup, pod: PodVariables, details: DeviceDetails) -> None:
    layout, later = group.layout, []
    serves: dict[int, list[IntVar]] = defaultdict(list)
    by_option: dict[tuple[int, int], list[tuple[int, IntVar]]] = {}
    for request, options in enumerate(details.requests):
        chosen = [model.flag() for _ in options]
        model.cp.add(model.sum(chosen) == pod.taken)
        for position, (option, flag) in enumerate(zip(options, chosen, strict=True)):
            answers = [(bit, model.flag()) for bit in pod.devices if bit & option.devices]
            model.cp.add(model.sum(answer for _, answer in answers) == option.size * flag)
            by_option[request, position] = answers
            later.append(position * flag)
            for bit, answer in answers:
                serves[bit].append(answer)
    for bit, flag in pod.devices.items():
        own = bit & (layout.full | layout.nics)
        model.cp.add(model.sum(serves[bit]) <= flag if own else model.sum(serves[bit]) == flag)
    for covered, values in details.matches:
        picked = [(value, model.flag()) for value in values]
        model.cp.add_at_most_one(flag for _, flag in picked)
        for bit, answer in (entry for option in sorted(covered) for entry in by_option[option]):
            model.cp.add(answer <= model.sum(flag for value, flag in picked if value & bit))
    pod.later = model.sum(later)


_Amounts = Sequence[tuple[int, Amount]]
"""For each pod, what it takes and whether it is there."""


def _fit(model: CpModelBuilder, new: _Amounts, old: _Amounts, left: int) -> None:
    """Running pods may overfill a device, as long as no new pod joins them."""
    fits = model.cp.add(model.sum(amount * flag for amount, flag in [*new, *old]) <= left)
    if sum(amount for amount, _ in old) > left:
        fits.only_enforce_if(model.positive(model.sum(flag for _, flag in new)))


def _draws(model: CpModelBuilder, group: NodeGroup, gpu: int) -> None:
    """The pods that share a GPU draw no more than it has."""
    new: dict[str, list[tuple[int, IntVar]]] = defaultdict(list)
    for pod in group.pods:
        for name, amount in pod.request.details.draws if pod.request.details and gpu in pod.devices else ():
            new[name].append((amount, pod.devices[gpu]))
    fixed = dict(next((drawn for shared, _, drawn in group.free_devices.shares if shared == gpu), ()))
    for name, drawing in new.items():
        left = group.layout.gpu_resources[gpu].get(name, 0) - fixed.get(name, 0)
        old = [(dict(held.draws).get(name, 0), stay) for held, stay in group.stays if held.devices & gpu]
        _fit(model, drawing, old, left)


def share_out(model: CpModelBuilder, group: NodeGroup) -> None:
    """Each device serves one pod, or shares that sum to one. Counters hold for the devices in use."""
    layout, fixed = group.layout, {gpu: used for gpu, used, _ in group.free_devices.shares}
    in_use: dict[int, Amount] = dict.fromkeys(bits(layout.every & ~group.free_devices.free), 1)
    fresh: dict[int, Amount] = {}
    for bit in bits(group.free_devices.free | sum(fixed)):
        is_gpu = bit & layout.full
        asking = [(pod.request.details, pod.devices[bit]) for pod in group.pods if bit in pod.devices]
        new = [((is_gpu and details and details.share) or 1000, flag) for details, flag in asking]
        old = [((is_gpu and held.share) or 1000, stay) for held, stay in group.stays if held.devices & bit]
        if new:
            _fit(model, new, old, 1000 - fixed.get(bit, 0))
        if is_gpu:
            _draws(model, group, bit)
        if layout.counters and bit not in fixed:
            kept = model.positive(model.sum(stay for _, stay in old))
            in_use[bit] = model.positive(model.sum(flag for _, flag in new) + kept)
            fresh[bit] = in_use[bit] - kept
    for capacity, amounts in layout.counters:
        drawn = model.sum(amount * in_use.get(bit, 0) for bit, amount in amounts.items())
        adds = model.positive(model.sum(fresh.get(bit, 0) for bit, amount in amounts.items() if amount))
        model.cp.add(drawn <= capacity).only_enforce_if(adds)
