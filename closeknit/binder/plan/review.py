"""Intents that wait for victims, new pods or volumes: which can be bound now, and which are given up."""

import logging

from closeknit.adapters.kubernetes import Translation
from closeknit.adapters.kubernetes.objects.kinds import VOLUME_CLAIM
from closeknit.adapters.kubernetes.volumes.claims import is_bound
from closeknit.binder.actuate.direct.garbage_collect import sweep
from closeknit.binder.context import LeaderContext
from closeknit.binder.journal.records import Intent
from closeknit.binder.observed.view import is_ours, pods_of
from closeknit.binder.plan.intents import aligned, planned_victims
from closeknit.binder.plan.recheck import violations
from closeknit.kube.objects import controller_of, has_ended, node_of
from closeknit.models import Gang
from closeknit.solver.api import Solver

log = logging.getLogger(__name__)

_SETTLE = 10.0
"""Seconds for the victims' claims to be freed once their pods are gone, and for the last new pods to come."""


def review(term: LeaderContext, solver: Solver, found: Translation, now: float) -> list[Intent]:
    """The intents that can be bound."""
    intents, before = term.journal.intents, len(term.journal.intents)
    if not intents:
        return []
    gangs = {gang.name: gang for gang in found.round.gangs}
    nodes = {node.name for node in found.round.nodes}
    _follow_successors(term, found, gangs)
    intents |= {name: aligned(intent, found) for name, intent in intents.items()}
    ready = {}
    for intent in list(intents.values()):
        gang = gangs.get(intent.gang)
        if now >= intent.until:
            _give_up(term, intent, "they could not be used in time")
        elif intent.pods and not intent.moved and not (gang and pods_of(found, gang.name)):
            _give_up(term, intent, "it has no pods any more")
        elif not nodes.issuperset(pod.node for pod in intent.pods):
            _give_up(term, intent, "one of their nodes is gone")
        elif any(_is_there(term, uid, nodes) for uid in intent.victims):
            if not term.settings.evictions_per_hour and planned_victims([intent], found, term.cache):
                _give_up(term, intent, "evictions are no longer allowed")
        elif not intent.pods or not (rest := _unbound(intent, found)).pods:
            del intents[intent.gang]
        elif intent.moved and (gang is None or gang.hold):
            continue
        elif not intent.selected or _has_volumes(term, rest, found, now):
            ready[intent.gang] = rest
    held = [intent for intent in intents.values() if intent.gang not in ready]
    broken = (
        {gang: one.message for gang, one in violations(solver, found, ready.values(), held).items()}
        if ready
        else {}
    )
    for name, intent in list(ready.items()):
        missing = any((pod.role, pod.index) not in found.gangs[name].pods for pod in intent.pods)
        if name in broken or missing:
            del ready[name]
            if intent.victims:
                term.journal.amend(intent, until=min(intent.until, now + _SETTLE))
            else:
                _give_up(term, intent, broken.get(name, "a pod is missing"))
    if len(intents) < before:
        sweep(term)
    return list(ready.values())


def _is_there(term: LeaderContext, uid: str, nodes: set[str]) -> bool:
    pod = term.cache.get(uid)
    return pod is not None and not has_ended(pod) and node_of(pod) in nodes


def _unbound(intent: Intent, found: Translation) -> Intent:
    """A binder that was killed may have bound some of its pods."""
    origins = found.gangs[intent.gang].pods if intent.gang in found.gangs else {}
    bound = {key for key, pod in origins.items() if pod.node}
    left = [at for at, pod in enumerate(intent.pods) if (pod.role, pod.index) not in bound]
    fields = {"pods": tuple(intent.pods[at] for at in left), "uids": tuple(intent.uids[at] for at in left)}
    return intent.model_copy(update=fields)


def _has_volumes(term: LeaderContext, intent: Intent, found: Translation, now: float) -> bool:
    """A claim is on offer again if its provisioner has refused the node, or its volume has gone."""
    origins, bound = found.gangs[intent.gang].pods, True
    for place in intent.pods:
        pod = origins.get((place.role, place.index))
        for name in [(pod.namespace, claim) for claim in pod.volumes] if pod else ():
            if name in found.offers:
                why = f"volume {name[1]} could not be provisioned for {place.node}"
                term.backoff.refuse(intent.gang, why, now, place.node)
                _give_up(term, intent, why)
                return False
            claim = term.cache.named(VOLUME_CLAIM, "/".join(name))
            bound &= not claim or is_bound(claim)
    return bound


def _follow_successors(term: LeaderContext, found: Translation, gangs: dict[str, Gang]) -> None:
    """The pod that replaces a lone one may have another name, and so be another gang."""
    intents = term.journal.intents
    orphans = {one.owner: one for one in intents.values() if one.owner and not is_ours(found, one.gang)}
    for name, gang in gangs.items() if orphans else ():
        pods = pods_of(found, name)
        if len(pods) == 1 and not gang.placement and name not in intents:
            pod = term.cache.get(pods[0].uid)
            if intent := orphans.pop((pod and controller_of(pod)) or "", None):
                del intents[intent.gang]
                intents[name] = intent.model_copy(update={"gang": name})


def _give_up(term: LeaderContext, intent: Intent, why: str) -> None:
    del term.journal.intents[intent.gang]
    log.warning("gave up places", extra={"gang": intent.gang, "why": why})
