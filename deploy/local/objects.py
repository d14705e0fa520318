"""Fake GPU nodes and the gangs that want them, as Kubernetes objects."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from closeknit.kube.client.connection import Api
from closeknit.kube.client.resources import NAMESPACES, Object, Resource
from closeknit.kube.client.writing import MERGE, create

GPU, MODEL = "nvidia.com/gpu", "nvidia.com/gpu.product"
DRIVER = "gpu.nvidia.com"
SPINE, LEAF = "network.topology.nvidia.com/spine", "network.topology.nvidia.com/leaf"
GROUP = "pod-group.scheduling.sigs.k8s.io"
RANK = "batch.kubernetes.io/job-completion-index"

_DRA = "resource.k8s.io/v1"


def resource_of(object: Object) -> Resource:
    kind = object["kind"].lower()
    return Resource(object["kind"], object["apiVersion"], kind + ("es" if kind.endswith("s") else "s"))


def submit(api: Api, objects: Iterable[Object], threads: int = 8) -> list[Object]:
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(lambda object: create(api, resource_of(object), object), objects))


def made(api_version: str, kind: str, name: str, namespace: str | None = None, **fields: object) -> Object:
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def node(name: str, leaf: str, spine: str = "s0", dra: bool = False) -> list[Object]:
    """With eight GPUs: behind the device plugin, or in a ResourceSlice."""
    room = {"cpu": "192", "memory": "2Ti", "pods": "110"} | ({} if dra else {GPU: "8"})
    status = {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]}
    machine = made("v1", "Node", name, status=status)
    machine["metadata"]["labels"] = {"kubernetes.io/hostname": name, SPINE: spine, LEAF: leaf}
    devices = [
        {
            "name": f"gpu-{index}",
            "attributes": {
                "type": {"string": "gpu"},
                "productName": {"string": "NVIDIA H100 80GB HBM3"},
                "resource.kubernetes.io/numaNode": {"int": index // 4},
                "resource.kubernetes.io/pcieRoot": {"string": f"pci0000:{index // 2:02}"},
            },
            "capacity": {"memory": {"value": "80Gi"}},
        }
        for index in range(8)
    ]
    pool = {"name": name, "generation": 1, "resourceSliceCount": 1}
    spec = {"driver": DRIVER, "nodeName": name, "pool": pool, "devices": devices}
    return [machine, made(_DRA, "ResourceSlice", name, spec=spec)] if dra else [machine]


def device_class() -> Object:
    test = f"device.driver == '{DRIVER}' && device.attributes['{DRIVER}'].type == 'gpu'"
    return made(_DRA, "DeviceClass", DRIVER, spec={"selectors": [{"cel": {"expression": test}}]})


def claim(name: str, gpus: int) -> Object:
    request = {"name": "gpus", "exactly": {"deviceClassName": DRIVER, "count": gpus}}
    return made(_DRA, "ResourceClaim", name, "default", spec={"devices": {"requests": [request]}})


def pod_spec(gpus: int, scheduler: str = "closeknit") -> Object:
    """It goes at once when deleted, as there is no kubelet to wait for."""
    limits = {"cpu": "1"} | ({GPU: str(gpus)} if gpus else {})
    container = {"name": "main", "image": "trainer", "resources": {"limits": limits}}
    return {
        "schedulerName": scheduler,
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 0,
        "containers": [container],
    }


def gang(
    name: str, size: int, gpus: int = 8, dra: bool = False, scheduler: str = "closeknit"
) -> list[Object]:
    """Bare pods with ranks, and with `dra` a claim for each."""
    objects = []
    for rank in range(size):
        pod = made("v1", "Pod", f"{name}-{rank}", "default", spec=pod_spec(0 if dra else gpus, scheduler))
        pod["metadata"]["labels"] = {
            f"{GROUP}/name": name,
            f"{GROUP}/min-available": str(size),
            RANK: str(rank),
        }
        if dra:
            pod["spec"]["resourceClaims"] = [{"name": "gpus", "resourceClaimName": f"{name}-{rank}"}]
            pod["spec"]["containers"][0]["resources"]["claims"] = [{"name": "gpus"}]
            objects.append(claim(f"{name}-{rank}", gpus))
        objects.append(pod)
    return objects


def job(name: str, size: int, gpus: int = 8, annotations: Object | None = None, **spec: object) -> Object:
    """A gang whose pods are made again when they go."""
    metadata = {
        "labels": {f"{GROUP}/name": name, f"{GROUP}/min-available": str(size)},
        "annotations": annotations,
    }
    template = {"metadata": metadata, "spec": pod_spec(gpus) | spec}
    counts = {"parallelism": size, "completions": size, "completionMode": "Indexed", "backoffLimit": 100}
    return made("batch/v1", "Job", name, "default", spec=counts | {"template": template})


def plain_job(name: str, size: int, gpus: int = 8, template: str | None = None) -> Object:
    """It knows nothing of closeknit. Its pods address each other. `template` is that of their claims."""
    spec = {key: one for key, one in pod_spec(0 if template else gpus).items() if key != "schedulerName"}
    if template:
        spec["resourceClaims"] = [{"name": "gpus", "resourceClaimTemplateName": template}]
        spec["containers"][0]["resources"]["claims"] = [{"name": "gpus"}]
    counts = {"parallelism": size, "completions": size, "completionMode": "Indexed", "backoffLimit": 0}
    return made(
        "batch/v1", "Job", name, "default", spec=counts | {"template": {"spec": spec | {"subdomain": name}}}
    )


def claim_template(name: str, gpus: int) -> Object:
    return made(_DRA, "ResourceClaimTemplate", name, "default", spec={"spec": claim(name, gpus)["spec"]})


def steer(api: Api, namespace: str, value: str | None = "true") -> None:
    labels = {"metadata": {"labels": {"closeknit.io/steer": value}}}
    api.call("PATCH", NAMESPACES.path(None, namespace), labels, content_type=MERGE)


def definition(group: str, version: str, kind: str) -> Object:
    """A CustomResourceDefinition that takes any fields."""
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    served = {
        "name": version,
        "served": True,
        "storage": True,
        "schema": schema,
        "subresources": {"status": {}},
    }
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [served],
    }
    crd = made("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", spec=spec)
    crd["metadata"]["annotations"] = {"api-approved.kubernetes.io": "unapproved, a stand-in"}
    return crd
