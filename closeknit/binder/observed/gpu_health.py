"""GPUs that turn unhealthy under running pods: the kubelet says so of a pod, or a node withholds one.

The kubelet says so in `allocatedResourcesStatus`. A node withholds a GPU when its allocatable GPUs fall, or
its ResourceSlice drops or taints one. The fault is forgotten when the GPU is back, or an hour after the pod
has gone.
"""

import logging
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping

from closeknit.adapters.kubernetes import Translation
from closeknit.adapters.kubernetes.objects.edits import with_nodes
from closeknit.adapters.kubernetes.objects.fields import moment
from closeknit.adapters.kubernetes.objects.kinds import POD
from closeknit.binder.journal.restarts import GpuFault
from closeknit.kube.cache import Cache
from closeknit.kube.client.resources import Object, full_name
from closeknit.kube.objects import condition, has_ended, is_placed, node_of, uid_of
from closeknit.models import Gang, Pod, Round
from closeknit.state.gangs.minimum import is_pending

log = logging.getLogger(__name__)

REMEMBERED = 3600
"""Seconds, once the pod has gone. Its report goes with it, so nothing would tell that the GPU is well."""


def _unhealthy(pod: Object) -> list[str]:
    return [
        device.get("resourceID", resource["name"])
        for container in pod.get("status", {}).get("containerStatuses") or ()
        for resource in container.get("allocatedResourcesStatus") or ()
        for device in resource.get("resources") or ()
        if device.get("health") == "Unhealthy"
    ]


class GpuHealth:
    def __init__(self, cache: Cache, faults: Mapping[str, GpuFault]) -> None:
        self.faults, self._cache = dict(faults), cache
        """By node."""
        self.news: dict[str, str] = {}
        """By uid, what the pods are to be told."""
        self._in_service: Mapping[str, tuple[str, ...]] = {}
        self._reporting: dict[str, str] = {}
        """By uid, the node of each pod that has said so."""

    def follow(self, cluster: Translation, deleted: Mapping[str, Object], now: float) -> None:
        self.news = {}
        if cluster.gpus_in_service is not self._in_service:
            self._note_withheld(cluster)
        reported = self._note_reported([*self._cache.all(POD), *deleted.values()], now)
        closed = {node.name for node in cluster.round.nodes if node.is_closed} if self.faults else ()
        for node, fault in list(self.faults.items()):
            is_back = node not in self._in_service or 0 < fault.had <= len(self._in_service[node])
            origins = filter(None, map(cluster.gangs.get, fault.gangs))
            if node in reported or (
                not is_back and any(pod.node == node for one in origins for pod in one.pods.values())
            ):
                self.faults[node] = fault.replace(until=None)
            elif is_back or now >= (fault.until or math.inf) or (node in closed and not fault.had):
                del self.faults[node]  # a cordon hands the node to whoever lifts it
            elif fault.until is None:
                self.faults[node] = fault.replace(until=now + REMEMBERED)

    def amend(self, round: Round) -> Round:
        """A node that would hand the GPU out again takes no pods. Any other is avoided by those it hit."""
        if not self.faults:
            return round
        avoided = defaultdict(list)
        for node, fault in self.faults.items():
            for name in fault.gangs:
                avoided[name].append(node)

        def avoiding(gang: Gang) -> Gang:
            if gang.name not in avoided or not (is_pending(gang) or gang.movable):
                return gang
            return gang.replace(
                roles=tuple(with_nodes(one, "NotIn", avoided[gang.name]) for one in gang.roles)
            )

        unsafe = {node for node, fault in self.faults.items() if not fault.had}
        return round.replace(gangs=tuple(map(avoiding, round.gangs))).with_nodes(unsafe, unschedulable=True)

    def next_change(self) -> float:
        return min((fault.until for fault in self.faults.values() if fault.until), default=math.inf)

    def _note_reported(self, pods: list[Object], now: float) -> set[str]:
        """Gives the nodes on which a running pod says so."""
        earlier, self._reporting, running = self._reporting, {}, set()
        for pod in pods:
            if not (devices := _unhealthy(pod)) or not (node := node_of(pod)):
                continue
            self._reporting[uid := uid_of(pod)] = node
            ended = has_ended(pod) and moment(condition(pod, "Ready").get("lastTransitionTime"))
            if uid not in earlier and not (ended and now >= ended + REMEMBERED):
                why = f"{', '.join(devices[:8])} of {node} is unhealthy under pod {full_name(pod)}"
                self._note(node, GpuFault(why=why), [uid])
            if self._cache.get(uid) and not has_ended(pod):
                running.add(node)
        for uid, node in earlier.items():
            is_well = uid not in self._reporting and (known := self._cache.get(uid)) and is_placed(known)
            if is_well and node not in running and node in self.faults and not self.faults[node].had:
                del self.faults[node]
        return running

    def _note_withheld(self, cluster: Translation) -> None:
        """At first sight, a node is taken to have had the GPUs that its pods hold."""
        before, now = self._in_service, cluster.gpus_in_service
        self._in_service = now
        fewer = {node for node, gpus in now.items() if node not in before or len(gpus) < len(before[node])}
        on_node = defaultdict(list)
        for gang, pod, milli in _gpu_pods(cluster.round) if fewer else ():
            if pod.node in fewer:
                on_node[pod.node].append((gang, pod, milli))
        for node, pods in on_node.items():
            had = len(before[node]) if node in before else sum(milli for _, _, milli in pods) // 1000
            hit = [(gang, pod) for gang, pod, _ in pods if not (pod.gpus and {*pod.gpus} <= {*now[node]})]
            if hit and had > len(now[node]):
                why = f"{node} has only {len(now[node])} of its {had} GPUs in service, under running pods"
                origins = (cluster.gangs[gang].pods.get((pod.role, pod.index)) for gang, pod in hit)
                fault = GpuFault(why=why, gangs=tuple(gang for gang, _ in hit), had=had)
                self._note(node, fault, [origin.uid for origin in origins if origin])

    def _note(self, node: str, fault: GpuFault, uids: list[str]) -> None:
        old = self.faults.get(node)
        gangs, had = {*fault.gangs, *(old.gangs if old else ())}, max(fault.had, old.had if old else 0)
        self.faults[node] = fault.replace(gangs=tuple(sorted(gangs)), had=had)
        if old is None or old.why != fault.why:
            log.warning("unhealthy GPU", extra={"node": node, "why": fault.why})
            self.news |= dict.fromkeys(uids, f"{fault.why}. A restart will avoid that node")


def _gpu_pods(round: Round) -> Iterator[tuple[str, Pod, int]]:
    for gang in round.gangs:
        milli = {role.name: role.milli_gpus for role in gang.roles}
        yield from ((gang.name, pod, milli[pod.role]) for pod in gang.placement if milli[pod.role])
