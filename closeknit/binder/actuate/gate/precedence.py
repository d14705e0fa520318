"""Where kube-scheduler would have started a waiting gang, its gate must not keep it from that.

kube-scheduler preempts any pod of lower priority, whatever closeknit may evict. It mixes GPU models. And it
knows no reservations, behind which a gang that Kueue has admitted would be evicted for starting late.
"""

import math
from collections import Counter
from typing import NamedTuple

from closeknit.adapters.kubernetes import Translation
from closeknit.adapters.kubernetes.objects.steering import is_gated
from closeknit.binder.actuate.gate.firmness import has_own_rules
from closeknit.binder.context import LeaderContext
from closeknit.binder.journal.records import Intent
from closeknit.binder.observed.view import pods_of
from closeknit.binder.plan.intents import intents_of
from closeknit.binder.status.growth import lacks_nodes
from closeknit.models import Gang, Plan, Round, Unplaced
from closeknit.solver.api import Solver
from closeknit.state.gangs.age import old_enough
from closeknit.state.gangs.minimum import by_role, is_pending

_LIMITED = ("withinMinRuntime", "evictionsSpent")
"""The causes by which closeknit's own evictions wait, as the operator has asked."""


class Overruled(NamedTuple):
    intents: list[Intent]
    """Their victims are for kube-scheduler to preempt."""
    mixed: set[str]
    """The gangs that have room only on GPUs of several models."""


class Precedence:
    def __init__(self, leader: LeaderContext) -> None:
        self._leader, self._solver = leader, Solver(Round())
        self._seen: Plan | None = None
        self.again_at = math.inf

    def overrule(self, cluster: Translation, round: Round, plan: Plan, now: float) -> Overruled:
        """Once for each plan that starts nothing, and when a wait has become too long."""
        if plan is self._seen and now < self.again_at:
            return Overruled([], set())
        self._seen, self.again_at = plan, math.inf
        if plan.placements or plan.evictions:
            return Overruled([], set())
        unplaced = {one.gang: one for one in plan.unplaced}
        gated = (gang for gang in round.gangs if is_pending(gang) and self._is_gated(gang, cluster))
        waiting = [(gang, unplaced.get(gang.name) or Unplaced(gang=gang.name)) for gang in gated]
        due = [
            gang for gang, why in waiting if why.reason == "reservation" and cluster.gangs[gang.name].admitted
        ]
        short = [gang for gang, why in waiting if self._lacks_room(gang, why, cluster)]
        intents = self._ahead(cluster, round, due, short, now) if due or short else []
        return Overruled(intents, set() if intents else self._mixed(round, short, now))

    def _ahead(
        self, cluster: Translation, round: Round, due: list[Gang], short: list[Gang], now: float
    ) -> list[Intent]:
        priorities = {gang.name: self._priority(cluster, gang.name) for gang in round.gangs}
        running = (gang.name for gang in round.gangs if gang.placement and pods_of(cluster, gang.name))
        lowest = min((priorities[name] for name in running), default=2**31)
        higher = (gang for gang in short if priorities[gang.name] > lowest and _preempts(gang, cluster))
        if not (asking := {gang.name for gang in (*due, *higher)}):
            return []
        kept = (gang for gang in round.gangs if gang.placement or gang.name in asking)
        gangs = tuple(_as_seen(gang, priorities[gang.name], gang.name in asking, cluster) for gang in kept)
        held = tuple(gang.replace(queue=None) for gang in round.held_room)
        other = round.replace(
            gangs=gangs, held_room=held, queues=(), reservations=(), eviction_allowance=None
        )
        plan = self._solve(other)
        if not plan.placements and other.disruption_budgets:  # kube-scheduler keeps them only if it can
            plan = self._solve(other.replace(disruption_budgets=()))
        found, names = intents_of(plan, other, cluster, self._leader.cache, now), {gang.name for gang in due}
        return [intent for intent in found if intent.pods and (intent.victims or intent.gang in names)]

    def _mixed(self, round: Round, short: list[Gang], now: float) -> set[str]:
        """GPUs of one model are waited for a while, if the cluster has enough of any."""
        gpus = Counter[str | None]()
        for machine, nodes in Counter(node.machine for node in round.nodes).items() if short else ():
            for gpu in round.machines[machine].gpus if machine else ():
                gpus[gpu.model] += nodes

        def has_waited(gang: Gang) -> bool:
            if any(role.minimum * role.gpus > max(gpus.values()) for role in gang.roles):
                return True
            if (left := round.options.repair_timeout - gang.waited) > 0:
                self.again_at = min(self.again_at, now + left + 1)
            return left <= 0

        asking = {
            gang.name: gang.replace(roles=tuple(role.replace(mix_models=True) for role in gang.roles))
            for gang in short
            if len(gpus) > 1 and has_waited(gang) and not has_own_rules(gang)
            if not any("mix_models" in role.model_fields_set for role in gang.roles)
        }
        if not asking:
            return set()
        gangs = (asking.get(gang.name) or _standing_by(gang, False) for gang in round.gangs)
        return {one.gang for one in self._solve(round.replace(gangs=tuple(gangs))).placements}

    def _solve(self, round: Round) -> Plan:
        self._solver.follow(round)
        return self._solver.solve(0)

    def _is_gated(self, gang: Gang, cluster: Translation) -> bool:
        waiting = list(
            self._leader.cache.known(pod.uid for pod in pods_of(cluster, gang.name) if not pod.node)
        )
        return bool(waiting) and all(map(is_gated, waiting))

    def _priority(self, cluster: Translation, gang: str) -> int:
        """That of its pods, which need not be its Workload's or its group's."""
        pods = self._leader.cache.known(pod.uid for pod in pods_of(cluster, gang))
        return int(max((pod["spec"].get("priority", 0) for pod in pods), default=0))

    def _lacks_room(self, gang: Gang, why: Unplaced, cluster: Translation) -> bool:
        leader = self._leader
        is_limited = leader.settings.evictions_per_hour and any(one.code in _LIMITED for one in why.causes)
        return not is_limited and lacks_nodes(gang, cluster.gangs[gang.name], why.reason, leader.solver)


def _preempts(gang: Gang, cluster: Translation) -> bool:
    """kube-scheduler preempts nobody for the devices of a claim."""
    return gang.preempts and not any(pod.claims for pod in pods_of(cluster, gang.name))


def _as_seen(gang: Gang, priority: int, asks: bool, cluster: Translation) -> Gang:
    """By kube-scheduler."""
    gang = gang.replace(priority=priority, queue=None, flavors=(), waited=0, overdue=False)
    if not asks:
        return _standing_by(gang, preemptible=bool(pods_of(cluster, gang.name)))
    topology = gang.topology.replace(patience=0)
    return _needing_more(gang).replace(topology=topology, preempts=_preempts(gang, cluster), movable=False)


def _standing_by(gang: Gang, preemptible: bool) -> Gang:
    return old_enough(gang).replace(hold="it is not asked about", preemptible=preemptible, movable=False)


def _needing_more(gang: Gang) -> Gang:
    """A plan preempts only for a minimum. So one that has its own is given one more pod, or slice."""
    held = by_role(gang, gang.placement)
    if any(count < role.minimum for role, count in held):
        return gang
    first, count = next((role, count) for role, count in held if count < role.replicas)
    step = first.slices[0].size if first.slices else 1
    raised = first.replace(min_replicas=(count // step + 1) * step)
    return gang.replace(roles=tuple(raised if role is first else role for role in gang.roles))
