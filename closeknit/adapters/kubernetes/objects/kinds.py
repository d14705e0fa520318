"""Every kind of object that is read."""

from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from typing import Any


@dataclass(frozen=True, eq=False)
class Kind:
    group: str
    name: str
    plural: str
    versions: tuple[str, ...]
    """The most wanted first. An object of another version is read like these."""
    namespaced: bool = True
    live: bool = True
    """False if it matters only in files, as a manifest. A scheduler need not watch it."""
    status: tuple[str, ...] = ()
    """The fields of its status that bear on scheduling."""

    def __repr__(self) -> str:
        return f"{self.name}.{self.group}".rstrip(".")


_V1, _ALPHA, _BETA = ("v1",), ("v1alpha1",), ("v1beta1",)
_DRA, _DRA_VERSIONS = "resource.k8s.io", ("v1", "v1beta2", "v1beta1")
_KUEUE, _KUEUE_VERSIONS = "kueue.x-k8s.io", ("v1beta2", "v1beta1")
_NATIVE, _NATIVE_VERSIONS = "scheduling.k8s.io", ("v1beta1", "v1alpha3", "v1alpha2")
_STORAGE = "storage.k8s.io"
_TRAINER = "trainer.kubeflow.org"

KINDS: tuple[Kind, ...] = (
    NODE := Kind("", "Node", "nodes", _V1, False, status=("allocatable", "capacity", "addresses")),
    POD := Kind("", "Pod", "pods", _V1),
    NAMESPACE := Kind("", "Namespace", "namespaces", _V1, False),
    CONFIG_MAP := Kind("", "ConfigMap", "configmaps", _V1),
    VOLUME := Kind("", "PersistentVolume", "persistentvolumes", _V1, False, status=("phase",)),
    VOLUME_CLAIM := Kind("", "PersistentVolumeClaim", "persistentvolumeclaims", _V1, status=("phase",)),
    STORAGE_CLASS := Kind(_STORAGE, "StorageClass", "storageclasses", _V1, False),
    CSI_NODE := Kind(_STORAGE, "CSINode", "csinodes", _V1, False),
    CSI_DRIVER := Kind(_STORAGE, "CSIDriver", "csidrivers", _V1, False),
    STORAGE_CAPACITY := Kind(_STORAGE, "CSIStorageCapacity", "csistoragecapacities", _V1),
    VOLUME_ATTACHMENT := Kind(_STORAGE, "VolumeAttachment", "volumeattachments", _V1, False),
    RUNTIME_CLASS := Kind("node.k8s.io", "RuntimeClass", "runtimeclasses", _V1, False, False),
    LIMIT_RANGE := Kind("", "LimitRange", "limitranges", _V1, live=False),
    RESOURCE_QUOTA := Kind("", "ResourceQuota", "resourcequotas", _V1, live=False),
    PRIORITY_CLASS := Kind(_NATIVE, "PriorityClass", "priorityclasses", _V1, False),
    BUDGET := Kind(
        "policy", "PodDisruptionBudget", "poddisruptionbudgets", _V1, status=("disruptionsAllowed",)
    ),
    # Devices
    SLICE := Kind(_DRA, "ResourceSlice", "resourceslices", _DRA_VERSIONS, False),
    DEVICE_CLASS := Kind(_DRA, "DeviceClass", "deviceclasses", _DRA_VERSIONS, False),
    CLAIM := Kind(
        _DRA, "ResourceClaim", "resourceclaims", _DRA_VERSIONS, status=("allocation", "reservedFor")
    ),
    CLAIM_TEMPLATE := Kind(
        _DRA, "ResourceClaimTemplate", "resourceclaimtemplates", _DRA_VERSIONS, live=False
    ),
    TAINT_RULE := Kind(_DRA, "DeviceTaintRule", "devicetaintrules", ("v1", "v1beta2", "v1alpha3"), False),
    COMPUTE_DOMAIN := Kind("resource.nvidia.com", "ComputeDomain", "computedomains", _BETA, live=False),
    # Gangs
    COSCHEDULING_GROUP := Kind("scheduling.x-k8s.io", "PodGroup", "podgroups", _ALPHA),
    VOLCANO_GROUP := Kind("scheduling.volcano.sh", "PodGroup", "podgroups", _BETA),
    KAI_GROUP := Kind("scheduling.run.ai", "PodGroup", "podgroups", ("v2alpha2",)),
    NATIVE_GROUP := Kind(_NATIVE, "PodGroup", "podgroups", _NATIVE_VERSIONS),
    COMPOSITE_GROUP := Kind(_NATIVE, "CompositePodGroup", "compositepodgroups", _NATIVE_VERSIONS),
    NATIVE_WORKLOAD := Kind(_NATIVE, "Workload", "workloads", _ALPHA),
    KUEUE_WORKLOAD := Kind(_KUEUE, "Workload", "workloads", _KUEUE_VERSIONS, status=("admission",)),
    # Jobs
    JOB := Kind("batch", "Job", "jobs", _V1, status=("succeeded", "failedIndexes")),
    VOLCANO_JOB := Kind("batch.volcano.sh", "Job", "jobs", _ALPHA),
    JOB_SET := Kind("jobset.x-k8s.io", "JobSet", "jobsets", ("v1alpha2",), status=("replicatedJobsStatus",)),
    LEADER_WORKER_SET := Kind("leaderworkerset.x-k8s.io", "LeaderWorkerSet", "leaderworkersets", _V1),
    *(
        KUBEFLOW_JOBS := (
            *(
                Kind("kubeflow.org", name, f"{name.lower()}s", _V1)
                for name in ("PyTorchJob", "TFJob", "JAXJob", "XGBoostJob", "PaddleJob")
            ),
            Kind("kubeflow.org", "MPIJob", "mpijobs", ("v2beta1", "v1")),
        )
    ),
    TRAIN_JOB := Kind(_TRAINER, "TrainJob", "trainjobs", _ALPHA, live=False),
    RUNTIME := Kind(_TRAINER, "TrainingRuntime", "trainingruntimes", _ALPHA, live=False),
    CLUSTER_RUNTIME := Kind(
        _TRAINER, "ClusterTrainingRuntime", "clustertrainingruntimes", _ALPHA, False, False
    ),
    RAY_CLUSTER := Kind("ray.io", "RayCluster", "rayclusters", _V1),
    RAY_JOB := Kind("ray.io", "RayJob", "rayjobs", _V1, live=False),
    RAY_SERVICE := Kind("ray.io", "RayService", "rayservices", _V1, live=False),
    DEPLOYMENT := Kind("apps", "Deployment", "deployments", _V1, live=False),
    REPLICA_SET := Kind("apps", "ReplicaSet", "replicasets", _V1, live=False),
    STATEFUL_SET := Kind("apps", "StatefulSet", "statefulsets", _V1),
    # Queues. On a live cluster Kueue keeps its own quotas.
    VOLCANO_QUEUE := Kind("scheduling.volcano.sh", "Queue", "queues", _BETA, False, status=("state",)),
    KAI_QUEUE := Kind("scheduling.run.ai", "Queue", "queues", ("v2",), False),
    CLUSTER_QUEUE := Kind(_KUEUE, "ClusterQueue", "clusterqueues", _KUEUE_VERSIONS, False, False),
    LOCAL_QUEUE := Kind(_KUEUE, "LocalQueue", "localqueues", _KUEUE_VERSIONS, live=False),
    COHORT := Kind(_KUEUE, "Cohort", "cohorts", _KUEUE_VERSIONS, False, False),
    FLAVOR := Kind(_KUEUE, "ResourceFlavor", "resourceflavors", _KUEUE_VERSIONS, False, False),
    KUEUE_PRIORITY := Kind(
        _KUEUE, "WorkloadPriorityClass", "workloadpriorityclasses", _KUEUE_VERSIONS, False
    ),
    # The network
    KUEUE_TOPOLOGY := Kind(_KUEUE, "Topology", "topologies", _KUEUE_VERSIONS, False),
    KAI_TOPOLOGY := Kind("kai.scheduler", "Topology", "topologies", _ALPHA, False),
    HYPER_NODE := Kind("topology.volcano.sh", "HyperNode", "hypernodes", _ALPHA, False),
    KOORDINATOR_TOPOLOGY := Kind(
        "scheduling.koordinator.sh", "ClusterNetworkTopology", "clusternetworktopologies", _ALPHA, False
    ),
)

_BY_NAME = {(kind.group, kind.name): kind for kind in KINDS}


def kind_of(raw: dict[str, Any]) -> Kind | None:
    """By group as well as by name: four groups have a PodGroup."""
    return _kind(str(raw.get("apiVersion")), str(raw.get("kind")))


@lru_cache(maxsize=256)
def _kind(version: str, name: str) -> Kind | None:
    return _BY_NAME.get((version.rpartition("/")[0], name))


def likely_kind(raw: dict[str, Any]) -> str | None:
    """What an object of an unknown kind means, if its kind or its group is only mistyped."""
    group, name = str(raw.get("apiVersion")).rpartition("/")[0], str(raw.get("kind")).strip(" .").lower()
    alike = [kind for kind in KINDS if name in (kind.name.lower(), kind.plural)]
    meant = next(
        (kind for kind in alike if get_close_matches(group, [kind.group], cutoff=0.8) or not group), None
    )
    if meant is None:
        return None
    return f"{meant.name} of {meant.group}{'/' * bool(meant.group)}{meant.versions[0]}"
