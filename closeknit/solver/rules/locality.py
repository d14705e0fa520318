"""A pod's devices share the NVLink island, NUMA node or PCIe switch that it requires.

Models hold this by construction: they draw GPUs only from the scopes of a request.
"""

from closeknit.models import LOCALITY_POINTS, Role
from closeknit.solver.rules.rule import Rule
from closeknit.solver.shapes import Pods, Shape
from closeknit.solver.state.bookkeeping import State


def required(role: Role) -> frozenset[str]:
    keys = {key for key in LOCALITY_POINTS if getattr(role.locality, key) == "required"}
    return (
        frozenset(keys | {"nvlink"} if role.min_nvlink_bandwidth else keys) if role.gpus > 1 else frozenset()
    )


def _refuse(state: State, shape: Shape, pods: Pods) -> str | None:
    for part, node, devices in pods:
        wanted, layout = shape.parts[part].kind.requests[state.layout[node]], state.wiring[node]
        if wanted.required and (lacking := wanted.required - layout.shared(devices)):
            return f"the GPUs of a pod share no {', '.join(sorted(lacking))}"
        if wanted.extras and wanted.extras.paired and layout.unpaired(devices):
            return "a NIC is on no PCIe switch with a GPU of its pod"
    return None


def _in_shape(shape: Shape) -> bool:
    return any(request.required or request.extras for part in shape.parts for request in part.kind.requests)


RULE = Rule("locality", refuse=_refuse, in_shape=_in_shape)
