"""Pod affinity, anti-affinity and spread constraints."""

from collections.abc import Iterator

import orjson

from closeknit.adapters.kubernetes.draft import Draft, Pods, grouped
from closeknit.adapters.kubernetes.fields import Raw, entries, listed, mapping, texts, whole
from closeknit.adapters.kubernetes.kinds import NAMESPACE
from closeknit.adapters.kubernetes.pods import Member
from closeknit.adapters.kubernetes.selectors import PodSelector, Test, passes, tests_of
from closeknit.adapters.kubernetes.store import Store

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_FIELDS = {"podAffinity": "affinity", "podAntiAffinity": "antiAffinity"}


def describe(draft: Draft, only_repelling: bool = False) -> None:
    """A pod that we do not place matters only for whom it keeps away."""
    carriers: dict[tuple[str, bool, bytes, tuple[Test, ...]], list[Member]] = {}
    for pod in draft.pods:
        for field, required, term in _terms(pod.spec):
            if term.get("labelSelector") is None:
                if field == "podAffinity" and required and not only_repelling:
                    draft.wait("its podAffinity has no labelSelector, and so matches no pod")
            elif not only_repelling or (field == "podAntiAffinity" and required):
                own = [
                    (key, operator, (pod.labels[key],))
                    for keys, operator in (("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn"))
                    for key in listed(term, keys)
                    if key in pod.labels
                ]
                carriers.setdefault((field, required, orjson.dumps(term), tuple(own)), []).append(pod)
    for (field, required, spelled, own_tests), pods in carriers.items():
        term = orjson.loads(spelled)
        tests = tuple(sorted({*tests_of(mapping(term, "labelSelector")), *own_tests}))
        selector = PodSelector(_namespaces(draft, term), tests)
        matching = [pod for pod in draft.pods if selector.selects(pod.namespace, pod.labels)]
        if field in _FIELDS:
            _relate(draft, field, required, term["topologyKey"], selector, pods, matching)
        else:
            _spread(draft, term, required, selector, pods, matching)


def _terms(spec: Raw) -> Iterator[tuple[str, bool, Raw]]:
    affinity = mapping(spec, "affinity")
    for field in _FIELDS if affinity else ():
        yield from ((field, True, term) for term in entries(mapping(affinity, field), REQUIRED))
        for weighted in entries(mapping(affinity, field), PREFERRED):
            yield field, False, mapping(weighted, "podAffinityTerm")
    for term in entries(spec, "topologySpreadConstraints"):
        yield "topologySpreadConstraints", term.get("whenUnsatisfiable") != "ScheduleAnyway", term


def _selected(store: Store, tests: tuple[Test, ...]) -> list[str]:
    labelled = ((name, texts(raw["metadata"], "labels")) for (_, name), raw in store.all(NAMESPACE).items())
    own = "kubernetes.io/metadata.name"
    named: dict[str, Raw] = {value: {} for key, _, values in tests if key == own for value in values}
    named |= labelled
    return sorted(name for name, labels in named.items() if passes(tests, labels | {own: name}))


def _namespaces(draft: Draft, term: Raw) -> tuple[str, ...] | None:
    named = list(map(str, listed(term, "namespaces")))
    if term.get("namespaceSelector") is None:
        return tuple(sorted(named)) or (draft.inquiry.namespace,)
    tests = tests_of(mapping(term, "namespaceSelector"))
    if not tests or not (draft.inquiry.live or draft.inquiry.store.all(NAMESPACE)):
        return None
    return tuple(sorted({*named, *draft.inquiry.ask(_selected, draft.inquiry.store, tests)}))


def _relate(
    draft: Draft, field: str, required: bool, key: str, selector: PodSelector, pods: Pods, matching: Pods
) -> None:
    carrying, matched = set(pods), set(matching)
    sides = grouped(draft.pods, lambda pod: (pod in carrying, pod in matched))
    both = sides.get((True, True), [])
    involved = [pod for pod in draft.pods if pod in carrying or pod in matched]
    if field == "podAffinity" and matching and len(involved) > 1:
        draft.together(involved, key, required, field)
    if field == "podAntiAffinity":
        if len(both) > 1:
            draft.apart([both], key, required, field)
        if len(sets := [own for side, own in sides.items() if any(side)]) > 1:
            draft.apart(sets, key, required, field)
    if field == "podAntiAffinity" or both or not matching:
        draft.relate(_FIELDS[field], pods, selector, key, required, field)


def _spread(
    draft: Draft, term: Raw, required: bool, selector: PodSelector, pods: Pods, matching: Pods
) -> None:
    key, asker = term["topologyKey"], "topologySpreadConstraints"
    if not required:
        if len(matching) > 1:
            draft.apart([matching], key, False, asker)
        draft.relate("antiAffinity", pods, selector, key, False, asker)
        return
    if (level := draft.level(key, True, asker)) is None:
        return
    skew, least = whole(term, "maxSkew", 1, 1), whole(term, "minDomains", 1)
    domains = draft.inquiry.ask(draft.inquiry.cluster.domains, key)
    if 0 < domains < least and len(matching) > domains * skew:
        draft.wait(f"{asker} asks for {least} domains of {key}, and the cluster has {domains}")
    for pod in pods if level.label else ():
        exists = {"key": level.label, "operator": "Exists"}
        draft.node_terms.setdefault(pod, []).append([{"matchExpressions": [exists]}])
    involved = {*pods, *matching}
    draft.relate("spread", [pod for pod in draft.pods if pod in involved], selector, level, True, asker, skew)
