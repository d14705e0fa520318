"""The labels and annotations of the known schedulers and job controllers."""

from typing import NamedTuple


class Marks(NamedTuple):
    """The keys that begin with one prefix. Each list has their ends, with spaces between."""

    project: str
    prefix: str
    read: str = ""
    harmless: str = ""
    """Bookkeeping, and what says when or whether a pod runs but not where."""
    unsupported: str = ""
    """Known to bear on placement, and not read."""
    is_closed: bool = True
    """A scheduler's: any key that is not listed may bear on placement."""


MARKS = (
    Marks(
        "Kueue",
        "kueue.x-k8s.io/",
        read="""queue-name local-queue-name cluster-queue-name priority-class workload podset role-hash
            pod-group-name pod-group-total-count pod-group-fast-admission pod-group-pod-index
            pod-group-pod-index-label pod-index-offset job-min-parallelism podset-group-name
            podset-required-topology podset-preferred-topology podset-slice-size
            podset-slice-required-topology podset-slice-required-topology-constraints
            max-exec-time-seconds""",
        harmless="""managed topology tas podset-unconstrained-topology pod-group-serving
            pod-suspending-parent retriable-in-group safe-to-forcefully-delete prebuilt-workload-name
            job-completions-equal-parallelism job-uid job-owner-gvk job-owner-name
            elastic-job workload-slice-name workload-slice-replacement-for is-group-workload stopping
            component-workload-index raycluster-generation raycluster-podset-replica-sizes
            multikueue-origin multikueue-origin-uid multikueue-worker-workload-pod""",
    ),
    Marks(
        "Volcano",
        "volcano.sh/",
        read="""job-name task-spec task-index preemptable queue-name numa-topology-policy
            network-topology-mode network-topology-highest-tier network-topology-highest-tier-allowed
            task-topology-affinity task-topology-anti-affinity task-topology-task-order""",
        harmless="""job-namespace job-version job-retry-count job-type template-uid partition-id
            task-priority job-allocated-hypernode topology-decision createdByJobFlow createdByJobTemplate
            cronjob-scheduled-timestamp sla-waiting-time qos-level enable-quota-burst quota-burst-time
            network-bandwidth-rate scheduling-priority scheduling-priority-reason
            scheduling-priority-timestamp bind-phase bind-time predicate-time devices-to-allocate gpu-index
            vgpu-ids-new vgpu-node vgpu-time hierarchy hierarchy-weights closed-by-parent""",
        unsupported="""revocable-zone nodegroup-name resource-group task-topology cooldown-time
            jdb-min-available jdb-max-unavailable vgpu-mode vgpu-use-gpuuuid vgpu-nouse-gpuuuid
            vgpu-podgroup-policy nodegroup-resource-limits""",
    ),
    Marks(
        "Volcano",
        "scheduling.volcano.sh/",
        read="group-name group-min-member queue-name",
        harmless="group-min-resources queue-allocation-gate",
    ),
    Marks("Volcano", "scheduling.k8s.io/", read="group-name", is_closed=False),
    Marks(
        "KAI",
        "kai.scheduler/",
        read="""queue subgroup-name batch-min-member preemptibility node-pool topology-required-placement
            topology-preferred-placement segment-size segment-topology-required-placement
            segment-topology-preferred-placement preemption-delay""",
        harmless="""topology task-priority skip-podgrouper top-owner-metadata accounting
            staleness-grace-period last-start-timestamp last-eviction-timestamp stale-podgroup-timestamp
            numa-placement-observed numa-placement-predicted""",
    ),
    Marks(
        "KAI",
        "",
        read="pod-group-name priorityClassName gpu-fraction gpu-fraction-num-devices gpu-memory",
        unsupported="runai/queue",
        is_closed=False,
    ),
    Marks("scheduler-plugins", "scheduling.x-k8s.io/", read="pod-group"),
    *(
        Marks("labels alone", f"pod-group.scheduling.{domain}/", read="name min-available")
        for domain in ("sigs.k8s.io", "x-k8s.io", "kubenexus.io")
    ),
    Marks("TopologyIPSort", "scheduling.x-k8s.io.", read="tp ep cp pp"),
    Marks(
        "Koordinator",
        "gang.scheduling.koordinator.sh/",
        read="name groups min-available total-number network-topology-spec network-topology-index",
        harmless="waiting-time timeout mode match-policy",
    ),
    Marks(
        "Koordinator",
        "scheduling.koordinator.sh/",
        harmless="""device-allocated resource-status reservation-allocated reservation-ignored eviction-cost
            soft-eviction bind-gang-group-id bind-gang-member-count scheduler-name""",
        unsupported="""device-allocate-hint device-joint-allocate gpu-partition-spec numa-topology-spec
            resource-spec reservation-affinity network-topology-selector""",
    ),
    Marks("Koordinator", "quota.scheduling.koordinator.sh/", harmless="preemptible", unsupported="name"),
    Marks(
        "YuniKorn",
        "yunikorn.apache.org/",
        read="app-id task-groups task-group-name placeholder",
        harmless="""queue schedulingPolicyParameters allow-preemption user.info username scheduled-at
            ignore-application""",
    ),
    Marks("YuniKorn", "", read="applicationId spark-app-selector", is_closed=False),
    Marks(
        "HAMi",
        "hami.io/",
        harmless="""bind-phase bind-time vgpu-node vgpu-time vgpu-devices-allocated
            vgpu-devices-to-allocate""",
        unsupported="node-scheduler-policy gpu-scheduler-policy",
    ),
    Marks(
        "HAMi",
        "nvidia.com/",
        unsupported="use-gputype nouse-gputype use-gpuuuid nouse-gpuuuid numa-bind vgpu-mode",
        is_closed=False,
    ),
    Marks("KubeNexus", "scheduling.kubenexus.io/", read="vram-request", harmless="model-size"),
    Marks("KubeNexus", "gpu.kubenexus.io/", read="prefer-nvlink min-nvlink-bandwidth"),
    Marks("JobSet", "alpha.jobset.sigs.k8s.io/", read="exclusive-topology node-selector"),
    Marks(
        "JobSet",
        "jobset.sigs.k8s.io/",
        read="jobset-name replicatedjob-name job-index job-key",
        harmless="jobset-uid",
        is_closed=False,
    ),
    Marks(
        "LeaderWorkerSet",
        "leaderworkerset.sigs.k8s.io/",
        read="""name size group-index group-key worker-index subgroup-index exclusive-topology
            subgroup-exclusive-topology""",
        harmless="subgroup-key subgroup-size subgroup-policy-type",
        is_closed=False,
    ),
    Marks(
        "Kubeflow",
        "training.kubeflow.org/",
        read="job-name job-role replica-type replica-index",
        is_closed=False,
    ),
    Marks(
        "KubeRay",
        "ray.io/",
        read="cluster group node-type worker-group-replica-index replica-host-index priority-class-name",
        harmless="""gang-scheduling-enabled scheduler-name cronjob-scheduled-timestamp
            worker-group-replica-name""",
        is_closed=False,
    ),
    Marks(
        "other gang schedulers",
        "",
        unsupported="""pod-group.scheduling.sigs.k8s.io armadaproject.io/gangId grove.io/podgang
            godel.bytedance.com/pod-group-name hivedscheduler.microsoft.com/pod-scheduling-spec""",
        is_closed=False,
    ),
)
