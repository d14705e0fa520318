"""Verify planned places against the cluster as it is now: which can be bound, and which are given up."""

import logging
from collections.abc import Collection, Iterable, Mapping

from closeknit.adapters.kubernetes import Translation
from closeknit.adapters.kubernetes.objects.kinds import VOLUME_CLAIM
from closeknit.adapters.kubernetes.volumes.claims import is_bound
from closeknit.binder.context import PassContext
from closeknit.binder.journal.records import Intent
from closeknit.binder.observed.view import is_ours, lone_owner, pods_of
from closeknit.binder.plan.intents import aligned, planned_victims
from closeknit.binder.plan.overlay import with_intents
from closeknit.kube.objects import has_ended, node_of
from closeknit.models import Gang, Placement, Plan
from closeknit.solver.api import Solver

log = logging.getLogger(__name__)

_WHOSE_TURN = ("patience", "reservations", "spares")
"""The plan has settled these."""
_SETTLE = 10.0
"""Seconds for the victims' claims to be freed once their pods are gone, and for the last new pods to come."""


def violations(
    solver: Solver, cluster: Translation, ready: Collection[Intent], held: Collection[Intent]
) -> dict[str, str]:
    """By gang, a rule that binding it would break, beside the other ready ones and the held places."""
    solver.follow(with_intents(cluster.round, cluster, held))
    plan = Plan(placements=tuple(Placement(gang=intent.gang, pods=intent.pods) for intent in ready))
    found = solver.verifier().verify(plan).violations
    return {one.gang: one.message for one in reversed(found) if one.rule not in _WHOSE_TURN}


def overfilled_by(gangs: Iterable[Gang], solver: Solver, cluster: Translation) -> Mapping[str, list[str]]:
    """By node, what their bound pods take too much of."""
    solver.follow(cluster.round.replace(gangs=tuple(gangs)))
    return solver.verifier().overfilled


def ready_intents(context: PassContext, cluster: Translation, now: float) -> list[Intent]:
    """Of those that wait for victims, new pods or volumes. The hopeless and the done leave the journal."""
    intents = context.journal.intents
    if not intents:
        return []
    gangs = {gang.name: gang for gang in cluster.round.gangs}
    nodes = cluster.round.nodes_up()
    _follow_successors(context, cluster, gangs)
    intents |= {name: aligned(intent, cluster) for name, intent in intents.items()}
    ready = {}
    for intent in list(intents.values()):
        gang = gangs.get(intent.gang)
        if now >= intent.until:
            _give_up(context, intent, "they could not be used in time")
        elif intent.pods and not intent.moved and not (gang and pods_of(cluster, gang.name)):
            _give_up(context, intent, "it has no pods any more")
        elif not nodes.issuperset(pod.node for pod in intent.pods):
            _give_up(context, intent, "one of their nodes is gone")
        elif any(_is_there(context, uid, nodes) for uid in intent.victims):
            if not context.settings.evictions_per_hour and planned_victims([intent], cluster, context.cache):
                _give_up(context, intent, "evictions are no longer allowed")
        elif not intent.pods or not (rest := _unbound(intent, cluster)).pods:
            del intents[intent.gang]
        elif intent.moved and (gang is None or gang.hold):
            continue
        elif not intent.selected or _has_volumes(context, rest, cluster, now):
            ready[intent.gang] = rest
    held = [intent for intent in intents.values() if intent.gang not in ready]
    broken = violations(context.solver, cluster, ready.values(), held) if ready else {}
    for name, intent in list(ready.items()):
        missing = any((pod.role, pod.index) not in cluster.gangs[name].pods for pod in intent.pods)
        if name in broken or missing:
            del ready[name]
            if intent.victims:
                context.journal.amend(intent, until=min(intent.until, now + _SETTLE))
            else:
                _give_up(context, intent, broken.get(name, "a pod is missing"))
    return list(ready.values())


def _is_there(context: PassContext, uid: str, nodes: set[str]) -> bool:
    pod = context.cache.get(uid)
    return pod is not None and not has_ended(pod) and node_of(pod) in nodes


def _unbound(intent: Intent, cluster: Translation) -> Intent:
    """A binder that was killed may have bound some of its pods."""
    origins = cluster.gangs[intent.gang].pods if intent.gang in cluster.gangs else {}
    bound = {key for key, pod in origins.items() if pod.node}
    left = [at for at, pod in enumerate(intent.pods) if (pod.role, pod.index) not in bound]
    return intent.replace(pods=tuple(intent.pods[n] for n in left), uids=tuple(intent.uids[n] for n in left))


def _has_volumes(context: PassContext, intent: Intent, cluster: Translation, now: float) -> bool:
    """A claim is on offer again if its provisioner has refused the node, or its volume has gone."""
    origins, bound = cluster.gangs[intent.gang].pods, True
    for place in intent.pods:
        pod = origins.get((place.role, place.index))
        for name in [(pod.namespace, claim) for claim in pod.volumes] if pod else ():
            if name in cluster.offers:
                why = f"volume {name[1]} could not be provisioned for {place.node}"
                context.backoff.refuse(intent.gang, why, now, place.node)
                _give_up(context, intent, why)
                return False
            claim = context.cache.named(VOLUME_CLAIM, "/".join(name))
            bound &= not claim or is_bound(claim)
    return bound


def _follow_successors(context: PassContext, cluster: Translation, gangs: dict[str, Gang]) -> None:
    """The pod that replaces a lone one may have another name, and so be another gang."""
    intents = context.journal.intents
    orphans = {one.owner: one for one in intents.values() if one.owner and not is_ours(cluster, one.gang)}
    for name, gang in gangs.items() if orphans else ():
        is_new = not gang.placement and name not in intents
        if is_new and (intent := orphans.pop(lone_owner(context.cache, cluster, name) or "", None)):
            del intents[intent.gang]
            intents[name] = intent.replace(gang=name)


def _give_up(context: PassContext, intent: Intent, why: str) -> None:
    del context.journal.intents[intent.gang]
    log.warning("gave up places", extra={"gang": intent.gang, "why": why})
