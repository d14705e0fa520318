"""Nodes and their machines, for the view."""

from collections.abc import Iterator
from itertools import combinations, islice, takewhile

import networkx

from closeknit.models import Device, Gpu, Round
from closeknit.models.units import format_quantity, from_thousandths
from closeknit.report.html.view import DeviceView, MachineView
from closeknit.state.cluster.layout import Layout
from closeknit.state.cluster.tree import Site

_MOST_ISLANDS = 64
"""A mesh of many GPUs can have more islands than anybody could list."""


def path_of(site: Site, round: Round) -> tuple[str, ...]:
    topology = site.node.topology
    return tuple(topology[level] for level in takewhile(topology.__contains__, round.levels))


def node_facts(site: Site, round: Round) -> Iterator[tuple[str, str]]:
    node = site.node
    if machine := node.machine or round.default_machine:
        yield "machine", machine
    yield from ((level, node.topology[level]) for level in round.side_levels if level in node.topology)
    for resource, amount in site.capacity.items():
        yield resource, str(format_quantity(from_thousandths(amount)))
    if node.ip:
        yield "address", node.ip
    for taint in node.taints:
        yield "taint", f"{taint.key}{taint.value and '='}{taint.value}:{taint.effect}"
    yield from (("label", f"{key}={value}") for key, value in node.labels.items())


def closed_nodes(round: Round) -> dict[str, str]:
    """Those that take no new pods, and why."""
    whys = dict.fromkeys(sorted(round.under_maintenance()), "under maintenance")
    closed = (node for node in round.nodes if node.is_closed)
    return whys | {node.name: "down" if node.down else "unschedulable" for node in closed}


def machine_view(layout: Layout) -> MachineView:
    devices = (
        DeviceView(name, _about(device, layout), device.numa, device.pcie)
        for name, device in layout.devices.items()
    )
    return MachineView(tuple(devices), layout.count, len(layout.nics), _islands(layout))


def _about(device: Device, layout: Layout) -> str:
    if isinstance(device, Gpu):
        memory = format_quantity(device.memory) if device.memory else None
        return " ".join(str(fact) for fact in (device.model, memory) if fact)
    return f"rail {layout.rails[device.name]}" if device.name in layout.nics else ", ".join(device.classes)


def _islands(layout: Layout) -> tuple[tuple[int, ...], ...]:
    """The largest sets of GPUs in which every pair is linked. In a mesh they overlap."""
    pairs = combinations(enumerate(layout.gpus), 2)
    links = networkx.Graph([(i, j) for (i, a), (j, b) in pairs if "nvlink" in layout.shared((a, b))])
    found = (tuple(sorted(clique)) for clique in islice(networkx.find_cliques(links), _MOST_ISLANDS))
    return tuple(sorted(found, key=lambda island: (-len(island), island)))
