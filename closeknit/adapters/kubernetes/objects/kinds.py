"""Every kind of object that is read."""

from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property, lru_cache
from typing import Any


@dataclass(frozen=True, eq=False)
class Kind:
    group: str
    name: str
    versions: tuple[str, ...]
    """The most wanted first. An object of another version is read like these."""
    namespaced: bool = True
    live: bool = True
    """False if it matters only in files, as a manifest. A scheduler need not watch it."""
    status: tuple[str, ...] = ()
    """The fields of its status that bear on scheduling."""

    @cached_property
    def plural(self) -> str:
        name = self.name.lower()
        if name.endswith("y"):
            return f"{name[:-1]}ies"
        return f"{name}es" if name.endswith("s") else f"{name}s"

    def __repr__(self) -> str:
        return f"{self.name}.{self.group}".rstrip(".")


_V1, _ALPHA, _BETA = ("v1",), ("v1alpha1",), ("v1beta1",)
_DRA, _DRA_VERSIONS = "resource.k8s.io", ("v1", "v1beta2", "v1beta1")
_KUEUE, _KUEUE_VERSIONS = "kueue.x-k8s.io", ("v1beta2", "v1beta1")
_NATIVE, _NATIVE_VERSIONS = "scheduling.k8s.io", ("v1beta1", "v1alpha3", "v1alpha2")
_STORAGE = "storage.k8s.io"
_TRAINER = "trainer.kubeflow.org"
_FRAMEWORK_JOBS = ("PyTorchJob", "TFJob", "JAXJob", "XGBoostJob", "PaddleJob")
_MPI_JOB = Kind("kubeflow.org", "MPIJob", ("v2beta1", "v1"))

KINDS: tuple[Kind, ...] = (
    NODE := Kind("", "Node", _V1, False, status=("allocatable", "capacity", "addresses")),
    POD := Kind("", "Pod", _V1),
    NAMESPACE := Kind("", "Namespace", _V1, False),
    CONFIG_MAP := Kind("", "ConfigMap", _V1),
    VOLUME := Kind("", "PersistentVolume", _V1, False, status=("phase",)),
    VOLUME_CLAIM := Kind("", "PersistentVolumeClaim", _V1, status=("phase",)),
    STORAGE_CLASS := Kind(_STORAGE, "StorageClass", _V1, False),
    CSI_NODE := Kind(_STORAGE, "CSINode", _V1, False),
    CSI_DRIVER := Kind(_STORAGE, "CSIDriver", _V1, False),
    STORAGE_CAPACITY := Kind(_STORAGE, "CSIStorageCapacity", _V1),
    VOLUME_ATTACHMENT := Kind(_STORAGE, "VolumeAttachment", _V1, False),
    RUNTIME_CLASS := Kind("node.k8s.io", "RuntimeClass", _V1, False, False),
    LIMIT_RANGE := Kind("", "LimitRange", _V1, live=False),
    RESOURCE_QUOTA := Kind("", "ResourceQuota", _V1, live=False),
    PRIORITY_CLASS := Kind(_NATIVE, "PriorityClass", _V1, False),
    BUDGET := Kind("policy", "PodDisruptionBudget", _V1, status=("disruptionsAllowed",)),
    # Devices
    SLICE := Kind(_DRA, "ResourceSlice", _DRA_VERSIONS, False),
    DEVICE_CLASS := Kind(_DRA, "DeviceClass", _DRA_VERSIONS, False),
    CLAIM := Kind(_DRA, "ResourceClaim", _DRA_VERSIONS, status=("allocation", "reservedFor")),
    CLAIM_TEMPLATE := Kind(_DRA, "ResourceClaimTemplate", _DRA_VERSIONS, live=False),
    TAINT_RULE := Kind(_DRA, "DeviceTaintRule", ("v1", "v1beta2", "v1alpha3"), False),
    COMPUTE_DOMAIN := Kind("resource.nvidia.com", "ComputeDomain", _BETA, live=False),
    # Gangs
    COSCHEDULING_GROUP := Kind("scheduling.x-k8s.io", "PodGroup", _ALPHA),
    VOLCANO_GROUP := Kind("scheduling.volcano.sh", "PodGroup", _BETA),
    KAI_GROUP := Kind("scheduling.run.ai", "PodGroup", ("v2alpha2",)),
    NATIVE_GROUP := Kind(_NATIVE, "PodGroup", _NATIVE_VERSIONS),
    COMPOSITE_GROUP := Kind(_NATIVE, "CompositePodGroup", _NATIVE_VERSIONS),
    NATIVE_WORKLOAD := Kind(_NATIVE, "Workload", _ALPHA),
    KUEUE_WORKLOAD := Kind(_KUEUE, "Workload", _KUEUE_VERSIONS, status=("admission",)),
    # Jobs
    JOB := Kind("batch", "Job", _V1, status=("succeeded", "failedIndexes")),
    VOLCANO_JOB := Kind("batch.volcano.sh", "Job", _ALPHA),
    JOB_SET := Kind("jobset.x-k8s.io", "JobSet", ("v1alpha2",), status=("replicatedJobsStatus",)),
    LEADER_WORKER_SET := Kind("leaderworkerset.x-k8s.io", "LeaderWorkerSet", _V1),
    *(KUBEFLOW_JOBS := (*(Kind("kubeflow.org", name, _V1) for name in _FRAMEWORK_JOBS), _MPI_JOB)),
    TRAIN_JOB := Kind(_TRAINER, "TrainJob", _ALPHA, live=False),
    RUNTIME := Kind(_TRAINER, "TrainingRuntime", _ALPHA, live=False),
    CLUSTER_RUNTIME := Kind(_TRAINER, "ClusterTrainingRuntime", _ALPHA, False, False),
    RAY_CLUSTER := Kind("ray.io", "RayCluster", _V1),
    RAY_JOB := Kind("ray.io", "RayJob", _V1, live=False),
    RAY_SERVICE := Kind("ray.io", "RayService", _V1, live=False),
    DEPLOYMENT := Kind("apps", "Deployment", _V1, live=False),
    REPLICA_SET := Kind("apps", "ReplicaSet", _V1, live=False),
    STATEFUL_SET := Kind("apps", "StatefulSet", _V1),
    # Queues. On a live cluster Kueue keeps its own quotas.
    VOLCANO_QUEUE := Kind("scheduling.volcano.sh", "Queue", _BETA, False, status=("state",)),
    KAI_QUEUE := Kind("scheduling.run.ai", "Queue", ("v2",), False),
    CLUSTER_QUEUE := Kind(_KUEUE, "ClusterQueue", _KUEUE_VERSIONS, False, False),
    LOCAL_QUEUE := Kind(_KUEUE, "LocalQueue", _KUEUE_VERSIONS, live=False),
    COHORT := Kind(_KUEUE, "Cohort", _KUEUE_VERSIONS, False, False),
    FLAVOR := Kind(_KUEUE, "ResourceFlavor", _KUEUE_VERSIONS, False, False),
    KUEUE_PRIORITY := Kind(_KUEUE, "WorkloadPriorityClass", _KUEUE_VERSIONS, False),
    # The network
    KUEUE_TOPOLOGY := Kind(_KUEUE, "Topology", _KUEUE_VERSIONS, False),
    KAI_TOPOLOGY := Kind("kai.scheduler", "Topology", _ALPHA, False),
    HYPER_NODE := Kind("topology.volcano.sh", "HyperNode", _ALPHA, False),
    KOORDINATOR_TOPOLOGY := Kind("scheduling.koordinator.sh", "ClusterNetworkTopology", _ALPHA, False),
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
    for kind in (one for one in KINDS if name in (one.name.lower(), one.plural)):
        if not group or get_close_matches(group, [kind.group], cutoff=0.8):
            return f"{kind.name} of {kind.group}{'/' * bool(kind.group)}{kind.versions[0]}"
    return None
