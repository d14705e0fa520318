"""What the admission plugin ExtendedResourceToleration gives the pods that no API server has seen.

A pod that asks for an extended resource tolerates the taint of that name. GKE, EKS and AKS run the plugin.
"""

from contextlib import suppress

from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.faults import FAULTS
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, mapping
from closeknit.adapters.kubernetes.objects.store import Store


def tolerate_resources(store: Store) -> None:
    """Unless a pod that the cluster has admitted shows that it does not run the plugin."""
    tainted: set[str] = set()
    for node in store.all(kinds.NODE).values():
        with suppress(*FAULTS):  # whoever reads the object says what is wrong
            taints = entries(mapping(node, "spec"), "taints")
            tainted.update(one["key"] for one in taints if _is_extended(one["key"]))
    admitted = {}
    for name, raw in store.all(kinds.POD).items() if tainted else ():
        with suppress(*FAULTS):
            spec = mapping(raw, "spec")
            if lacking := _lacking(spec, tainted):
                if "uid" in raw["metadata"]:
                    return
                tolerations = entries(spec, "tolerations") + lacking
                admitted[name] = raw | {"spec": spec | {"tolerations": tolerations}}
    for name, raw in admitted.items():
        store.put_as(kinds.POD, name, raw)


def _is_extended(resource: str) -> bool:
    return "/" in resource and "kubernetes.io/" not in resource


def _lacking(spec: Raw, tainted: set[str]) -> list[Raw]:
    asked = {
        resource
        for container in (*entries(spec, "initContainers"), *entries(spec, "containers"))
        for field in ("requests", "limits")
        for resource in mapping(container, "resources", field)
    }
    due = [{"key": key, "operator": "Exists", "effect": "NoSchedule"} for key in sorted(asked & tainted)]
    return [one for one in due if not any(one.items() <= own.items() for own in entries(spec, "tolerations"))]
