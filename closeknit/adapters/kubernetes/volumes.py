"""Where a pod's volumes let it run."""

from closeknit.adapters.kubernetes import kinds
from closeknit.adapters.kubernetes.fields import Raw, entries, mapping, texts
from closeknit.adapters.kubernetes.inquiry import Inquiry
from closeknit.adapters.kubernetes.pods import Member

_SELECTED_NODE = "volume.kubernetes.io/selected-node"


class NotYetError(Exception):
    """A pod cannot start until something else has happened. The message says what."""


def only_node(name: str) -> list[Raw]:
    return [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name]}]}]


def claims_of(pod: Member) -> tuple[str, ...]:
    names = []
    for volume in entries(pod.spec, "volumes"):
        if "persistentVolumeClaim" in volume:
            names.append(str(volume["persistentVolumeClaim"]["claimName"]))
        elif "ephemeral" in volume:
            names.append(f"{pod.name}-{volume['name']}")
    return tuple(names)


def node_terms(inquiry: Inquiry, claims: tuple[str, ...]) -> list[list[Raw]]:
    """A node must meet one term of each list."""
    return [terms for name in claims if (terms := _terms(inquiry, name))]


def _terms(inquiry: Inquiry, name: str) -> list[Raw]:
    def missing(what: str) -> list[Raw]:
        if inquiry.live:
            raise NotYetError(what)
        inquiry.warn("some volumes are not in the files or not bound, so where they can be used is not known")
        return []

    claim = inquiry.get(kinds.VOLUME_CLAIM, name)
    if claim is None or "deletionTimestamp" in claim["metadata"]:
        return missing(f"its PersistentVolumeClaim {name} does not exist")
    spec = mapping(claim, "spec")
    if bound := spec.get("volumeName"):
        if (volume := inquiry.get(kinds.VOLUME, bound)) is None:
            return missing(f"its PersistentVolume {bound} does not exist")
        return entries(mapping(volume, "spec", "nodeAffinity", "required"), "nodeSelectorTerms")
    storage = inquiry.get(kinds.STORAGE_CLASS, spec.get("storageClassName") or "")
    if storage is None or storage.get("volumeBindingMode") != "WaitForFirstConsumer":
        return missing(f"its PersistentVolumeClaim {name} is not bound")
    if storage.get("provisioner") == "kubernetes.io/no-provisioner":
        raise NotYetError(f"its PersistentVolumeClaim {name} has no provisioner, so it must name its volume")
    if selected := texts(claim["metadata"], "annotations").get(_SELECTED_NODE):
        return only_node(selected)
    return [
        {"matchExpressions": [need | {"operator": "In"} for need in entries(term, "matchLabelExpressions")]}
        for term in entries(storage, "allowedTopologies")
    ]
