"""What one look at the cluster does not tell: which gangs have lost a member, and which are restarting."""

import math

from closeknit.adapters.kubernetes import GangOrigin, Translation
from closeknit.adapters.kubernetes.objects.kinds import NODE
from closeknit.binder.journal.records import Memory
from closeknit.binder.observed.view import pods_of
from closeknit.kube.cache import Cache
from closeknit.kube.objects import created_at
from closeknit.models import Gang, Round
from closeknit.state.gangs.minimum import has_minimum

_RESTART_WITHIN = 600.0
_NEXT_POD_WITHIN = 3.0
"""Seconds after which a controller is taken to make no more pods, as when a ResourceQuota stops it."""
_OUTAGE_NODES, _OUTAGE_SHARE = 3, 0.55
"""As for Kubernetes' node controller: when so many nodes are silent, the fault is not likely to be theirs."""


class GangHistory:
    def __init__(self, cache: Cache, memory: Memory) -> None:
        self.broken, self.stopped = dict(memory.broken), dict(memory.stopped)
        self.growing = set(memory.growing)
        self.is_outage = False
        self._cache = cache
        self._running: dict[str, GangOrigin] = {}
        """The gangs with a bound pod, as last seen."""
        self._found_short: set[str] = set()
        """Those of them that were short of their minimum when first seen, and still are."""
        self._with_peers: set[str] = set()
        """Those of them that have had several pods. They may go one by one."""
        self._arriving: dict[str, float] = {}

    def follow(self, cluster: Translation, now: float) -> None:
        nodes, known = cluster.round.nodes_up(), len(self._cache.all(NODE))
        self.is_outage = known - len(nodes) >= max(_OUTAGE_NODES, _OUTAGE_SHARE * known)
        earlier, self._running, self._arriving = self._running, {}, {}
        for gang in cluster.round.gangs:
            if not (origin := cluster.gangs[gang.name]).ours:
                continue
            if gang.placement:
                self._running[gang.name] = origin
                if origin is not (last := earlier.get(gang.name)) and not origin.in_doubt:
                    self._track(gang, origin, last, nodes, now)
            elif origin.arriving and (until := self._newest(cluster, gang) + _NEXT_POD_WITHIN) > now:
                self._arriving[gang.name] = until
        running = self._running
        self.growing &= running.keys()
        self._found_short &= running.keys()
        self.broken = {name: at for name, at in self.broken.items() if name in running}
        if self.is_outage:
            self.broken = dict.fromkeys(self.broken, now)
        self.stopped |= dict.fromkeys(self._with_peers - running.keys(), now)
        self._with_peers &= running.keys()
        self._with_peers |= {name for name, one in running.items() if len(one.pods) > 1 or one.interrupted}
        for name, at in list(self.stopped.items()):
            if name in running or (name not in cluster.gangs and now >= at + _RESTART_WITHIN):
                del self.stopped[name]

    def _track(
        self, gang: Gang, origin: GangOrigin, last: GangOrigin | None, nodes: set[str], now: float
    ) -> None:
        if has_minimum(gang, nodes):
            self.broken.pop(gang.name, None)
            self.growing.discard(gang.name)
            self._found_short.discard(gang.name)
            return
        pods = origin.pods.values()
        has_lost = bool(origin.interrupted) or any(pod.node and pod.node not in nodes for pod in pods)
        if last:
            there = {*(pod.uid for pod in pods), *origin.finished}
            has_lost |= any(pod.node and pod.uid not in there for pod in last.pods.values())
        elif gang.name not in self.growing:
            self._found_short.add(gang.name)
        if gang.name in self._found_short:  # a pod that went unseen may have finished, unless it is replaced
            has_lost |= not all(pod.node for pod in pods)
        if has_lost and sum(role.minimum for role in gang.roles) > 1:
            self.broken.setdefault(gang.name, now)
            self.growing.discard(gang.name)
        elif gang.name not in self.broken and gang.name not in self._found_short:
            self.growing.add(gang.name)

    def _newest(self, cluster: Translation, gang: Gang) -> float:
        pods = self._cache.known(pod.uid for pod in pods_of(cluster, gang.name))
        return max(map(created_at, pods), default=0)

    def overdue(self, cluster: Translation, now: float) -> list[str]:
        timeout = cluster.round.options.repair_timeout
        late = (name for name, since in self.broken.items() if now >= since + timeout)
        return [name for name in late if not cluster.gangs[name].in_doubt and not self.is_outage]

    def next_change(self, round: Round, now: float) -> float:
        deadlines = (since + round.options.repair_timeout for since in self.broken.values())
        return min((at for at in (*deadlines, *self._arriving.values()) if at > now), default=math.inf)

    def amend(self, cluster: Translation, now: float) -> Round:
        """Only a gang that has lost a member is overdue, and only if its pods would be made again."""
        round, overdue = cluster.round, set(self.overdue(cluster, now))

        def amended(gang: Gang) -> Gang:
            if gang.name in overdue and all(pod.recreated for pod in pods_of(cluster, gang.name)):
                return gang.replace(overdue=True, waited=max(gang.waited, now - self.broken[gang.name]))
            if gang.placement and gang.waited >= round.options.repair_timeout:
                return gang.replace(overdue=False)
            if gang.name in self._arriving and not gang.hold:
                return gang.replace(hold="its pods are still being made")
            if gang.name in self.stopped:
                return gang.replace(topology=gang.topology.replace(patience=0))
            return gang

        return round.replace(gangs=tuple(map(amended, round.gangs)))
