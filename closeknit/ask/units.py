"""What can be whole and free: islands, nodes and domains."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache

from closeknit.models import NODE, Gang, Pod, Round
from closeknit.models.machine import Device
from closeknit.state.cluster.layout import Layout
from closeknit.state.free_gpus import gpus_taken
from closeknit.state.running import other_devices
from closeknit.state.topology_index import TopologyIndex

ISLAND = "island"

Unit = tuple[tuple[str, frozenset[str]], ...]
"""(node, its GPUs that belong to the unit)"""


def kinds(round: Round) -> list[str]:
    """From the smallest. A level that is called `island` takes that name."""
    return list(dict.fromkeys([ISLAND, NODE, *round.side_levels[::-1], *round.levels[::-1]]))


def units(round: Round, tree: TopologyIndex, kind: str) -> list[Unit]:
    """Those with a GPU in service."""
    serving, sites = tree.serving(round), tree.sites
    if kind not in tree.cluster.depth:
        islands = cache(_islands)
        return [((node, island),) for node in serving for island in islands(sites[node].layout)]
    return [
        tuple((node, sites[node].layout.gpu_names) for node in domain.nodes if tree.gpus[node])
        for domain in tree.domains(kind)
        if not serving.keys().isdisjoint(domain.nodes) and (domain.is_named or kind == NODE)
    ]


def _islands(layout: Layout) -> list[frozenset[str]]:
    """Where links overlap, each GPU joins the first island to all of whose GPUs it is linked."""
    islands: list[list[str]] = []
    for gpu in layout.gpus:
        home = next((one for one in islands if "nvlink" in layout.shared((*one, gpu))), None)
        if home is None:
            islands.append([gpu])
        else:
            home.append(gpu)
    return [frozenset(one) for one in islands if len(one) > 1]


def tenants(
    units: Iterable[Unit], tree: TopologyIndex, gangs: Iterable[Gang], moved: Mapping[str, Iterable[Pod]]
) -> dict[Unit, dict[str, None]]:
    """With some gangs in new places. A pod whose GPUs are not known may be on any of its node."""
    used = defaultdict(list)
    for gang in gangs:
        roles = {role.name: role for role in gang.roles}
        for pod in moved.get(gang.name, gang.placement):
            role, layout = roles[pod.role], tree.sites[pod.node].layout
            unknown = role.gpus and (not pod.gpus or (role.gpu_choice == "advice" and gang.name in moved))
            gpus = layout.gpu_names if unknown else gpus_taken(layout, {*pod.gpus, *other_devices(pod)})
            used[pod.node].append((gang.name, gpus))
    return {
        unit: {gang: None for node, own in unit for gang, gpus in used[node] if not own.isdisjoint(gpus)}
        for unit in units
    }


def without(round: Round, tree: TopologyIndex, kept_free: Iterable[Unit]) -> Round:
    """The nodes lack these GPUs and their partitions. A cordon would keep off all other pods too."""
    lost: dict[str, frozenset[str]] = defaultdict(frozenset)
    for node, gpus in (part for unit in kept_free for part in unit):
        lost[node] |= gpus

    @cache
    def rest(layout: Layout, gone: frozenset[str]) -> dict[str, tuple[Device, ...]]:
        gpus = (
            gpu.replace(nvlink_peers=tuple(p for p in gpu.nvlink_peers if p not in gone))
            for gpu in layout.gpus.values()
            if gpu.name not in gone
        )
        others = (one for one in layout.devices.values() if type(one) is Device)
        devices = (one for one in others if gone.isdisjoint(gpus_taken(layout, {one.name})))
        return {"gpus": tuple(gpus), "devices": tuple(devices)}

    nodes = (
        node.replace(**rest(tree.sites[node.name].layout, lost[node.name])) if node.name in lost else node
        for node in round.nodes
    )
    return round.replace(nodes=tuple(nodes))
