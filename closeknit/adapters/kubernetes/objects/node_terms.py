"""Node affinity, in the spelling that Kubernetes and the round share."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import product

import orjson

from closeknit.adapters.kubernetes.objects.fields import Raw, entries, mapping

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
MAX_TERMS = 256
_MATCHES = ("matchExpressions", "matchFields")

Terms = list[Raw]
"""A node must meet one of them."""


def required_by(spec: Raw) -> list[Terms]:
    """A node must meet one term of each list."""
    affinity = mapping(spec, "affinity", "nodeAffinity")
    if affinity.get(REQUIRED) is None:
        return []
    return [entries(mapping(affinity, REQUIRED), "nodeSelectorTerms")]


def having(labels: list[str]) -> list[Terms]:
    return terms_of_selector({}, [{"key": label, "operator": "Exists"} for label in labels])


def affinity_of(lists: list[Terms]) -> Raw:
    return {REQUIRED: {"nodeSelectorTerms": _all_of(orjson.dumps(lists))}} if lists else {}


@lru_cache(maxsize=1024)
def _all_of(spelled: bytes) -> list[Raw]:
    """One list of terms, of which a node meets one just if it meets one of each list."""
    lists = list({orjson.dumps(terms): terms for terms in orjson.loads(spelled)}.values())
    found: list[Raw] = lists[0]
    for terms in lists[1:]:
        if len(found) * len(terms) > MAX_TERMS:
            raise ValueError(f"its node affinity and volumes make more than the limit of {MAX_TERMS} terms")
        found = [_both(one, other) for one, other in product(found, terms)]
    return found


def _both(one: Raw, other: Raw) -> Raw:
    if not any(one.values()) or not any(other.values()):
        return {}
    return {key: entries(one, key) + entries(other, key) for key in _MATCHES}


def only_node(name: str) -> Terms:
    return named("In", [name])


def named(operator: str, nodes: Iterable[str]) -> Terms:
    return [{"matchFields": [{"key": "metadata.name", "operator": operator, "values": sorted(nodes)}]}]


def spell_terms(lists: list[Terms]) -> str:
    """The first term of each list."""
    needs = [one for terms in lists for key in _MATCHES for one in entries(terms[0], key)]
    words = ((one["key"], one["operator"], ", ".join(map(str, one.get("values") or ()))) for one in needs)
    return " and ".join(" ".join(own).strip().replace(" In ", " is ", 1)[:200] for own in words)


def terms_of_selector(labels: Mapping[str, str], needs: Iterable[Raw] = ()) -> list[Terms]:
    needs = [*({"key": key, "operator": "In", "values": [value]} for key, value in labels.items()), *needs]
    return [[{"matchExpressions": needs}]] if needs else []


def labelled(key: str, values: Iterable[str]) -> Terms:
    return [{"matchExpressions": [{"key": key, "operator": "In", "values": sorted(values)}]}]
