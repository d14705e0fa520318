"""Where each kind of object lives in the API."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

Object = dict[str, Any]
"""An object as the API server sends it."""


@dataclass(frozen=True)
class Resource:
    kind: str
    api_version: str
    plural: str

    def path(self, namespace: str | None = None, name: str | None = None, part: str | None = None) -> str:
        """With no namespace: of a cluster-wide object, or of the objects of all namespaces."""
        root = "apis" if "/" in self.api_version else "api"
        steps = [*(["namespaces", namespace] if namespace else []), self.plural, name, part]
        return "/".join(["", root, self.api_version, *(quote(step, safe=":") for step in steps if step)])

    def path_of(self, object: Object, part: str | None = None) -> str:
        return self.path(object["metadata"].get("namespace"), object["metadata"]["name"], part)


def full_name(object: Object) -> str:
    metadata = object["metadata"]
    return "/".join(filter(None, [metadata.get("namespace"), metadata["name"]]))


CLAIMS = Resource("ResourceClaim", "resource.k8s.io/v1", "resourceclaims")
CONFIG_MAPS = Resource("ConfigMap", "v1", "configmaps")
EVENTS = Resource("Event", "v1", "events")
JOBS = Resource("Job", "batch/v1", "jobs")
LEASES = Resource("Lease", "coordination.k8s.io/v1", "leases")
NAMESPACES = Resource("Namespace", "v1", "namespaces")
NODES = Resource("Node", "v1", "nodes")
PODS = Resource("Pod", "v1", "pods")
VOLUMES = Resource("PersistentVolume", "v1", "persistentvolumes")
VOLUME_CLAIMS = Resource("PersistentVolumeClaim", "v1", "persistentvolumeclaims")
