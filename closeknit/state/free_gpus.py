"""Which GPUs are free."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence, Set

from closeknit.models import Gang, Pod, Round
from closeknit.state.cluster.layout import Layout
from closeknit.state.cluster.tree import Cluster
from closeknit.state.running import other_devices


def free_gpus(
    round: Round, cluster: Cluster, held: Iterable[tuple[Gang, Sequence[Pod]]] | None = None
) -> dict[str, int]:
    """For each node in service that has GPUs, how many no pod holds any part of. All pods, by default."""
    named: dict[str, set[str]] = defaultdict(set)
    unnamed: Counter[str] = Counter()
    for gang, pods in ((gang, gang.placement) for gang in round.occupants()) if held is None else held:
        asked = {role.name: role.gpus for role in gang.roles}
        for pod in pods:
            named[pod.node].update(pod.gpus, other_devices(pod))
            unnamed[pod.node] += 0 if pod.gpus else asked[pod.role]
    serviced, free = round.under_maintenance(), {}
    for node in round.nodes:
        layout, taken = cluster.sites[node.name].layout, named.get(node.name, set())
        if layout.count and not node.is_closed and node.name not in serviced:
            free[node.name] = max(0, layout.count - len(gpus_taken(layout, taken)) - unnamed[node.name])
    return free


def gpus_taken(layout: Layout, devices: Set[str]) -> frozenset[str]:
    """By these devices. A partition in use draws on the counters that its whole GPU would need."""
    drawn = {counter for name in devices & layout.devices.keys() for counter in layout.devices[name].consumes}
    return frozenset(
        name for name, gpu in layout.gpus.items() if name in devices or not drawn.isdisjoint(gpu.consumes)
    )
