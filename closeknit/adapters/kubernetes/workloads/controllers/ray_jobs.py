"""RayJob and RayService, each of which becomes a RayCluster."""

from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.fields import Raw, mapping
from closeknit.adapters.kubernetes.objects.store import Key, Store
from closeknit.adapters.kubernetes.workloads.dialects import ray

_SUBMITTER = {"requests": {"cpu": "500m", "memory": "200Mi"}}


def _cluster(key: Key, spec: Raw, started_as: str | None, store: Store) -> dict[Key, Raw]:
    if not spec:
        raise ValueError("its spec describes no cluster")
    is_taken = store.get(kinds.RAY_CLUSTER, key.namespace, key.name) is not None
    name = started_as or (f"{key.name}-{key.kind.name.lower()}" if is_taken else key.name)
    return {Key(kinds.RAY_CLUSTER, key.namespace, str(name)): {"spec": spec}}


def of_job(key: Key, raw: Raw, store: Store) -> dict[Key, Raw]:
    """The submitter is made once the cluster is ready. So it counts only where the cluster is another's."""
    spec, status = mapping(raw, "spec"), mapping(raw, "status")
    cluster, mode = mapping(spec, "rayClusterSpec"), spec.get("submissionMode") or "K8sJobMode"
    if spec.get("clusterSelector"):
        bare = {"spec": {"containers": [{"name": "submitter", "resources": _SUBMITTER}]}}
        job = {"template": mapping(spec, "submitterPodTemplate") or bare}
        return {key._replace(kind=kinds.JOB): {"spec": job}} if mode == "K8sJobMode" else {}
    if cluster and mode == "SidecarMode":
        head = mapping(cluster, "headGroupSpec")
        template = ray.with_container(mapping(head, "template"), "submitter", _SUBMITTER)
        cluster = cluster | {"headGroupSpec": head | {"template": template}}
    return _cluster(key, cluster, status.get("rayClusterName"), store)


def of_service(key: Key, raw: Raw, store: Store) -> dict[Key, Raw]:
    states = (mapping(raw, "status", f"{state}ServiceStatus") for state in ("pending", "active"))
    started_as = next(filter(None, (one.get("rayClusterName") for one in states)), None)
    return _cluster(key, mapping(raw, "spec", "rayClusterConfig"), started_as, store)
