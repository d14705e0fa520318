"""Which GPUs are free."""

from collections.abc import Iterable, Sequence, Set

from closeknit.models import Gang, Pod, Round
from closeknit.state.cluster.layout import Layout
from closeknit.state.cluster.tree import Cluster
from closeknit.state.running import holdings_of


def free_gpus(
    round: Round, cluster: Cluster, held: Iterable[tuple[Gang, Sequence[Pod]]] | None = None
) -> dict[str, int]:
    """For each node in service that has GPUs, how many no pod holds any part of. All pods, by default."""
    up, sites = round.nodes_up(), cluster.sites
    listed = ((gang, gang.placement) for gang in round.occupants()) if held is None else held
    usage = holdings_of(((gang, [pod for pod in pods if pod.node in up]) for gang, pods in listed), sites)
    serviced, free = round.under_maintenance(), {}
    for node in round.nodes:
        site = sites[node.name]
        if site.layout.count and not node.is_closed and node.name not in serviced:
            used = usage.get(site)
            taken = len(gpus_taken(site.layout, used.devices.keys())) + used.unnamed_gpus if used else 0
            free[node.name] = max(0, site.layout.count - taken)
    return free


def gpus_taken(layout: Layout, devices: Set[str]) -> frozenset[str]:
    """By these devices. A partition in use draws on the counters that its whole GPU would need."""
    drawn = {counter for name in devices & layout.devices.keys() for counter in layout.devices[name].consumes}
    return frozenset(
        name for name, gpu in layout.gpus.items() if name in devices or not drawn.isdisjoint(gpu.consumes)
    )
