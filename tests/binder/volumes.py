"""Volumes of the class `late`, for which the tests play the provisioner."""

from closeknit.binder.client.resources import VOLUME_CLAIMS
from deploy.local.objects import made


def volume(name, node, claim):
    term = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [node]}]}
    spec = {
        "capacity": {"storage": "1Gi"},
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": "late",
        "local": {"path": "/data"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
        "claimRef": {"namespace": "default", "name": claim},
    }
    return made("v1", "PersistentVolume", name, spec=spec)


def with_volume(pod, claim):
    pod["spec"]["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": "late",
        "resources": {"requests": {"storage": "1Gi"}},
    }
    return made("v1", "PersistentVolumeClaim", claim, "default", spec=spec)


def selected_node(world, claim):
    annotations = world.get(VOLUME_CLAIMS, claim)["metadata"].get("annotations", {})
    return annotations.get("volume.kubernetes.io/selected-node")
