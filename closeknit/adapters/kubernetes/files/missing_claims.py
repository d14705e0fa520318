"""Stand in for the ResourceClaims of running pods that the files lack, so that their devices are not free."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from closeknit.adapters.core.source import warn
from closeknit.adapters.kubernetes.devices.dra import extended
from closeknit.adapters.kubernetes.devices.dra.inventory import Inventory, results_of
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.faults import FAULTS
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, flag, mapping, quantities
from closeknit.adapters.kubernetes.objects.origins import DeviceOrigin
from closeknit.adapters.kubernetes.objects.requests import requests_of
from closeknit.adapters.kubernetes.objects.settings import FILES
from closeknit.adapters.kubernetes.objects.store import Name, Store, has_ended
from closeknit.adapters.kubernetes.pods.claims import references_of
from closeknit.adapters.kubernetes.pods.device_requests import count_of, options_of, selection_of

_Answers = list[tuple[str, DeviceOrigin]]
"""Each with the name of its request."""


def stand_in_for_claims(store: Store) -> None:
    """A pod gets the first free devices that its template asks for. Where the template is missing too, or
    leaves open what the pod has, a claim of no pod takes all that it might have.
    """
    missing = [*_missing(store), *_missing_extended(store)] if store.all(kinds.SLICE) else []
    if not missing:
        return
    inventory, doubtful = Inventory(store, FILES), defaultdict[str, _Answers](list)
    inventory.refresh({kinds.SLICE: store.all(kinds.SLICE)})
    taken = set[DeviceOrigin]()
    for raw in store.all(kinds.CLAIM).values():
        with suppress(*FAULTS):
            taken.update(DeviceOrigin(one["driver"], one["pool"], one["device"]) for one in results_of(raw))
    for name, node, spec in (missing := [one for one in missing if one[1] in inventory.on_node]):
        answers: _Answers = []
        try:
            for request in entries(mapping(spec, "devices"), "requests") if spec else [None]:
                found, count = _candidates(inventory, node, request)
                free = [(request["name"] if request else "all", one) for one in found if one not in taken]
                if count is None:
                    doubtful[node] += free
                else:
                    answers += free[:count]
                    taken.update(one for _, one in free[:count])
        except FAULTS:
            doubtful[node] += [("all", one) for one in _candidates(inventory, node, None)[0]]
        if spec:
            store.put_as(kinds.CLAIM, name, _claim(name, spec, answers))
    for node, answers in doubtful.items():
        left = [("all", one) for one in dict.fromkeys(one for _, one in answers) if one not in taken]
        store.put_as(kinds.CLAIM, name := ("missing", node), _claim(name, {}, left))
    cause = "the ResourceClaims of some running pods are not in the files, so the devices that they may have"
    if missing:
        warn(f"{cause} count as taken. `closeknit snapshot` includes them")


def _missing(store: Store) -> Iterator[tuple[Name, str, Raw]]:
    """Each claim once, with its node and its template's spec."""
    claims, seen = store.all(kinds.CLAIM), set[Name]()
    for (namespace, pod), raw in store.all(kinds.POD).items():
        spec = raw.get("spec")
        if type(spec) is not dict or "resourceClaims" not in spec or not spec.get("nodeName"):
            continue
        with suppress(*FAULTS):  # the pod's translation reports it
            for alias, name, template, is_needed in () if has_ended(raw) else references_of(raw):
                key = namespace, str(name or f"{pod}-{alias}")
                if is_needed and key not in claims and key not in seen:
                    seen.add(key)
                    found = store.get(kinds.CLAIM_TEMPLATE, namespace, str(template or "")) or {}
                    yield key, str(spec["nodeName"]), mapping(found, "spec", "spec")


def _missing_extended(store: Store) -> Iterator[tuple[Name, str, Raw]]:
    """Those that kube-scheduler made for extended resources. GPUs are counted without them."""
    explicit = extended.explicit_classes(store)
    for (namespace, pod), raw in store.all(kinds.POD).items():
        with suppress(*FAULTS):  # the pod's translation reports it
            if not (node := raw["spec"].get("nodeName")) or has_ended(raw):
                continue
            amounts = requests_of(raw, raw["spec"]).resources
            if classes := {name: one for name in amounts if (one := extended.class_of(name, explicit))}:
                plugins = quantities(mapping(store.get(kinds.NODE, "", node) or {}, "status"), "allocatable")
                classes = {name: one for name, one in classes.items() if not plugins.get(name)}
                made = mapping(raw, "status", "extendedResourceClaimStatus").get("resourceClaimName")
                key = namespace, str(made or extended.stand_in_name(pod))
                if classes and key not in store.all(kinds.CLAIM):
                    yield key, str(node), extended.claim_for(classes, amounts)["spec"]


def _candidates(
    inventory: Inventory, node: str, request: Raw | None
) -> tuple[list[DeviceOrigin], int | None]:
    """The devices that could answer a request, and how many do if any of them is as good as another."""
    slices, options = inventory.on_node[node], options_of(request) if request else []
    options = [one for one in options if not flag(one, "adminAccess")]
    masks = [0 if request else -1] * len(slices)
    for option in options:
        masks = [a | b for a, b in zip(masks, inventory.selected(selection_of(option), slices), strict=True)]
    found = [
        (DeviceOrigin(one.driver, one.pool, device.name), device)
        for one, mask in zip(slices, masks, strict=True)
        for at, device in enumerate(one.shape.devices)
        if mask >> at & 1
    ]
    alike = len({(type(one), getattr(one, "model", None), repr(one.consumes)) for _, one in found}) == 1
    count = (count_of(options[0]) or len(found)) if len(options) == 1 and alike else None
    return [origin for origin, _ in found], count


def _claim(name: Name, spec: Raw, answers: _Answers) -> Raw:
    results = [{"request": request} | device._asdict() for request, device in answers]
    return {
        "apiVersion": "resource.k8s.io/v1",
        "kind": "ResourceClaim",
        "metadata": {"namespace": name[0], "name": name[1]},
        "spec": spec,
        "status": {"allocation": {"devices": {"results": results}}},
    }
