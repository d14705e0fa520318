"""What a PersistentVolumeClaim, a PersistentVolume and a StorageClass say by themselves."""

from typing import NamedTuple

from closeknit.adapters.kubernetes.objects.fields import Raw, listed, mapping, quantities, texts
from closeknit.adapters.kubernetes.objects.selectors import passes, tests_of
from closeknit.adapters.kubernetes.objects.settings import ObjectSource

SELECTED_NODE = "volume.kubernetes.io/selected-node"
BIND_COMPLETED = "pv.kubernetes.io/bind-completed"
_CLASS = "volume.beta.kubernetes.io/storage-class"

_IN_TREE = {
    "awsElasticBlockStore": ("kubernetes.io/aws-ebs", "ebs.csi.aws.com", "volumeID"),
    "gcePersistentDisk": ("kubernetes.io/gce-pd", "pd.csi.storage.gke.io", "pdName"),
    "azureDisk": ("kubernetes.io/azure-disk", "disk.csi.azure.com", "diskURI"),
    "cinder": ("kubernetes.io/cinder", "cinder.csi.openstack.org", "volumeID"),
    "portworxVolume": ("kubernetes.io/portworx-volume", "pxd.portworx.com", "volumeID"),
}
"""By source: its old provisioner, the CSI driver that now serves it, and the field that names the disk."""
_DRIVERS = {provisioner: driver for provisioner, driver, _ in _IN_TREE.values()}


class Disk(NamedTuple):
    """What is attached to a node."""

    driver: str
    handle: str


def in_tree_disk(holder: Raw) -> Disk | None:
    for source in holder.keys() & _IN_TREE.keys():
        _, driver, field = _IN_TREE[source]
        return Disk(driver, str(mapping(holder, source)[field]).rpartition("/")[2])
    return None


def disk_of(volume: Raw) -> Disk | None:
    spec = mapping(volume, "spec")
    csi = mapping(spec, "csi")
    return Disk(str(csi["driver"]), str(csi["volumeHandle"])) if csi else in_tree_disk(spec)


def driver_of(storage_class: Raw) -> str | None:
    """None if the class makes no volumes."""
    provisioner = str(storage_class.get("provisioner") or "")
    is_static = provisioner in ("", "kubernetes.io/no-provisioner")
    return None if is_static else _DRIVERS.get(provisioner, provisioner)


def waits_for_consumer(storage_class: Raw | None) -> bool:
    return storage_class is not None and storage_class.get("volumeBindingMode") == "WaitForFirstConsumer"


def class_of(holder: Raw) -> str | None:
    """Of a claim or a volume. Empty is no class, and None leaves it to the default."""
    annotations = texts(holder["metadata"], "annotations")
    name = annotations.get(_CLASS, mapping(holder, "spec").get("storageClassName"))
    return None if name is None else str(name)


def volume_named(claim: Raw) -> str | None:
    return str(name) if (name := mapping(claim, "spec").get("volumeName")) else None


def selected_node(claim: Raw) -> str | None:
    return texts(claim["metadata"], "annotations").get(SELECTED_NODE) or None


def is_bound(claim: Raw) -> bool:
    """Anyone may name a volume. Only the volume controller's mark says that the claim has got it."""
    return bool(volume_named(claim)) and BIND_COMPLETED in texts(claim["metadata"], "annotations")


def modes_of(holder: Raw) -> frozenset[str]:
    return frozenset(map(str, listed(mapping(holder, "spec"), "accessModes")))


def asked_size(claim: Raw) -> float:
    return quantities(mapping(claim, "spec", "resources"), "requests").get("storage", 0)


def size_of(volume: Raw) -> float:
    return quantities(mapping(volume, "spec"), "capacity").get("storage", 0)


def owner_of(volume: Raw) -> tuple[str, str] | None:
    """The claim that it is bound to, or kept for."""
    reference = mapping(volume, "spec", "claimRef")
    return (str(reference.get("namespace") or "default"), str(reference.get("name"))) if reference else None


def is_kept_for(volume: Raw, name: tuple[str, str], claim: Raw) -> bool:
    uid = mapping(volume, "spec", "claimRef").get("uid")
    return owner_of(volume) == name and uid in (None, "", claim["metadata"].get("uid"))


def is_available(volume: Raw, source: ObjectSource) -> bool:
    """A manifest has no phase yet."""
    phase = mapping(volume, "status").get("phase")
    return not owner_of(volume) and (phase == "Available" or not (source.is_reconciled or phase))


def can_hold(volume: Raw, claim: Raw) -> bool:
    """All that is asked of a volume that is kept for the claim."""
    has, wants = mapping(volume, "spec"), mapping(claim, "spec")
    return (
        "deletionTimestamp" not in volume["metadata"]
        and size_of(volume) >= asked_size(claim)
        and (has.get("volumeMode") or "Filesystem") == (wants.get("volumeMode") or "Filesystem")
        and (has.get("volumeAttributesClassName") or "") == (wants.get("volumeAttributesClassName") or "")
    )


def suits(volume: Raw, claim: Raw) -> bool:
    return (
        (class_of(volume) or "") == (class_of(claim) or "")
        and modes_of(claim) <= modes_of(volume)
        and can_hold(volume, claim)
        and passes(tests_of(mapping(claim, "spec", "selector")), texts(volume["metadata"], "labels"))
    )
