"""One pod on one machine: which devices it may take."""

from itertools import combinations, product

from closeknit.models import LOCALITY_POINTS
from tests.reference.changes import Kit


def kits(role, machine):
    for gpus, nics in product(
        gpu_sets(role, machine, role.mix_models), combinations(machine.nics, role.nics)
    ):
        if role.locality.nic == "required" and unpaired(gpus, nics):
            continue
        for answers in product(*(_answers(request, machine) for request in role.device_requests)):
            if _answers_agree(role, machine, gpus, nics, answers):
                named = sorted((option, _names(devices)) for _, option, devices in answers)
                yield Kit(_names(gpus), _names(nics), tuple(named))


def gpu_sets(role, machine, mix_models):
    required = {kind for kind in LOCALITY_POINTS if getattr(role.locality, kind) == "required"}
    if role.min_nvlink_bandwidth:
        required.add("nvlink")
    for gpus in combinations([gpu for gpu in machine.gpus if suits(role, gpu)], role.gpus):
        one_model = len({gpu.model for gpu in gpus}) <= 1
        if required <= _shared(machine, gpus) and (one_model or mix_models):
            yield gpus


def suits(role, gpu):
    return (
        (not role.gpu_models or gpu.model in role.gpu_models)
        and (gpu.memory or 0) >= (role.gpu_memory or 0)
        and (gpu.nvlink_bandwidth or 0) >= (role.min_nvlink_bandwidth or 0)
        and all(gpu.resources.get(name, 0) >= amount for name, amount in role.gpu_resources.items())
    )


def points(machine, gpus):
    return sum(LOCALITY_POINTS[kind] for kind in _shared(machine, gpus)) if len(gpus) > 1 else 0


def unpaired(gpus, nics):
    switches = {gpu.pcie for gpu in gpus} - {None}
    return sum(nic.pcie not in switches for nic in nics) if gpus else 0


def _shared(machine, gpus):
    pairs = list(combinations(gpus, 2))
    return {kind for kind in LOCALITY_POINTS if all(_close(kind, machine, a, b) for a, b in pairs)}


def _close(kind, machine, a, b):
    if kind == "nvlink" and (machine.nvswitch or a.name in b.nvlink_peers or b.name in a.nvlink_peers):
        return True
    return getattr(a, kind) is not None and getattr(a, kind) == getattr(b, kind)


def _answers(request, machine):
    """Each (request, option, devices) that answers it."""
    for name, option in request.options.items():
        eligible = [device for device in machine.all_devices if option.admits(device)]
        count = max(len(eligible), 1) if option.count == "all" else option.count
        for devices in combinations(eligible, count):
            yield request.name, name, devices


def _answers_agree(role, machine, gpus, nics, answers):
    given = [device.name for _, _, devices in answers for device in devices]
    if len(set(given)) < len(given) or not set(given) <= set(_names((*gpus, *nics, *machine.devices))):
        return False
    for match in role.device_matches:
        values = {
            device.attribute(match.attribute)
            for request, option, devices in answers
            if request in match.requests or option in match.requests or not match.requests
            for device in devices
        }
        if None in values or len(values) > 1:
            return False
    return True


def _names(devices):
    return tuple(sorted(device.name for device in devices))
