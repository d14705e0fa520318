"""Volumes of the class `late`, for which the tests play the provisioner, and of the class `local`."""

from closeknit.kube.client.resources import VOLUME_CLAIMS
from deploy.local.objects import made

LOCAL = made(
    "storage.k8s.io/v1",
    "StorageClass",
    "local",
    provisioner="kubernetes.io/no-provisioner",
    volumeBindingMode="WaitForFirstConsumer",
)


def volume(name, node, claim=None, mode="ReadWriteOnce", of="late", size="1Gi"):
    """On that node, or else within reach of all."""
    term = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [node]}]}
    local = {"local": {"path": "/data"}, "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}}
    spec = {"capacity": {"storage": size}, "accessModes": [mode], "storageClassName": of}
    spec |= local if node else {"csi": {"driver": "disks.example.com", "volumeHandle": name}}
    spec |= {"claimRef": {"namespace": "default", "name": claim}} if claim else {}
    return made("v1", "PersistentVolume", name, spec=spec)


def with_volume(pod, claim, mode="ReadWriteOnce", of="late", size="1Gi"):
    mount = {"name": claim, "persistentVolumeClaim": {"claimName": claim}}
    pod["spec"].setdefault("volumes", []).append(mount)
    spec = {"accessModes": [mode], "storageClassName": of, "resources": {"requests": {"storage": size}}}
    return made("v1", "PersistentVolumeClaim", claim, "default", spec=spec)


def selected_node(world, claim):
    annotations = world.get(VOLUME_CLAIMS, claim)["metadata"].get("annotations", {})
    return annotations.get("volume.kubernetes.io/selected-node")
