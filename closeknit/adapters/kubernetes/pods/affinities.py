"""Pod affinity and anti-affinity, and the nodes that a pod prefers.

Affinity, anti-affinity and spread are matched pod by pod, as kube-scheduler matches them. In the round, each
selector becomes a label, such as `pods of default: app in (web)`.

- Under a required `podAffinity`, company is a pod that matches all terms. The first pod of its kind needs
  none. A gang whose matching pods all state the affinity stays in one domain.
- A required `podAntiAffinity` holds both ways, also for other schedulers' running and nominated pods. A node
  without the key is in no domain.
- `namespaces`, `namespaceSelector`, `matchLabelKeys` and `mismatchLabelKeys` are as in Kubernetes. If the
  files lack the Namespaces that a selector needs, an affinity waits and an anti-affinity takes them all.
- `topologySpreadConstraints` are read with `minDomains`, `nodeAffinityPolicy`, `nodeTaintsPolicy` and
  `matchLabelKeys`. Terminating pods are not counted.
- `ScheduleAnyway` and preferred affinities are preferences. A pod's weights are divided by their greatest
  common divisor. A preference that selects some pods of a role counts all of them.

A gang waits if the key of a required rule cannot be a level: its domains nest neither in the network nor in
the side levels, or one value names several domains of the network.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from operator import and_
from typing import NamedTuple

import orjson

from closeknit.adapters.kubernetes.cluster import ClusterIndex
from closeknit.adapters.kubernetes.drafts import exclusive
from closeknit.adapters.kubernetes.drafts.draft import Draft, Pods, grouped
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, mapping, whole
from closeknit.adapters.kubernetes.objects.node_terms import PREFERRED, REQUIRED, having
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.objects.selectors import Barrier, PodSelector
from closeknit.adapters.kubernetes.pods import spreads
from closeknit.adapters.kubernetes.pods.pod_terms import selector_of

_NEAR, _AWAY, _NODES = "podAffinity", "podAntiAffinity", "nodeAffinity"


class _PodTerm(NamedTuple):
    field: str
    key: str
    selector: PodSelector
    weight: int = 0
    """0 if it is required."""
    is_only_key: bool = True


def describe(draft: Draft) -> None:
    injected = {pod: list(terms) for pod, terms in draft.node_terms.items()}
    _state(draft, only_repelling=False)
    spreads.describe(draft, injected)


def describe_repelling(draft: Draft) -> None:
    """A pod that we do not place matters only for whom it keeps away."""
    _state(draft, only_repelling=True)


def _state(draft: Draft, only_repelling: bool) -> None:
    carriers: dict[_PodTerm, list[PodInfo]] = {}
    known: dict[bytes, tuple[list[_PodTerm], list[Raw]]] = {}
    for pod in draft.pods:
        if affinity := mapping(pod.spec, "affinity"):
            spelled = orjson.dumps(affinity)
            spelled += orjson.dumps(pod.labels) if b"atchLabelKeys" in spelled else b""
            if spelled not in known:
                known[spelled] = (list(_repelling(draft, pod)), []) if only_repelling else _read(draft, pod)
            terms, nodes = known[spelled]
            if nodes:
                draft.preferred_nodes.setdefault(pod, []).extend(nodes)
            for term in terms:
                attracts = term.field == _NEAR
                if term.weight or not exclusive.implies(draft, pod, term.key, term.selector, attracts):
                    carriers.setdefault(term, []).append(pod)
    for term, pods in carriers.items():
        matching = [pod for pod in draft.pods if term.selector.selects(pod)]
        (_attract if term.field == _NEAR else _repel)(draft, term, list(dict.fromkeys(pods)), matching)


def _read(draft: Draft, pod: PodInfo) -> tuple[list[_PodTerm], list[Raw]]:
    """Its terms about pods, and its preferred terms about nodes.

    Weights are in their lowest terms, so that a lone preference costs what any other of the round does.
    """
    affinity = mapping(pod.spec, "affinity")
    stated = {field: entries(mapping(affinity, field), PREFERRED) for field in (_NEAR, _AWAY, _NODES)}
    unit = math.gcd(*(_weight(one) for own in stated.values() for one in own))
    terms = [*_attracting(draft, pod), *_repelling(draft, pod)]
    for field in (_NEAR, _AWAY):
        for one in stated[field]:
            term = mapping(one, "podAffinityTerm")
            if selector := selector_of(draft, pod, term):
                terms.append(_PodTerm(field, str(term["topologyKey"]), selector, _weight(one) // unit))
    preferred = stated[_NODES]
    nodes = [{"weight": _weight(one) // unit, "preference": mapping(one, "preference")} for one in preferred]
    return terms, nodes


def _weight(preferred: Raw) -> int:
    return whole(preferred, "weight", 1, 1)


def _attracting(draft: Draft, pod: PodInfo) -> Iterator[_PodTerm]:
    """Only a pod that matches all of the terms is company for any."""
    terms = entries(mapping(pod.spec, "affinity", _NEAR), REQUIRED)
    selectors = [one for term in terms if (one := selector_of(draft, pod, term, attracts=True))]
    if len(selectors) < len(terms):
        draft.wait(f"its {_NEAR} has no labelSelector, and so matches no pod")
        return
    keys = dict.fromkeys(str(term["topologyKey"]) for term in terms)
    for key in keys:
        yield _PodTerm(_NEAR, key, replace(reduce(and_, selectors), certain=True), 0, len(keys) == 1)


def _repelling(draft: Draft, pod: PodInfo) -> Iterator[_PodTerm]:
    for term in entries(mapping(pod.spec, "affinity", _AWAY), REQUIRED):
        if selector := selector_of(draft, pod, term):
            yield _PodTerm(_AWAY, str(term["topologyKey"]), selector)


def _attract(draft: Draft, term: _PodTerm, pods: Pods, matching: Pods) -> None:
    if (level := draft.level(term.key, not term.weight, _NEAR)) is None:
        return
    carrying = set(pods)
    involved = list(dict.fromkeys([*pods, *matching]))
    if matching and len(involved) > 1:
        # Beside pods of its own that need no company, one domain is the likeliest way, and not the only one.
        must = not term.weight and carrying.issuperset(matching)
        draft.together(involved, level, must, _NEAR, term.weight or 1)
    if term.weight:
        if not matching or not carrying.isdisjoint(matching):
            draft.relate("affinity", pods, term.selector, level, False, _NEAR, weight=term.weight)
        return
    if level.label:
        draft.confine(pods, *having([level.label]))
    lacking = bool(level.label) and term.is_only_key
    draft.relate("affinity", pods, term.selector, level, True, _NEAR, byPod=True, ignoreMissingLevel=lacking)


def _repel(draft: Draft, term: _PodTerm, pods: Pods, matching: Pods) -> None:
    required, weight, level = not term.weight, term.weight or 1, draft.tracker.level(term.key)
    if level.is_absent:
        draft.warn(f"its {_AWAY} keeps no pods apart: {level.fault}")
        return
    if required and (level.fault or level.split):
        draft.wait(f"{_AWAY} cannot be honoured: {level.fault or level.split}")
        bound = frozenset(pod.node for pod in pods if pod.node)
        beside = draft.tracker.ask(_beside, draft.tracker.cluster, term.key, bound)
        draft.tracker.needs[Barrier(term.selector, beside)] = None
        return
    carrying, matched = set(pods), set(matching)
    sides = grouped(draft.pods, lambda pod: (pod in carrying, pod in matched))
    if len(both := sides.get((True, True), [])) > 1:
        draft.apart([both], level, required, _AWAY, weight)
    if len(sets := [own for side, own in sides.items() if any(side)]) > 1:
        draft.apart(sets, level, required, _AWAY, weight)
    more: Raw = {"weight": weight, "byPod": not required, "ignoreMissingLevel": bool(level.label)}
    draft.relate("antiAffinity", pods, term.selector, level, required, _AWAY, **more)


def _beside(cluster: ClusterIndex, key: str, nodes: frozenset[str]) -> frozenset[str]:
    """The nodes that share a value of the label with one of these."""
    values = {cluster.hosts[node].labels.get(key) for node in nodes if node in cluster.hosts} - {None}
    hosts = cluster.hosts.values() if values else ()
    return frozenset(host.name for host in hosts if host.labels.get(key) in values)
