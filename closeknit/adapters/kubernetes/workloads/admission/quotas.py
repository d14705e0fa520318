"""A namespace's ResourceQuotas let the manifests' pods be made one by one, until they are used up."""

from collections import defaultdict
from contextlib import suppress

from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.faults import FAULTS, cause_of
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, listed, mapping, quantities
from closeknit.adapters.kubernetes.objects.pods import OVER_QUOTA
from closeknit.adapters.kubernetes.objects.requests import Amounts, requests_of
from closeknit.adapters.kubernetes.objects.selectors import passes, tests_of
from closeknit.adapters.kubernetes.objects.store import Name, Store, has_ended
from closeknit.models.units import format_quantity

_COMPUTE = ("cpu", "memory")
_MUST_BE_STATED = {prefix + name for prefix in ("", "requests.", "limits.") for name in _COMPUTE}
_SCOPES = ("Terminating", "NotTerminating", "BestEffort", "NotBestEffort", "PriorityClass")


def keep_quotas(store: Store) -> None:
    quotas: dict[str, dict[str, Raw]] = defaultdict(dict)
    for (namespace, own), raw in sorted(store.all(kinds.RESOURCE_QUOTA).items()):
        quotas[namespace][own] = raw
    used: dict[Name, Amounts] = defaultdict(lambda: defaultdict(float))
    new = []
    for name, pod in store.all(kinds.POD).items() if quotas else ():
        with suppress(*FAULTS):  # reading the pod reports it, or the first new pod
            if name[0] not in quotas or has_ended(pod):
                continue
            usage, is_known = _usage(pod["spec"]), "uid" in pod["metadata"]
            if not is_known and not pod["spec"].get("nodeName"):
                new.append((name, pod, usage))
                continue
            for own, quota in quotas[name[0]].items():
                if not (is_known and mapping(quota, "status", "used")) and _covers(quota, pod["spec"], usage):
                    _add(used[name[0], own], usage)
    for name, pod, usage in new:
        covering = []
        for own, quota in quotas[name[0]].items():
            try:
                covering += [own] * (covers := _covers(quota, pod["spec"], usage))
                cause = _refusal(quota, used[name[0], own], usage) if covers else None
            except FAULTS as fault:
                cause = cause_of(fault)
            if cause:
                refusal = f"the ResourceQuota {own} refuses pod {name[1]}: {cause}"
                store.put_as(kinds.POD, name, pod | {OVER_QUOTA: refusal})
                break
        else:
            for own in covering:
                _add(used[name[0], own], usage)


def _add(used: Amounts, usage: Amounts) -> None:
    for key, amount in usage.items():
        used[key] += amount


def _usage(spec: Raw) -> Amounts:
    """By the keys of a quota. Of extended resources, only `requests.` counts."""

    def limited(holder: Raw) -> Raw:
        return holder | {"resources": {"requests": mapping(holder, "resources", "limits")}}

    containers = {key: [*map(limited, entries(spec, key))] for key in ("containers", "initContainers")}
    requests, limits = requests_of({}, spec).amounts, requests_of({}, limited(spec) | containers).amounts
    usage = {"pods": 1.0, "count/pods": 1.0} | {f"requests.{name}": one for name, one in requests.items()}
    usage |= {name: one for name, one in requests.items() if "/" not in name}
    return usage | {f"limits.{name}": one for name, one in limits.items() if "/" not in name}


def _covers(quota: Raw, pod: Raw, usage: Amounts) -> bool:
    spec = mapping(quota, "spec")
    needs = [{"scopeName": scope, "operator": "Exists"} for scope in listed(spec, "scopes")]
    needs += entries(mapping(spec, "scopeSelector"), "matchExpressions")
    if other := [need["scopeName"] for need in needs if need["scopeName"] not in _SCOPES]:
        affinity = str(pod.get("affinity"))
        if other[0] == "CrossNamespacePodAffinity" and "'namespace" in affinity:
            raise ValueError(f"its scope {other[0]} is not supported")
        return False
    scopes = {
        "NotTerminating" if pod.get("activeDeadlineSeconds") is None else "Terminating": "",
        "BestEffort" if _MUST_BE_STATED.isdisjoint(usage) else "NotBestEffort": "",
    }
    if name := pod.get("priorityClassName"):
        scopes["PriorityClass"] = str(name)
    return passes(tests_of({"matchExpressions": [one | {"key": one["scopeName"]} for one in needs]}), scopes)


def _refusal(quota: Raw, used: Amounts, usage: Amounts) -> str | None:
    before = quantities(mapping(quota, "status"), "used")
    for key, most in quantities(mapping(quota, "spec"), "hard").items():
        if key in _MUST_BE_STATED and key not in usage:
            return f"it limits {key}, which the pod does not state"
        if key in usage and (total := round(before.get(key, 0) + used[key] + usage[key], 3)) > most:
            return f"it brings {key} to {format_quantity(total)}, and the limit is {format_quantity(most)}"
    return None
