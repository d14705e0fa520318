"""Small storage objects. Sizes are in Gi."""

from closeknit.adapters.kubernetes.volumes.claims import BIND_COMPLETED
from tests.adapters.kubernetes.builders import HOST, made

DRIVER, STORAGE = "disk.example.com", "storage.k8s.io/v1"
ZONE = "topology.kubernetes.io/zone"


def storage_class(name, provisioner="kubernetes.io/no-provisioner", **fields):
    fields = {"provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer"} | fields
    return made(STORAGE, "StorageClass", name, **fields)


def volume(name, on=None, key=HOST, of="local", size=1, mode="ReadWriteOnce", labels=None, **spec):
    """`on` is the value of `key` on the nodes that reach it."""
    spec |= {"capacity": {"storage": f"{size}Gi"}, "accessModes": [mode], "storageClassName": of}
    spec["csi"] = {"driver": DRIVER, "volumeHandle": name}
    if on:
        term = {"matchExpressions": [{"key": key, "operator": "In", "values": [on]}]}
        spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [term]}}
    return made("v1", "PersistentVolume", name, labels, spec=spec, status={"phase": "Available"})


def claim(name, of="local", size=1, mode="ReadWriteOnce", annotations=None, **spec):
    spec |= {
        "accessModes": [mode],
        "storageClassName": of,
        "resources": {"requests": {"storage": f"{size}Gi"}},
    }
    return made("v1", "PersistentVolumeClaim", name, None, annotations, spec=spec)


def bound(name, mode="ReadWriteOnce", **fields):
    """A claim and its volume."""
    own = volume(name, of="", mode=mode, claimRef={"namespace": "default", "name": name}, **fields)
    return [own, claim(name, "", mode=mode, annotations={BIND_COMPLETED: "yes"}, volumeName=name)]


def mounting(*claims):
    return [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claims]


def csi_node(name, count):
    driver = {"name": DRIVER, "nodeID": name, "allocatable": {"count": count}}
    return made(STORAGE, "CSINode", name, spec={"drivers": [driver]})


def capacity(zone, size, of):
    fields = {"storageClassName": of, "capacity": f"{size}Gi", "nodeTopology": {"matchLabels": {ZONE: zone}}}
    return made(STORAGE, "CSIStorageCapacity", f"{of}-{zone}", **fields)
