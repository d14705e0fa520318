"""A steered pod waits behind our scheduling gate, is pinned to a node, and is then bound by kube-scheduler.

It is read as its owner wrote it, but as the pod of a scheduler of ours, and from its pinning on as bound.
"""

from closeknit.adapters.kubernetes.objects.fields import Raw, entries, mapping
from closeknit.adapters.kubernetes.objects.node_terms import PREFERRED, REQUIRED, only_node

GATE = "closeknit.io/placement"
STEERED = "closeknit-gate"
"""The scheduler name under which steered pods are read. No pod states it."""
PIN = "binder.closeknit.io/pinned"
"""The annotation `NODE UID`. By the uid, a copy of the pod is not taken for pinned."""


def is_gated(pod: Raw) -> bool:
    return {"name": GATE} in (pod["spec"].get("schedulingGates") or ())


def other_gates(pod: Raw) -> list[Raw]:
    return [gate for gate in entries(pod["spec"], "schedulingGates") if gate.get("name") != GATE]


def pinned_to(pod: Raw) -> str | None:
    metadata = pod["metadata"]
    if not (stated := (metadata.get("annotations") or {}).get(PIN)):
        return None
    node, _, uid = str(stated).partition(" ")
    return node if uid == metadata.get("uid") and not is_gated(pod) else None


def is_steered(pod: Raw) -> bool:
    """kube-scheduler would not bind a pod that names closeknit."""
    return (is_gated(pod) and pod["spec"].get("schedulerName") != "closeknit") or bool(pinned_to(pod))


def pinning(pod: Raw, node: str, is_firm: bool) -> Raw:
    """The merge patch that pins a gated pod and lifts our gate. A pin that is not firm is a preference."""
    affinity = mapping(pod["spec"], "affinity", "nodeAffinity")
    if is_firm:  # a node must meet only one term, so each is narrowed
        terms = entries(mapping(affinity, REQUIRED), "nodeSelectorTerms") or [{}]
        terms = [term | {"matchFields": [*entries(term, "matchFields"), _naming(node)]} for term in terms]
        change: Raw = {REQUIRED: {"nodeSelectorTerms": terms}}
    else:
        change = {PREFERRED: [*entries(affinity, PREFERRED), _preferring(node)]}
    spec = {"affinity": {"nodeAffinity": change}, "schedulingGates": other_gates(pod) or None}
    return {"metadata": {"annotations": {PIN: f"{node} {pod['metadata']['uid']}"}}, "spec": spec}


def is_firmly_pinned(pod: Raw) -> bool:
    node, affinity = pinned_to(pod), mapping(pod["spec"], "affinity", "nodeAffinity")
    return node is not None and _preferring(node) not in entries(affinity, PREFERRED)[-1:]


def as_scheduled(pod: Raw) -> Raw:
    """A steered pod without our gate and our pin, which would make each of a gang's pods a role."""
    spec = pod["spec"] | {"schedulerName": STEERED, "schedulingGates": other_gates(pod)}
    if node := pinned_to(pod):
        affinity = mapping(spec, "affinity") | {"nodeAffinity": _unpinned(pod)}
        spec |= {"affinity": _without_blanks(affinity), "nodeName": spec.get("nodeName") or node}
    return pod | {"spec": _without_blanks(spec)}


def _unpinned(pod: Raw) -> Raw:
    affinity = mapping(pod["spec"], "affinity", "nodeAffinity")
    if not is_firmly_pinned(pod):
        return _without_blanks(affinity | {PREFERRED: entries(affinity, PREFERRED)[:-1]})
    terms = entries(mapping(affinity, REQUIRED), "nodeSelectorTerms")
    terms = [_without_blanks(term | {"matchFields": entries(term, "matchFields")[:-1]}) for term in terms]
    return _without_blanks(affinity | {REQUIRED: {"nodeSelectorTerms": terms} if any(terms) else {}})


def _naming(node: str) -> Raw:
    return dict(only_node(node)[0]["matchFields"][0])


def _preferring(node: str) -> Raw:
    return {"weight": 100, "preference": only_node(node)[0]}


def _without_blanks(fields: Raw) -> Raw:
    return {key: value for key, value in fields.items() if value not in ([], {})}
