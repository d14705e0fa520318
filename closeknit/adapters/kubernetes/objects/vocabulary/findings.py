"""Find what an object states about its placement and closeknit does not understand, misspelt or new."""

import re
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from functools import lru_cache
from typing import NamedTuple

from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.fields import Raw
from closeknit.adapters.kubernetes.objects.kinds import Kind
from closeknit.adapters.kubernetes.objects.vocabulary.marks import MARKS
from closeknit.adapters.kubernetes.objects.vocabulary.specs import KEYS, OBJECTS, POD, Fields
from closeknit.models.errors import Place, quoted, spell

PLACEMENT_WORDS = (
    *("topolog", "affinit", "placement", "exclusive", "gang", "spread"),
    *("selector", "toleration", "constraint", "numa", "schedul", "subgroup"),
)
"""A name that holds one of these is taken to bear on placement."""
_PLACEMENT = re.compile("|".join(PLACEMENT_WORDS), re.IGNORECASE)
_HOMES = {
    **dict.fromkeys(
        ("nodeSelector", "affinity", "tolerations", "topologySpreadConstraints", "priorityClassName"),
        "in the pod's spec, beside its containers",
    ),
    **dict.fromkeys(("nodeAffinity", "podAffinity", "podAntiAffinity"), "under affinity"),
    **dict.fromkeys(("limits", "requests"), "under a container's resources"),
    **dict.fromkeys(("labels", "annotations"), "under metadata"),
    **dict.fromkeys(("replicas", "parallelism", "minAvailable", "numNodes", "queue"), "elsewhere"),
    "resources": "in a container",
}
_NOT_UNDERSTOOD = "may bear on placement, and closeknit does not understand it."
_READ = [one.prefix + end for one in MARKS for end in one.read.split()]
_KNOWN = {*_READ, *(one.prefix + end for one in MARKS for end in one.harmless.split())}
_UNSUPPORTED = {one.prefix + end for one in MARKS for end in one.unsupported.split()}
_PREFIXED = [key for key in _READ if "/" in key]


class Finding(NamedTuple):
    place: Place
    cause: str
    is_certain: bool
    """False if it may be what a newer controller notes down on the objects that it has started."""

    def __str__(self) -> str:
        return f"{spell(self.place)}: {self.cause}"


def findings(kind: Kind, raw: Raw) -> Iterator[Finding]:
    """An API server has checked the spelling of the fields of an object that has a uid."""
    is_typed = "uid" not in raw["metadata"]
    if fields := OBJECTS.get(kind):
        yield from _within(raw, fields, (), is_typed)
    spec = raw.get("spec")
    if kind is kinds.POD and is_typed and not (type(spec) is dict and spec.get("containers")):
        yield Finding(("spec",), "has no containers.", True)


def has_template(kind: Kind, raw: Raw) -> bool:
    """A pod's template, in a field that is read."""

    def holds(value: object, fields: Fields | None) -> bool:
        if type(value) is list:
            return any(holds(entry, fields) for entry in value)
        if type(value) is not dict or fields is None or fields is POD:
            return fields is POD
        return any(holds(inner, fields.read.get(key) or fields.read.get("*")) for key, inner in value.items())

    return holds(raw, OBJECTS[kind])


def _within(value: object, fields: Fields, place: Place, is_typed: bool) -> Iterator[Finding]:
    if type(value) is list:
        for number, entry in enumerate(value):
            yield from _within(entry, fields, (*place, number), is_typed)
    elif type(value) is dict:
        for key, inner in value.items():
            if fields is KEYS:
                found = _of_mark(str(key))
            elif key in fields.read or "*" in fields.read:
                if own := fields.read.get(key) or fields.read.get("*"):
                    yield from _within(inner, own, (*place, key), is_typed)
                is_beside = "exactly" in value and key not in ("name", "exactly", "firstAvailable")
                found = ("is not used here. It belongs under exactly.", True) if is_beside else None
            else:
                is_set = inner is not None if is_typed else bool(inner)
                found = _of_field(str(key), fields, is_typed) if is_set else None
            if found:
                yield Finding((*place, key), *found)


@lru_cache(maxsize=4096)
def _of_field(key: str, fields: Fields, is_typed: bool) -> tuple[str, bool] | None:
    if key in fields.harmless:
        return None
    if is_typed and key in _HOMES:
        return f"is not used here. It belongs {_HOMES[key]}.", True
    if is_typed and (meant := _nearest(key, fields.read, 0.8)):
        return f"is not used. Did you mean {quoted(meant)}?", True
    bears = bool(_PLACEMENT.search(key))
    return (_NOT_UNDERSTOOD, bears) if bears or fields.is_closed else None


@lru_cache(maxsize=4096)
def _of_mark(key: str) -> tuple[str, bool] | None:
    if key in _UNSUPPORTED:
        return "bears on placement, and is not supported.", True
    if key in _KNOWN:
        return None
    if "." not in key:  # such a key is anybody's, and only these could mean nothing else
        meant = _nearest(key, ("gpu-fraction", "gpu-fraction-num-devices"), 0.9)
        return (f"is not used. Did you mean {quoted(meant)}?", True) if meant else None
    owner = next((one for one in MARKS if one.prefix and key.startswith(one.prefix)), None)
    if meant := _nearest(key, _PREFIXED, 0.95 if owner and not owner.is_closed else 0.92):
        return f"is not used. Did you mean {quoted(meant)}?", True
    bears = bool(owner and _PLACEMENT.search(key.removeprefix(owner.prefix)))
    return (_NOT_UNDERSTOOD, bears) if bears or (owner and owner.is_closed) else None


def _nearest(key: str, known: Collection[str], cutoff: float) -> str | None:
    by_lower = {name.lower(): name for name in known}
    close = get_close_matches(key.lower()[:100], by_lower, n=1, cutoff=cutoff)
    shortened = (name for name in known if len(key) > 12 and name.startswith(key))
    return by_lower[close[0]] if close else next(shortened, None)
