"""A namespace's LimitRanges give a container the requests that it does not state."""

from collections.abc import Iterable

from closeknit.adapters.kubernetes.objects.faults import FAULTS, cause_of
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, mapping, quantities

_SOURCES = ("min", "max", "default", "defaultRequest")
"""Of a default request. Each overrules those before it."""


def with_default_requests(spec: Raw, ranges: Iterable[Raw]) -> Raw:
    defaults: Raw = {}
    for raw in ranges:
        try:
            defaults = _defaults(raw) | defaults
        except FAULTS as fault:
            raise ValueError(f"its LimitRange {raw['metadata']['name']}: {cause_of(fault)}") from None
    fields = [field for field in ("containers", "initContainers") if defaults and spec.get(field)]
    return spec | {field: [_filled(one, defaults) for one in entries(spec, field)] for field in fields}


def _defaults(raw: Raw) -> Raw:
    found: Raw = {}
    for limit in entries(mapping(raw, "spec"), "limits"):
        for source in _SOURCES if limit.get("type") == "Container" else ():
            found |= {name: limit[source][name] for name in quantities(limit, source)}
    return found


def _filled(container: Raw, defaults: Raw) -> Raw:
    """Its own limit comes before a default."""
    own = mapping(container, "resources")
    requests = defaults | mapping(own, "limits") | mapping(own, "requests")
    return container | {"resources": own | {"requests": requests}}
