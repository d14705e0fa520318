"""The nodes from which a volume can be used, or for which one can be made."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import product

import orjson

from closeknit.adapters.kubernetes.nodes.hosts import Host
from closeknit.adapters.kubernetes.objects import node_terms
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, mapping, texts
from closeknit.adapters.kubernetes.objects.node_terms import Terms
from closeknit.models import Node, Role
from closeknit.state.cluster.selection import mismatch

Nodes = frozenset[str]

_SUCCESSORS = {
    "topology.kubernetes.io/zone": None,
    "topology.kubernetes.io/region": None,
    "failure-domain.beta.kubernetes.io/zone": "topology.kubernetes.io/zone",
    "failure-domain.beta.kubernetes.io/region": "topology.kubernetes.io/region",
}
"""The labels that confine a volume. A node that lacks an old one is asked for its successor."""


def terms_of_volume(volume: Raw) -> list[Terms]:
    stated = entries(mapping(volume, "spec", "nodeAffinity", "required"), "nodeSelectorTerms")
    return [terms for terms in (stated, _zone_terms(texts(volume["metadata"], "labels"))) if terms]


def _zone_terms(labels: Mapping[str, str]) -> Terms:
    """A node with none of these labels is in a cluster of one zone, and can use any volume."""
    choices = []
    for key, successor in _SUCCESSORS.items():
        if all(values := [value.strip() for value in labels.get(key, "").split("__")]):
            within = {"operator": "In", "values": values}
            choices.append([[within | {"key": key}]])
            if successor:
                choices[-1].append([_lacks(key), within | {"key": successor}])
    if not choices:
        return []
    ways = [[need for needs in way for need in needs] for way in product(*choices)]
    return [{"matchExpressions": needs} for needs in (*ways, list(map(_lacks, _SUCCESSORS)))]


def _lacks(key: str) -> Raw:
    return {"key": key, "operator": "DoesNotExist"}


def terms_of_class(storage_class: Raw) -> list[Terms]:
    terms = [
        {"matchExpressions": [need | {"operator": "In"} for need in entries(term, "matchLabelExpressions")]}
        for term in entries(storage_class, "allowedTopologies")
    ]
    return [terms] if terms else []


def terms_of_pod(spec: Raw) -> list[Terms]:
    return node_terms.terms_of_selector(texts(spec, "nodeSelector")) + node_terms.required_by(spec)


class NodeIndex:
    """Of one set of nodes."""

    def __init__(self, hosts: Mapping[str, Host]) -> None:
        self._hosts = hosts
        self._meeting: dict[bytes, Nodes] = {}
        self._labelled: dict[str, dict[str, list[str]]] = {}

    @cached_property
    def all(self) -> Nodes:
        return frozenset(self._hosts)

    def of(self, lists: Iterable[Terms]) -> Nodes:
        """Those that meet one term of each list."""
        first, *others = [*map(self._of_terms, lists)] or [self.all]
        return first.intersection(*others) if others else first

    def _of_terms(self, terms: Terms) -> Nodes:
        if (key := orjson.dumps(terms)) not in self._meeting:
            role = Role.parse({"name": "volume", "nodeAffinity": node_terms.affinity_of([terms])})
            self._meeting[key] = frozenset(
                name
                for term in terms
                for name in self._likely(term)
                if not mismatch(role, Node.model_construct(name=name, labels=self._hosts[name].labels))
            )
        return self._meeting[key]

    def _likely(self, term: Raw) -> Iterable[str]:
        """A cluster may have a few local volumes for every node, so none is tried against all nodes."""
        for need in entries(term, "matchExpressions"):
            if need["operator"] == "In":
                nodes = self._by_value(str(need["key"]))
                return [name for value in need["values"] for name in nodes.get(str(value), ())]
        return self._hosts

    def _by_value(self, key: str) -> dict[str, list[str]]:
        if key not in self._labelled:
            self._labelled[key] = defaultdict(list)
            for name, host in self._hosts.items():
                if key in host.labels:
                    self._labelled[key][host.labels[key]].append(name)
        return self._labelled[key]
