"""A plan, gang by gang: the places that each is to get, and the pods that must go first."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import zip_longest

from closeknit.adapters.kubernetes import Translation
from closeknit.binder.journal.records import Intent
from closeknit.binder.observed.view import lone_owner, pods_of
from closeknit.kube.cache import Cache
from closeknit.kube.client.resources import Object
from closeknit.kube.objects import is_placed
from closeknit.models import Eviction, Plan, Pod, Round
from closeknit.state.gangs.minimum import held_pods

HELD_FOR = 600
"""Seconds, beyond the victims' grace. A Job may take six minutes to replace a pod."""


def intents_of(plan: Plan, round: Round, cluster: Translation, cache: Cache, now: float) -> list[Intent]:
    gangs = {gang.name: gang for gang in round.gangs}
    on_node: dict[str, dict[str, str]] = defaultdict(dict)
    of_gang: dict[str, dict[str, str]] = defaultdict(dict)
    up = round.nodes_up() if plan.evictions else ()
    for eviction in plan.evictions:
        for uid, node in _stopped(eviction, held_pods(gangs[eviction.gang], up), cluster):
            on_node[node][uid] = of_gang[eviction.for_][uid] = eviction.for_
            if eviction.action == "move":
                of_gang[eviction.gang][uid] = eviction.for_

    places = {placement.gang: placement.pods for placement in plan.placements}
    moves = {eviction.gang: eviction.pods for eviction in plan.evictions if eviction.action == "move"}
    intents = []
    for name, pods in (dict.fromkeys(of_gang, ()) | places | moves).items():
        victims = dict(of_gang.get(name, {}))
        for pod in pods:
            victims |= on_node.get(pod.node, {})
        grace = longest_grace(cache.known(victims))
        intent = Intent(gang=name, pods=pods, until=now + grace + HELD_FOR, victims=victims)
        if name in moves:
            owner = lone_owner(cache, cluster, name)
            intent = intent.replace(moved=gangs[name].replace(placement=()), owner=owner)
        intents.append(aligned(intent, cluster))
    return intents


def longest_grace(pods: Iterable[Object]) -> float:
    return float(max((pod["spec"].get("terminationGracePeriodSeconds", 30) for pod in pods), default=0))


def victims_in(intents: Iterable[Intent]) -> dict[str, str]:
    return {uid: gang for intent in intents for uid, gang in intent.victims.items()}


def planned_victims(intents: Iterable[Intent], cluster: Translation, cache: Cache) -> set[str]:
    """The pods that are still to be evicted for another gang. A broken gang's own need no permission."""
    causes = victims_in(intents)
    pods = ((pod.uid, gang) for gang in set(causes.values()) for pod in pods_of(cluster, gang))
    own = {uid for uid, gang in pods if causes.get(uid) == gang}
    return {uid for uid in causes.keys() - own if (pod := cache.get(uid)) and is_placed(pod)}


def _stopped(eviction: Eviction, held: tuple[Pod, ...], cluster: Translation) -> list[tuple[str, str]]:
    listed = {(pod.role, pod.index) for pod in eviction.stops(held) if eviction.action == "preempt"}
    pods = cluster.gangs[eviction.gang].pods
    return [(pod.uid, pod.node) for key, pod in pods.items() if pod.node and (key in listed or not listed)]


def aligned(intent: Intent, cluster: Translation) -> Intent:
    """Each place follows its pod, whose role and index can change, as when its volume is given a node."""
    origins = cluster.gangs[intent.gang].pods if intent.gang in cluster.gangs else {}
    keys = {pod.uid: key for key, pod in origins.items() if pod.uid not in intent.victims}
    is_complete = len(keys) >= len(intent.pods)  # until then, a moved gang's new pods change indexes
    pods, uids = [], []
    for place, uid in zip_longest(intent.pods, intent.uids):
        if uid in keys and keys[uid] != (place.role, place.index):
            place = place.replace(**dict(zip(("role", "index"), keys[uid], strict=True)))
        pod = origins.get((place.role, place.index))
        pods.append(place)
        uids.append(pod.uid if pod and (uid or is_complete) else None)
    return intent.replace(pods=tuple(pods), uids=tuple(uids))
