"""A pod's devices share the NVLink island, NUMA node or PCIe switch that it requires.

Models hold this by construction: they draw GPUs only from the scopes of a request.
"""

from closeknit.models import LOCALITY_POINTS, Role
from closeknit.solver.problem.specs import GangSpec, Pods
from closeknit.solver.rules.rule import Rule
from closeknit.solver.state.bookkeeping import Bookkeeping


def required(role: Role) -> frozenset[str]:
    keys = {key for key in LOCALITY_POINTS if getattr(role.locality, key) == "required"}
    return (
        frozenset(keys | {"nvlink"} if role.min_nvlink_bandwidth else keys) if role.gpus > 1 else frozenset()
    )


def _refuse(state: Bookkeeping, spec: GangSpec, pods: Pods) -> str | None:
    for pod_set, node, devices in pods:
        wanted, layout = spec.pod_sets[pod_set].pod_type.requests[state.layout[node]], state.wiring[node]
        if wanted.required and (lacking := wanted.required - layout.shared(devices)):
            return f"the GPUs of a pod share no {', '.join(sorted(lacking))}"
        if wanted.extras and wanted.extras.paired and layout.unpaired(devices):
            return "a NIC is on no PCIe switch with a GPU of its pod"
    return None


def _in_spec(spec: GangSpec) -> bool:
    return any(
        request.required or request.extras
        for pod_set in spec.pod_sets
        for request in pod_set.pod_type.requests
    )


RULE = Rule("locality", refuse=_refuse, in_spec=_in_spec)
