"""The rules about which GPUs and NICs of its node a pod gets.

- A running pod that names no GPUs or NICs holds unnamed ones, and a plan must leave enough. A share then
  takes a whole GPU. The solver takes them to be the lowest-numbered that are free and suit it, and its
  bounds hold for that reading.
- The devices in use on a node consume no more than its `counters`. A shared GPU consumes once.
- An **island** is a set of GPUs in which every pair is linked: by `nvswitch`, by an equal `nvlink`, or
  because either lists the other in `nvlinkPeers`. Required `nvlink`, `numa` or `pcie` locality always holds
  for one GPU. `minNvlinkBandwidth` asks that much of each GPU's `nvlinkBandwidth`, and requires an island.
- A role with `gpuChoice: advice` uses only nodes where all GPUs suit it, and all together meet its required
  `nvlink`, `numa` and `pcie`.
- A NIC is **paired** if it is on a PCIe switch with a GPU of its pod, or if the pod has no GPUs. Required
  `nic` locality pairs them all.
- With required `rail` locality, every new pod of a role has the same set of rails as the role's first held
  pod that names NICs, or with none as each other.
- A role's GPUs are of one model, unless it says `mixModels`. If its held pods name GPUs, new pods keep to
  their models.
"""

from collections.abc import Iterator

from closeknit.check.context import Faults, PlanContext
from closeknit.models import Gpu, Pod, Role
from closeknit.models.units import format_quantity
from closeknit.state.cluster.layout import required_locality, suits
from closeknit.state.cluster.tree import Site, amounts
from closeknit.state.gangs.pods import ByIndex, pod_name
from closeknit.state.running import NodeUsage, consumed, of_its, other_devices, share_of

_GROUPS = {"nvlink": "NVLink island", "numa": "NUMA node", "pcie": "PCIe switch"}


def devices(context: PlanContext) -> Faults:
    """A pod gets the GPUs and NICs that it asks for. Each exists, suits it, and has room for it."""
    for placed in context.roles:
        role = placed.role
        gpus, nics = role.gpus, role.nics
        choosy = role.gpu_models or role.gpu_memory or role.min_nvlink_bandwidth or role.gpu_resources
        for pod, site in placed.pods.values():
            if len(pod.gpus) != gpus:
                yield placed.gang, f"{pod_name(pod)} gets {len(pod.gpus)} GPUs, and asks for {gpus}"
            if len(pod.nics) != nics:
                yield placed.gang, f"{pod_name(pod)} gets {len(pod.nics)} NICs, and asks for {nics}"
            if pod.devices and not role.device_requests:
                yield placed.gang, f"{pod_name(pod)} gets devices, and has no deviceRequests"
            suitable = site.layout.suitable(role) if choosy else site.layout.gpu_names
            if nics or not suitable.issuperset(pod.gpus):
                for fault in _unsuitable(role, pod, site):
                    yield placed.gang, f"{pod_name(pod)} gets {fault}"
    yield from _given_once(context)


def _unsuitable(role: Role, pod: Pod, site: Site) -> Iterator[str]:
    for name in pod.gpus:
        gpu = site.layout.gpus.get(name)
        if gpu is None:
            yield f"{name}, and {pod.node} has no such GPU"
        elif not suits(gpu, role):
            yield f"{name} of {pod.node} ({_facts(gpu)}), and needs {_needs(role)}"
    for name in pod.nics:
        if name not in site.layout.nics:
            yield f"{name}, and {pod.node} has no such NIC"


def _facts(gpu: Gpu) -> str:
    memory = "unknown memory" if gpu.memory is None else format_quantity(gpu.memory)
    more = _bandwidth(gpu.nvlink_bandwidth) + _listed(gpu.resources)
    return f"{gpu.model or 'unknown model'}, {memory}{more}"


def _needs(role: Role) -> str:
    memory = f" with {format_quantity(role.gpu_memory)}" if role.gpu_memory else ""
    more = _bandwidth(role.min_nvlink_bandwidth) + _listed(role.gpu_resources)
    return (" or ".join(role.gpu_models) or "a GPU") + memory + more


def _listed(resources: dict[str, float]) -> str:
    return "".join(f", {format_quantity(amount)} {name}" for name, amount in resources.items())


def _bandwidth(bytes_a_second: float | None) -> str:
    return f", NVLink at {bytes_a_second / 1e9:g} GB/s" if bytes_a_second else ""


def _given_once(context: PlanContext) -> Faults:
    in_use: dict[Site, NodeUsage] = {}
    idle = NodeUsage({}, {}, {})
    for placed in context.roles:
        gang, role = placed.gang, placed.role
        share, more = share_of(role), role.nics or role.device_requests
        for pod, site in placed.pods.values():
            held, used = context.held.get(site, idle), in_use.get(site)
            if used is None:
                used = in_use[site] = NodeUsage(held.resources, held.devices.copy(), held.shares.copy())
                used.drawn.update(held.drawn)
            before = len(used.devices)
            taken = used.take(gang, pod.gpus, share)
            if more:
                # The rule `requests` reports an answer that is a GPU or NIC of another pod.
                gpus, nics = site.layout.gpus, site.layout.nics
                others = [name for name in other_devices(pod) if name not in gpus and name not in nics]
                taken += used.take(gang, [*pod.nics, *others])
            for name in taken:
                why = f"which {used.devices[name]} holds"
                if name in used.shares:
                    why = f"whose shares then sum to {used.shares[name] / 1000:g}"
                yield gang, f"{pod_name(pod)} gets {name} of {pod.node}, {why}"
            for fault in used.draw(role, pod, site) if share else ():
                yield gang, f"{pod_name(pod)} brings {fault}"
            if held.unnamed_gpus or held.unnamed_nics or site.layout.counters:
                fresh = list(used.devices)[before:]
                for fault in (*_too_few_left(site, held, used, fresh), *_overdrawn(site, used, fresh)):
                    yield gang, f"{pod_name(pod)} {fault}"


def _too_few_left(site: Site, held: NodeUsage, used: NodeUsage, fresh: list[str]) -> Iterator[str]:
    kinds = ("GPUs", site.layout.gpus, held.unnamed_gpus), ("NICs", site.layout.nics, held.unnamed_nics)
    for what, there, unnamed in kinds:
        left = len(there.keys() - used.devices.keys())
        if left < unnamed and there.keys() & fresh:
            yield f"leaves {left} {what} of {site.node.name}, where running pods hold {unnamed} unnamed"


def _overdrawn(site: Site, used: NodeUsage, fresh: list[str]) -> Iterator[str]:
    drawn = consumed(site, fresh)
    totals, counters = consumed(site, used.devices) if drawn else {}, amounts(site.layout.counters)
    for counter in drawn:
        if totals[counter] > (capacity := counters.get(counter, 0)):
            yield f"brings the devices of {site.node.name} to {of_its(totals[counter], capacity, counter)}"


def locality(context: PlanContext) -> Faults:
    """A pod's devices share each NVLink island, NUMA node or PCIe switch that its role requires."""
    for placed in context.roles:
        role = placed.role
        for kind in required_locality(role) if role.gpus > 1 else ():
            for pod, site in placed.pods.values():
                if kind not in site.layout.shared(pod.gpus):
                    gpus = f"{', '.join(pod.gpus)} of {pod.node}"
                    yield placed.gang, f"{pod_name(pod)} gets {gpus}, which share no {_GROUPS[kind]}"
        for site in placed.sites if role.gpu_choice == "advice" else ():
            if site.layout.left_to_chance(role):
                picks = f"{site.node.name} picks the GPUs of {role.name}"
                yield placed.gang, f"{picks}, and not every choice will do"
        if role.nics and role.locality.nic == "required":
            for pod, site in placed.pods.values():
                for name in site.layout.unpaired(pod):
                    nic = f"{name} of {pod.node}"
                    yield placed.gang, f"{pod_name(pod)} gets {nic}, on a PCIe switch with none of its GPUs"


def models(context: PlanContext) -> Faults:
    """A role's GPUs are of one model, or of those that it holds, unless it says `mixModels`."""
    for placed in context.roles if len(context.cluster.models) > 1 else ():
        role, sites = placed.role, placed.sites
        if (len(sites) == 1 and len(sites[0].layout.models) < 2 and not placed.held) or role.mix_models:
            continue
        new, held = _models(placed.pods), _models(placed.held)
        if held and not new <= held:
            yield placed.gang, f"{role.name} holds {_spell(held)}, and gets {_spell(new - held)}"
        elif not held and len(new) > 1:
            yield placed.gang, f"{role.name} gets {_spell(new)}, and does not say mixModels"


def _models(pods: ByIndex) -> set[str | None]:
    models: set[str | None] = set()
    for pod, site in pods.values():
        if pod.gpus:
            there = site.layout.models
            models.update(there if len(there) < 2 else (gpu.model for gpu in site.layout.named(pod)))
    return models


def _spell(models: set[str | None]) -> str:
    return " and ".join(sorted(model or "an unknown model" for model in models))


def rails(context: PlanContext) -> Faults:
    """With required rail locality, the pods of a role have their NICs on the same rails."""
    for placed in context.roles:
        if placed.role.nics and placed.role.locality.rail == "required":
            named = [each for each in (*placed.held.values(), *placed.pods.values()) if each[0].nics]
            if not named:
                continue
            first, wanted = named[0][0], _rails(*named[0])
            for pod, site in placed.pods.values():
                if pod.nics and (rails := _rails(pod, site)) != wanted:
                    other = f"{pod_name(first)} on {', '.join(wanted)}"
                    yield placed.gang, f"{pod_name(pod)} is on the rails {', '.join(rails)}, and {other}"


def _rails(pod: Pod, site: Site) -> list[str]:
    return sorted({site.layout.rails[name] for name in pod.nics if name in site.layout.rails})
