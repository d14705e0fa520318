"""The fields of pods, groups, jobs, claims and queues."""

from collections.abc import Mapping
from dataclasses import dataclass

from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.kinds import Kind


@dataclass(frozen=True, eq=False)
class Fields:
    """Those of one mapping, or of each mapping of a list."""

    read: Mapping[str, "Fields | None"]
    """With the fields inside each, where those are checked. `*` stands for any name."""
    harmless: tuple[str, ...]
    is_closed: bool
    """It is about placement alone, so any field that is not listed may bear on it."""


def _closed(read: str = "", harmless: str = "", /, **inner: Fields) -> Fields:
    return Fields(dict.fromkeys(read.split()) | inner, tuple(harmless.split()), True)


def _open(read: str = "", harmless: str = "", /, **inner: Fields) -> Fields:
    """Most of its fields are none of ours. Only those that look as if they were are listed as harmless."""
    return Fields(dict.fromkeys(read.split()) | inner, tuple(harmless.split()), False)


KEYS = _open()
"""Stands for labels or annotations."""
_METADATA = _open("name namespace generateName", "generation", labels=KEYS, annotations=KEYS)


def _object(spec: Fields) -> Fields:
    return _open("", "status", metadata=_METADATA, spec=spec)


# Pods

_REQUIREMENT = _closed("key operator values")
_SELECTOR = _closed("matchLabels", matchExpressions=_REQUIREMENT)
_NODE_TERM = _closed(matchExpressions=_REQUIREMENT, matchFields=_REQUIREMENT)
_POD_TERM = _closed(
    "topologyKey namespaces matchLabelKeys mismatchLabelKeys",
    labelSelector=_SELECTOR,
    namespaceSelector=_SELECTOR,
)
_BETWEEN_PODS = _closed(
    requiredDuringSchedulingIgnoredDuringExecution=_POD_TERM,
    preferredDuringSchedulingIgnoredDuringExecution=_closed("weight", podAffinityTerm=_POD_TERM),
)
_AFFINITY = _closed(
    nodeAffinity=_closed(
        requiredDuringSchedulingIgnoredDuringExecution=_closed(nodeSelectorTerms=_NODE_TERM),
        preferredDuringSchedulingIgnoredDuringExecution=_closed("weight", preference=_NODE_TERM),
    ),
    podAffinity=_BETWEEN_PODS,
    podAntiAffinity=_BETWEEN_PODS,
)
_TOLERATION = _closed("key operator value effect", "tolerationSeconds")
_RESOURCES = _closed("limits requests", "claims")
_CONTAINER = _open("name ports restartPolicy", "restartPolicyRules resizePolicy", resources=_RESOURCES)
POD_SPEC = _open(
    """nodeName nodeSelector schedulerName priority priorityClassName preemptionPolicy overhead hostNetwork
    volumes schedulingGates runtimeClassName subdomain""",
    "hostname",
    containers=_CONTAINER,
    initContainers=_CONTAINER,
    resources=_RESOURCES,
    affinity=_AFFINITY,
    tolerations=_TOLERATION,
    topologySpreadConstraints=_closed(
        "maxSkew topologyKey whenUnsatisfiable minDomains nodeAffinityPolicy nodeTaintsPolicy matchLabelKeys",
        labelSelector=_SELECTOR,
    ),
    resourceClaims=_closed("name resourceClaimName resourceClaimTemplateName source"),
    schedulingGroup=_closed("podGroupName"),
    workloadRef=_closed("name podGroup podGroupReplicaKey"),
)
POD = _object(POD_SPEC)

# Claims

_OF_REQUEST = "deviceClassName count selectors allocationMode tolerations adminAccess capacity"
_REQUEST = _closed(
    f"name {_OF_REQUEST}", exactly=_closed(_OF_REQUEST), firstAvailable=_closed(f"name {_OF_REQUEST}")
)
_CONSTRAINT = _closed("requests matchAttribute distinctAttribute")
_CLAIM = _closed(devices=_closed("", "config", requests=_REQUEST, constraints=_CONSTRAINT))

# Groups

_NETWORK = _closed("mode highestTierAllowed highestTierName")
_KAI_LEVELS = _closed("requiredTopologyLevel preferredTopologyLevel", "topology")
_POLICY = _closed("basic", gang=_closed("minCount minGroupCount"))
_NATIVE = {"schedulingPolicy": _POLICY, "schedulingConstraints": _closed(topology=_closed("key"))}
_NATIVE_GROUP = _closed(
    "parentCompositePodGroupName priority priorityClassName preemptionPolicy resourceClaims",
    "workloadRef podGroupTemplateRef disruptionMode",
    **_NATIVE,
)

# Jobs

_OF_JOB = "parallelism completions completionMode suspend managedBy"
_BESIDE_JOB = "selector manualSelector podReplacementPolicy"
_REPLICATED_JOB = _closed(
    "name replicas",
    "groupName",
    template=_object(_open(_OF_JOB, _BESIDE_JOB, template=POD)),
    dependsOn=_closed("name status"),
)
_JOB_SET = _open(
    "suspend managedBy volumeClaimPolicies",
    replicatedJobs=_REPLICATED_JOB,
    startupPolicy=_closed("startupPolicyOrder"),
)
_RUNTIME = _open(
    template=_object(_JOB_SET),
    mlPolicy=_open("numNodes", mpi=_open("runLauncherAsNode")),
    podGroupPolicy=_closed(
        coscheduling=_closed("", "scheduleTimeoutSeconds"), volcano=_closed(networkTopology=_NETWORK)
    ),
)
_RAY_CLUSTER = _open(
    "suspend managedBy enableInTreeAutoscaling",
    autoscalerOptions=_open(resources=_RESOURCES),
    headGroupSpec=_open("labels", "resources", template=POD),
    workerGroupSpecs=_open(
        "groupName replicas minReplicas maxReplicas numOfHosts suspend labels", "resources", template=POD
    ),
)
_REPLICAS = _open(**{"*": _open("replicas", template=POD)})
_KUBEFLOW = {
    "runPolicy": _open(
        "suspend managedBy",
        schedulingPolicy=_closed("minAvailable queue priorityClass minResources", "scheduleTimeoutSeconds"),
    ),
    "elasticPolicy": _open("minReplicas", "maxReplicas"),
}


def _kubeflow_job(kind: Kind) -> Fields:
    framework = "xgb" if kind.name == "XGBoostJob" else kind.name.removesuffix("Job").lower()
    return _open("launcherCreationPolicy", **_KUBEFLOW, **{f"{framework}ReplicaSpecs": _REPLICAS})


# Queues

_NODE_GROUPS = _closed(
    "requiredDuringSchedulingIgnoredDuringExecution preferredDuringSchedulingIgnoredDuringExecution"
)
_KAI_AMOUNTS = _closed("quota limit overQuotaWeight")
_QUOTAS = {
    "fairSharing": _closed("weight"),
    "resourceGroups": _closed(
        "coveredResources",
        flavors=_closed("name", resources=_closed("name nominalQuota borrowingLimit lendingLimit")),
    ),
}
_QUEUES = {
    kinds.VOLCANO_QUEUE: _closed(
        "weight capability deserved reclaimable parent priority",
        "type dequeueStrategy",
        guarantee=_closed("resource"),
        affinity=_closed(nodeGroupAffinity=_NODE_GROUPS, nodeGroupAntiAffinity=_NODE_GROUPS),
    ),
    kinds.KAI_QUEUE: _closed(
        "parentQueue priority preemptMinRuntime reclaimMinRuntime",
        "displayName",
        resources=_closed(gpu=_KAI_AMOUNTS, cpu=_KAI_AMOUNTS, memory=_KAI_AMOUNTS),
    ),
    kinds.CLUSTER_QUEUE: _closed(
        "cohortName cohort stopPolicy admissionChecks queueingStrategy",
        "flavorFungibility admissionScope concurrentAdmissionPolicy",
        namespaceSelector=_SELECTOR,
        admissionChecksStrategy=_closed(admissionChecks=_closed("name onFlavors")),
        preemption=_closed(
            "withinClusterQueue reclaimWithinCohort",
            borrowWithinCohort=_closed("policy maxPriorityThreshold"),
        ),
        **_QUOTAS,
    ),
    kinds.COHORT: _closed("parentName parent", **_QUOTAS),
    kinds.LOCAL_QUEUE: _closed("clusterQueue stopPolicy", "fairSharing"),
    kinds.FLAVOR: _closed(
        "nodeLabels topologyName",
        nodeTaints=_closed("key value effect", "timeAdded"),
        tolerations=_TOLERATION,
    ),
}

_SPECS = {
    **_QUEUES,
    kinds.POD: POD_SPEC,
    kinds.CLAIM: _CLAIM,
    kinds.CLAIM_TEMPLATE: _object(_CLAIM),
    kinds.COSCHEDULING_GROUP: _closed("minMember", "minResources scheduleTimeoutSeconds"),
    kinds.VOLCANO_GROUP: _closed(
        "minMember minTaskMember queue priorityClassName minResources",
        networkTopology=_NETWORK,
        subGroupPolicy=_closed(
            "subGroupSize minSubGroups matchLabelKeys",
            "name",
            labelSelector=_SELECTOR,
            networkTopology=_NETWORK,
        ),
    ),
    kinds.KAI_GROUP: _closed(
        "minMember minSubGroup queue priorityClassName preemptibility preemptionDelay",
        """markUnschedulable schedulingBackoff stalenessGracePeriod parallelism completions
        backoffLimit""",
        topologyConstraint=_KAI_LEVELS,
        subGroups=_closed("name parent minMember minSubGroup", topologyConstraint=_KAI_LEVELS),
    ),
    kinds.NATIVE_GROUP: _NATIVE_GROUP,
    kinds.COMPOSITE_GROUP: _NATIVE_GROUP,
    kinds.NATIVE_WORKLOAD: _open(podGroups=_closed("name", policy=_POLICY)),
    kinds.JOB: _open(_OF_JOB, _BESIDE_JOB, template=POD, scheduling=_closed("", "disruptionMode", **_NATIVE)),
    kinds.VOLCANO_JOB: _open(
        "minAvailable queue priorityClassName schedulerName volumes",
        networkTopology=_NETWORK,
        topologyPolicy=_closed("mode", tiers=_closed("tasks", "weight")),
        tasks=_open(
            "name replicas minAvailable topologyPolicy dependsOn",
            template=POD,
            partitionPolicy=_closed("totalPartitions partitionSize minPartitions", networkTopology=_NETWORK),
        ),
    ),
    kinds.JOB_SET: _JOB_SET,
    kinds.LEADER_WORKER_SET: _open(
        "replicas startupPolicy",
        leaderWorkerTemplate=_open(
            "size volumeClaimTemplates",
            leaderTemplate=POD,
            workerTemplate=POD,
            subGroupPolicy=_closed("subGroupSize subGroupPolicyType"),
        ),
    ),
    **{kind: _kubeflow_job(kind) for kind in kinds.KUBEFLOW_JOBS},
    kinds.TRAIN_JOB: _open(
        "suspend managedBy podSpecOverrides",
        labels=KEYS,
        annotations=KEYS,
        runtimeRef=_closed("name kind", "apiGroup"),
        trainer=_open("numNodes", resourcesPerNode=_RESOURCES),
        podTemplateOverrides=_open("targetJobs", metadata=_METADATA, spec=POD_SPEC),
        runtimePatches=_open(trainingRuntimeSpec=_open(template=_object(_JOB_SET))),
    ),
    kinds.RUNTIME: _RUNTIME,
    kinds.CLUSTER_RUNTIME: _RUNTIME,
    kinds.RAY_CLUSTER: _RAY_CLUSTER,
    kinds.RAY_JOB: _open(
        "suspend managedBy submissionMode clusterSelector",
        "submitterConfig",
        rayClusterSpec=_RAY_CLUSTER,
        submitterPodTemplate=POD,
    ),
    kinds.RAY_SERVICE: _open("suspend managedBy", rayClusterConfig=_RAY_CLUSTER),
    kinds.REPLICA_SET: _open("replicas", "selector", template=POD),
    kinds.DEPLOYMENT: _open("replicas paused", "selector", template=POD),
    kinds.STATEFUL_SET: _open(
        "replicas podManagementPolicy ordinals volumeClaimTemplates", "selector", template=POD
    ),
}
OBJECTS = {kind: _object(spec) for kind, spec in _SPECS.items()}
