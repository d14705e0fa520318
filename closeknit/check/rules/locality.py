"""A pod's devices share each NVLink island, NUMA node or PCIe switch that its role requires."""

from closeknit.check.context import Faults, PlanContext
from closeknit.state.cluster.layout import required_locality
from closeknit.state.gangs.pods import pod_name

_GROUPS = {"nvlink": "NVLink island", "numa": "NUMA node", "pcie": "PCIe switch"}


def check(context: PlanContext) -> Faults:
    for placed in context.roles:
        role = placed.role
        for kind in required_locality(role) if role.gpus > 1 else ():
            for pod, site in placed.pods.values():
                if kind not in site.layout.shared(pod.gpus):
                    gpus = f"{', '.join(pod.gpus)} of {pod.node}"
                    yield placed.gang, f"{pod_name(pod)} gets {gpus}, which share no {_GROUPS[kind]}"
        for site in placed.sites if role.gpu_choice == "advice" else ():
            if site.layout.left_to_chance(role):
                yield (
                    placed.gang,
                    f"{site.node.name} picks the GPUs of {role.name}, and not every choice will do",
                )
        if role.nics and role.locality.nic == "required":
            for pod, site in placed.pods.values():
                for name in site.layout.unpaired(pod):
                    nic = f"{name} of {pod.node}"
                    yield placed.gang, f"{pod_name(pod)} gets {nic}, on a PCIe switch with none of its GPUs"
