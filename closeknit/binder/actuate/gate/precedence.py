"""Where kube-scheduler would have started a waiting gang, its gate must not keep it from that.

kube-scheduler preempts any pod of lower priority, whatever closeknit may evict. And it knows no reservations,
behind which a gang that Kueue has admitted would be evicted for starting late.
"""

from closeknit.adapters.kubernetes import Translation
from closeknit.adapters.kubernetes.objects.steering import is_gated
from closeknit.binder.context import LeaderContext
from closeknit.binder.journal.records import Intent
from closeknit.binder.observed.view import pods_of
from closeknit.binder.plan.intents import intents_of
from closeknit.binder.status.growth import lacks_nodes
from closeknit.models import Gang, Plan, Round, Unplaced
from closeknit.solver.api import Solver

_LIMITED = ("withinMinRuntime", "evictionsSpent")
"""The causes by which closeknit's own evictions wait, as the operator has asked."""


class Precedence:
    def __init__(self, leader: LeaderContext) -> None:
        self._leader, self._solver = leader, Solver(Round())
        self._seen: Plan | None = None

    def intents(self, cluster: Translation, round: Round, plan: Plan, now: float) -> list[Intent]:
        """Once for each plan that starts nothing. Their victims are for kube-scheduler to preempt."""
        is_new, self._seen = plan is not self._seen, plan
        if not is_new or plan.placements or plan.evictions:
            return []
        gangs = {gang.name: gang for gang in round.gangs}
        waiting = [
            one for one in plan.unplaced if one.gang in gangs and self._is_gated(gangs[one.gang], cluster)
        ]
        if not waiting:
            return []
        priorities = {name: self._priority(cluster, name) for name in gangs}
        running = (name for name, gang in gangs.items() if gang.placement and pods_of(cluster, name))
        lowest = min((priorities[name] for name in running), default=2**31)
        due = {
            one.gang for one in waiting if one.reason == "reservation" and cluster.gangs[one.gang].admitted
        }
        higher = (one for one in waiting if priorities[one.gang] > lowest)
        asking = due | {one.gang for one in higher if self._would_preempt(gangs[one.gang], one, cluster)}
        if not asking:
            return []
        seen = (_as_seen(gang, priorities[name], name in asking, cluster) for name, gang in gangs.items())
        kept = tuple(gang for gang in seen if gang.placement or gang.name in asking)
        held = tuple(gang.replace(queue=None) for gang in round.held_room)
        other = round.replace(gangs=kept, held_room=held, queues=(), reservations=(), eviction_allowance=None)
        found = self._solve(other, cluster, now)
        if not found and other.disruption_budgets:  # kube-scheduler keeps them only if it can
            found = self._solve(other.replace(disruption_budgets=()), cluster, now)
        return [intent for intent in found if intent.victims or intent.gang in due]

    def _solve(self, round: Round, cluster: Translation, now: float) -> list[Intent]:
        self._solver.follow(round)
        intents = intents_of(self._solver.solve(0), round, cluster, self._leader.cache, now)
        return [intent for intent in intents if intent.pods]

    def _is_gated(self, gang: Gang, cluster: Translation) -> bool:
        waiting = list(
            self._leader.cache.known(pod.uid for pod in pods_of(cluster, gang.name) if not pod.node)
        )
        return not gang.hold and bool(waiting) and all(map(is_gated, waiting))

    def _priority(self, cluster: Translation, gang: str) -> int:
        """That of its pods, which need not be its Workload's or its group's."""
        pods = self._leader.cache.known(pod.uid for pod in pods_of(cluster, gang))
        return int(max((pod["spec"].get("priority", 0) for pod in pods), default=0))

    def _would_preempt(self, gang: Gang, waits: Unplaced, cluster: Translation) -> bool:
        leader = self._leader
        if leader.settings.evictions_per_hour and any(one.code in _LIMITED for one in waits.causes):
            return False
        lacks_room = lacks_nodes(gang, cluster.gangs[gang.name], waits.reason, leader.solver)
        return lacks_room and _preempts(gang, cluster)


def _preempts(gang: Gang, cluster: Translation) -> bool:
    """kube-scheduler preempts nobody for the devices of a claim."""
    return gang.preempts and not any(pod.claims for pod in pods_of(cluster, gang.name))


def _as_seen(gang: Gang, priority: int, asks: bool, cluster: Translation) -> Gang:
    """By kube-scheduler."""
    gang = gang.replace(priority=priority, queue=None, flavors=(), movable=False, waited=0, overdue=False)
    if asks:
        return gang.replace(topology=gang.topology.replace(patience=0), preempts=_preempts(gang, cluster))
    can_go = bool(pods_of(cluster, gang.name))
    return gang.replace(hold="it is not asked about", preemptible=can_go, ran_for=None, min_runtime=0)
