"""Room that a scheduler has nominated for a pod is taken, for all pods of that priority or below."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from closeknit.adapters.kubernetes.cluster import ClusterIndex
from closeknit.adapters.kubernetes.drafts.entry import GangEntry
from closeknit.adapters.kubernetes.drafts.tracker import DependencyTracker
from closeknit.adapters.kubernetes.gangs.unmanaged_pods import unmanaged_entry
from closeknit.adapters.kubernetes.objects.edits import altered, on_hold, with_nodes
from closeknit.adapters.kubernetes.objects.faults import FAULTS
from closeknit.adapters.kubernetes.objects.fields import mapping, whole
from closeknit.adapters.kubernetes.objects.origins import GangOrigin
from closeknit.adapters.kubernetes.objects.pods import ENDED, LOWEST, PodInfo, scheduler_of
from closeknit.adapters.kubernetes.objects.selectors import shortened
from closeknit.adapters.kubernetes.objects.store import Store
from closeknit.state.gangs.minimum import is_pending


def with_nominees(
    entries: list[GangEntry], pods: Iterable[PodInfo], store: Store, cluster: ClusterIndex
) -> list[GangEntry]:
    """A stand-in runs in each nominee's room. `pods` may be walked several times.

    But a stand-in keeps out everyone. So while the room may go to a gang of ours, be it one of higher
    priority or the nominee's own, the node is closed to the lower gangs instead. It also is to those with
    claims if the nominee has some, since its devices are yet to be chosen.
    """
    if not (stand_ins := list(_stand_ins(pods, store, cluster))):
        return entries
    emptying = {pod.node for pod in pods if pod.terminating}
    asking = {at: entry.gang for at, entry in enumerate(entries) if is_pending(entry.gang)}
    gang_of = {pod: at for at in asking for pod in entries[at].pods}
    for pod, _, stand_in in stand_ins:
        if (node := stand_in.gang.placement[0].node) in emptying and pod in gang_of:
            hold = f"{node} is nominated for pod {pod.name}, and is still being emptied"
            asking[gang_of[pod]] = on_hold(asking[gang_of[pod]], hold)
    highest = max((gang.priority for gang in asking.values() if not gang.hold), default=LOWEST)
    standing, closed = [], defaultdict[int, set[str]](set)
    for pod, priority, stand_in in stand_ins:
        own = gang_of.get(pod)
        if stands := highest <= priority and (own is None or bool(asking[own].hold)):
            standing.append(stand_in)
        for at, gang in asking.items() if not stands or _has_claims(pod) else ():
            is_rival = not stands or any(map(_has_claims, entries[at].pods))
            if gang.priority <= priority and at != own and is_rival:
                closed[at].add(stand_in.gang.placement[0].node)
    amended = list(entries)
    for at, gang in asking.items():
        roles = tuple(with_nodes(role, "NotIn", closed[at]) for role in gang.roles)
        amended[at] = replace(entries[at], gang=altered(gang, {"roles": roles}))
    return [*amended, *standing]


def _has_claims(pod: PodInfo) -> bool:
    return bool(pod.spec.get("resourceClaims"))


def _stand_ins(
    pods: Iterable[PodInfo], store: Store, cluster: ClusterIndex
) -> Iterable[tuple[PodInfo, int, GangEntry]]:
    """Each nominee, with its priority. A pod that names our scheduler has no other to nominate it."""
    for pod in pods:
        if pod.node or pod.terminating or pod.fault or pod.phase in ENDED:
            continue
        with suppress(*FAULTS):  # no scheduler has accepted such a pod
            node = mapping(pod.raw, "status").get("nominatedNodeName")
            if node in cluster.hosts and scheduler_of(pod.spec) not in (cluster.settings.schedulers or ()):
                there = PodInfo(pod.namespace, pod.name, pod.raw).read(node)
                entry = unmanaged_entry(DependencyTracker(store, cluster, pod.namespace), there)
                name = shortened(f"room nominated for {pod.namespace}/{pod.name}")
                gang = altered(entry.gang, {"name": name})
                stand_in = GangEntry(gang, GangOrigin({}, nominated=True), [there])
                yield pod, whole(pod.spec, "priority", 0, LOWEST), stand_in
