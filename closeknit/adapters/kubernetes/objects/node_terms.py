"""Node affinity, in the spelling that Kubernetes and the round share."""

from functools import lru_cache
from itertools import product

import orjson

from closeknit.adapters.kubernetes.objects.fields import Raw, entries, mapping

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
MAX_TERMS = 256


def required_by(spec: Raw) -> list[list[Raw]]:
    """A node must meet one term of each list."""
    affinity = mapping(spec, "affinity", "nodeAffinity")
    return (
        [] if affinity.get(REQUIRED) is None else [entries(mapping(affinity, REQUIRED), "nodeSelectorTerms")]
    )


def having(labels: list[str]) -> list[list[Raw]]:
    exists = [{"key": label, "operator": "Exists"} for label in labels]
    return [[{"matchExpressions": exists}]] if exists else []


def affinity_of(lists: list[list[Raw]]) -> Raw:
    return {REQUIRED: {"nodeSelectorTerms": _all_of(orjson.dumps(lists))}} if lists else {}


@lru_cache(maxsize=1024)
def _all_of(spelled: bytes) -> list[Raw]:
    """One list of terms, of which a node meets one just if it meets one of each list."""
    lists = list({orjson.dumps(terms): terms for terms in orjson.loads(spelled)}.values())
    found: list[Raw] = lists[0]
    for terms in lists[1:]:
        if len(found) * len(terms) > MAX_TERMS:
            raise ValueError(f"its node affinity and volumes make more than the limit of {MAX_TERMS} terms")
        found = [
            {key: entries(one, key) + entries(other, key) for key in ("matchExpressions", "matchFields")}
            if any(one.values()) and any(other.values())
            else {}
            for one, other in product(found, terms)
        ]
    return found
