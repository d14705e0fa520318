"""Extended resources that a DeviceClass serves."""

from collections.abc import Mapping
from contextlib import suppress

from closeknit.adapters.kubernetes.objects.faults import FAULTS
from closeknit.adapters.kubernetes.objects.fields import Raw, mapping, moment
from closeknit.adapters.kubernetes.objects.kinds import DEVICE_CLASS
from closeknit.adapters.kubernetes.objects.store import Store

IMPLICIT = "deviceclass.resource.kubernetes.io/"
"""Every class serves the resource of its name under this prefix."""


def explicit_classes(store: Store) -> dict[str, str]:
    """By `extendedResourceName`. Of several classes the newest counts, and then the first by name."""
    found = []
    for (_, name), raw in store.all(DEVICE_CLASS).items():
        with suppress(*FAULTS):  # a claim of the class reports it
            if resource := mapping(raw, "spec").get("extendedResourceName"):
                found.append((-(moment(raw["metadata"].get("creationTimestamp")) or 0), name, str(resource)))
    return {resource: name for _, name, resource in sorted(found, reverse=True)}


def class_of(resource: str, explicit: Mapping[str, str]) -> str | None:
    return resource.removeprefix(IMPLICIT) if resource.startswith(IMPLICIT) else explicit.get(resource)


def stand_in_name(pod: str) -> str:
    """Of the claim that a running pod is taken to have, if its status names none."""
    return f"{pod}-extended-resources"


def claim_for(classes: Mapping[str, str], amounts: Mapping[str, float]) -> Raw:
    """What kube-scheduler would make for these resources."""
    requests = []
    for number, (resource, name) in enumerate(classes.items()):
        if (count := amounts[resource]) % 1:
            raise ValueError(f"{resource} must be a whole number, not {count}")
        requests.append({"name": f"request-{number}", "deviceClassName": name, "count": int(count)})
    return {"metadata": {}, "spec": {"devices": {"requests": requests}}}
