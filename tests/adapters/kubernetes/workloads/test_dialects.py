import json

import pytest

from tests.adapters.kubernetes.builders import (
    BLOCK,
    HOST,
    RACK,
    from_files,
    gang,
    made,
    node,
    only,
    owned,
    places,
    pod,
    racks,
    solved,
    spans,
    template,
    translated,
)

KUEUE, KAI, KOORDINATOR = "kueue.x-k8s.io/", "kai.scheduler/", "gang.scheduling.koordinator.sh/"
NATIVE, VOLCANO = "scheduling.k8s.io/v1beta1", "scheduling.volcano.sh/v1beta1"


def pods(count, labels=None, annotations=None, index=None, **spec):
    """Their ranks run against their names."""
    ranks = ({index: str(count - 1 - n)} if index else {} for n in range(count))
    return [
        pod(f"p{n}", labels=(labels or {}) | rank, annotations=annotations, **spec)
        for n, rank in enumerate(ranks)
    ]


def job(name="g", size=3, labels=None, annotations=None, own=None, **spec):
    return made(
        "batch/v1",
        "Job",
        name,
        labels,
        own,
        spec={"parallelism": size, "template": template(annotations=annotations), **spec},
    )


def torch(kind="PyTorchJob", field="pytorch", workers=2, own=None, annotations=None, **spec):
    counts = {"Worker": workers, "Master": 1}
    specs = {
        role: {"replicas": count, "template": template(annotations=annotations)}
        for role, count in counts.items()
    }
    return made("kubeflow.org/v1", kind, "g", None, own, spec={f"{field}ReplicaSpecs": specs, **spec})


def job_set(jobs=2, size=2, own=None):
    stated = [{"name": "w", "replicas": jobs, "template": {"spec": job(size=size)["spec"]}}]
    return made("jobset.x-k8s.io/v1alpha2", "JobSet", "g", None, own, spec={"replicatedJobs": stated})


def leader_worker_set(replicas=1, size=3, own=None, **more):
    stated = {"size": size, "workerTemplate": template(), **more}
    return made(
        "leaderworkerset.x-k8s.io/v1",
        "LeaderWorkerSet",
        "g",
        None,
        own,
        spec={"replicas": replicas, "leaderWorkerTemplate": stated},
    )


def volcano_job(own=None, tasks=None, **spec):
    tasks = tasks or [{"name": "w", "replicas": 3, "template": template()}]
    return made("batch.volcano.sh/v1alpha1", "Job", "g", None, own, spec={"tasks": tasks, **spec})


GANG_OF_3 = {"schedulingPolicy": {"gang": {"minCount": 3}}}
IN_JOB = {"batch.kubernetes.io/job-name": "g"}
LIVE = {
    "coscheduling": gang("g", 3),
    "labels": pods(
        3,
        {
            "pod-group.scheduling.kubenexus.io/name": "g",
            "pod-group.scheduling.kubenexus.io/min-available": "3",
        },
    ),
    "volcano": [
        made(VOLCANO, "PodGroup", "g", spec={"minMember": 3}),
        *pods(3, None, {"scheduling.k8s.io/group-name": "g"}),
    ],
    "volcano job": [volcano_job(), *pods(3, {"volcano.sh/job-name": "g", "volcano.sh/task-spec": "w"})],
    "volcano owner": pods(3, None, {"scheduling.volcano.sh/group-min-member": "3"}, metadata=owned(name="g")),
    "kueue pods": pods(3, {KUEUE + "pod-group-name": "g"}, {KUEUE + "pod-group-total-count": "3"}),
    "kueue workload": [
        made(
            KUEUE + "v1beta2",
            "Workload",
            "g",
            spec={"podSets": [{"name": "w", "count": 5}]},
            status={"admission": {"podSetAssignments": [{"name": "w", "count": 3}]}},
        ),
        *pods(3, {KUEUE + "podset": "w"}, {KUEUE + "workload": "g"}),
    ],
    "kueue job": [job(labels={KUEUE + "queue-name": "q"}), *pods(3, IN_JOB)],
    "kai": [
        made("scheduling.run.ai/v2alpha2", "PodGroup", "g", spec={"minMember": 3}),
        *pods(3, None, {"pod-group-name": "g"}),
    ],
    "1.35": [
        made(
            "scheduling.k8s.io/v1alpha1",
            "Workload",
            "g",
            spec={"podGroups": [{"name": "w", "policy": {"gang": {"minCount": 3}}}]},
        ),
        *pods(3, workloadRef={"name": "g", "podGroup": "w"}),
    ],
    "1.36": [made(NATIVE, "PodGroup", "g", spec=GANG_OF_3), *pods(3, schedulingGroup={"podGroupName": "g"})],
    "composite": [
        made(NATIVE, "CompositePodGroup", "g", spec={"schedulingPolicy": {"gang": {"minGroupCount": 3}}}),
        *(made(NATIVE, "PodGroup", name, spec={"parentCompositePodGroupName": "g"}) for name in "abc"),
        *(pod(name, schedulingGroup={"podGroupName": name}) for name in "abc"),
    ],
    "job": [job(scheduling=GANG_OF_3), *pods(3, IN_JOB)],
    "koordinator": pods(3, None, {KOORDINATOR + "name": "g", KOORDINATOR + "min-available": "3"}),
    "koordinator groups": [
        pod(
            name,
            annotations={
                KOORDINATOR + "name": name,
                KOORDINATOR + "groups": '["default/a", "default/b", "default/c"]',
            },
        )
        for name in "abc"
    ],
    "jobset": [
        job_set(1, 3),
        *pods(3, {"jobset.sigs.k8s.io/jobset-name": "g", "jobset.sigs.k8s.io/replicatedjob-name": "w"}),
    ],
    "lws": [
        leader_worker_set(),
        *pods(3, {"leaderworkerset.sigs.k8s.io/name": "g"}, index="leaderworkerset.sigs.k8s.io/worker-index"),
    ],
    "kubeflow": [
        torch(),
        *(
            pod(
                f"p{n}",
                labels={"training.kubeflow.org/job-name": "g", "training.kubeflow.org/replica-type": role},
            )
            for n, role in enumerate(["worker", "worker", "master"])
        ),
    ],
}


@pytest.mark.parametrize("dialect", LIVE)
def test_live_pods_are_one_gang_that_waits_for_its_last_pod(dialect):
    whole = only(translated(racks(3), LIVE[dialect]).round)
    assert (sum(role.minimum for role in whole.roles), whole.hold) == (3, None)
    assert "only 2 of the 3 pods" in only(translated(racks(3), LIVE[dialect][:-1]).round).hold


@pytest.mark.parametrize(
    ("objects", "roles"),
    [
        ([job()], [("main", 3, 1)]),
        ([job(completions=2, labels={KUEUE + "queue-name": "q"})], [("main", 2, 2)]),
        (
            [job(labels={KUEUE + "queue-name": "q"}, own={KUEUE + "job-min-parallelism": "2"})],
            [("main", 3, 2)],
        ),
        ([job(own={KAI + "batch-min-member": "2"})], [("main", 3, 2)]),
        ([torch()], [("master", 1, 1), ("worker", 2, 2)]),
        (
            [torch("TFJob", "tf", runPolicy={"schedulingPolicy": {"minAvailable": 2}})],
            [("master", 1, 1), ("worker", 2, 1)],
        ),
        ([torch(workers=4, elasticPolicy={"minReplicas": 2})], [("master", 1, 1), ("worker", 4, 2)]),
        ([job_set()], [("w", 4, 4)]),
        ([leader_worker_set()], [("leader", 1, 1), ("worker", 2, 2)]),
        ([volcano_job(minAvailable=2)], [("w", 3, 2)]),
    ],
)
def test_manifests_become_gangs(objects, roles):
    found = only(from_files(racks(3), objects, queues="queues: [{name: q}]"))
    assert [(role.name, role.replicas, role.minimum) for role in found.roles] == roles
    assert {role.gpus for role in found.roles} == {8} and not found.hold


def test_a_job_that_has_pods_or_has_ended_makes_no_more():
    assert len(only(from_files(racks(3), job(), pods(3, IN_JOB, on="r0n0", gpus=1))).placement) == 3
    assert not from_files(
        racks(3), job() | {"status": {"conditions": [{"type": "Complete", "status": "True"}]}}
    ).gangs


def test_pods_that_succeeded_count_toward_the_minimum():
    group, first, *rest = gang("g", 3, on=["r0n0", "r0n1", "r0n2"])
    first["status"] = {"phase": "Succeeded"}
    assert not solved(translated(racks(3), group, first, rest).round).unplaced


@pytest.mark.parametrize(
    "index",
    [
        "batch.kubernetes.io/job-completion-index",
        "apps.kubernetes.io/pod-index",
        "volcano.sh/task-index",
        KUEUE + "pod-group-pod-index",
        KOORDINATOR + "network-topology-index",
    ],
)
def test_pods_get_the_places_of_their_ranks(index):
    found = translated(
        racks(3), gang("g", 3)[0], pods(3, {"scheduling.x-k8s.io/pod-group": "g"}, index=index)
    )
    assert [found.pod("default/g", "main", n).name for n in range(3)] == ["p2", "p1", "p0"]


HARD_1 = {"mode": "hard", "highestTierAllowed": 1}
GATHER = {
    KOORDINATOR + "network-topology-spec": json.dumps(
        {"gatherStrategy": [{"layer": RACK, "strategy": "MustGather"}]}
    )
}


@pytest.mark.parametrize(
    "objects",
    [
        [job(annotations={KUEUE + "podset-required-topology": RACK})],
        [torch(annotations={KUEUE + "podset-required-topology": RACK, KUEUE + "podset-group-name": "all"})],
        [volcano_job(networkTopology=HARD_1)],
        gang("g", 3, annotations={"volcano.sh/network-topology-highest-tier": "1"}),
        [torch(own={KAI + "topology-required-placement": RACK})],
        [job(scheduling=GANG_OF_3 | {"schedulingConstraints": {"topology": [{"key": RACK}]}})],
        [job_set(1, 3, {"alpha.jobset.sigs.k8s.io/exclusive-topology": RACK})],
        [leader_worker_set(own={"leaderworkerset.sigs.k8s.io/exclusive-topology": RACK})],
        gang("g", 3, annotations=GATHER),
    ],
)
def test_a_required_rack(objects):
    assert spans(from_files(racks(2, 2), objects)) == {}
    assert list(spans(from_files(racks(2, 3), objects)).values()) == ["111"]


def subgrouped(label):
    marks = {"pod-group-name" if "kai" in label else "scheduling.k8s.io/group-name": "g"}
    return [
        pod(f"p{n}", labels={label: f"s{n // 2}", "volcano.sh/task-spec": "w"}, annotations=marks)
        for n in range(4)
    ]


SUBGROUPS = [
    {"name": f"s{n}", "minMember": 2, "topologyConstraint": {"requiredTopologyLevel": RACK}} for n in range(2)
]
PARTITIONS = {"totalPartitions": 2, "partitionSize": 2, "networkTopology": HARD_1}


@pytest.mark.parametrize(
    "objects",
    [
        [
            job(
                size=4,
                annotations={
                    KUEUE + "podset-slice-required-topology": RACK,
                    KUEUE + "podset-slice-size": "2",
                },
            )
        ],
        [
            job(
                size=4,
                annotations={
                    KUEUE + "podset-slice-required-topology-constraints": json.dumps(
                        [{"topology": BLOCK, "size": 4}, {"topology": RACK, "size": 2}]
                    )
                },
            )
        ],
        [
            volcano_job(
                tasks=[{"name": "w", "replicas": 4, "template": template(), "partitionPolicy": PARTITIONS}]
            )
        ],
        [
            made(
                VOLCANO,
                "PodGroup",
                "g",
                spec={
                    "minMember": 4,
                    "subGroupPolicy": [{"matchLabelKeys": ["part"], "networkTopology": HARD_1}],
                },
            ),
            subgrouped("part"),
        ],
        [
            made(
                "scheduling.run.ai/v2alpha2", "PodGroup", "g", spec={"minMember": 4, "subGroups": SUBGROUPS}
            ),
            subgrouped(KAI + "subgroup-name"),
        ],
        [job_set(own={"alpha.jobset.sigs.k8s.io/exclusive-topology": RACK})],
        [
            leader_worker_set(
                1,
                4,
                {"leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology": RACK},
                subGroupPolicy={"subGroupSize": 2},
            )
        ],
    ],
)
def test_pairs_of_pods_each_in_a_rack(objects):
    assert spans(from_files(racks(3, 1), objects)) == {}
    assert list(spans(from_files(racks(3, 2), objects)).values()) in (["0011"], ["1100"])


def test_the_last_segment_may_be_short():
    own = {KAI + "segment-size": "2", KAI + "segment-topology-required-placement": RACK}
    roles = only(from_files(racks(3, 3), torch(workers=5, own=own))).roles
    assert [(role.name, role.replicas, len(role.slices)) for role in roles] == [
        ("master", 1, 0),
        ("worker", 4, 1),
        ("worker~2", 1, 0),
    ]


def test_exclusive_groups_keep_each_other_out_and_not_daemons():
    groups = leader_worker_set(3, 2, {"leaderworkerset.sigs.k8s.io/exclusive-topology": RACK})
    daemon = pod("d", 0, on="r0n0", metadata=owned("DaemonSet"))
    assert sorted(spans(from_files(racks(4, 4), groups, daemon)).values()) == ["00", "11"]


@pytest.mark.parametrize(
    ("key", "tasks", "nodes"),
    [("affinity", "ps,worker", 1), ("anti-affinity", "ps", 2), ("anti-affinity", "ps;worker;ps,worker", 4)],
)
def test_task_topology(key, tasks, nodes):
    stated = [{"name": name, "replicas": 2, "template": template(1)} for name in ("ps", "worker")]
    round = from_files(racks(4), volcano_job({f"volcano.sh/task-topology-{key}": tasks}, stated))
    assert len({one.node for one in solved(round).placements[0].pods}) == nodes


def test_a_model_replica_is_a_slice_that_begins_with_the_master():
    sizes = {"scheduling.x-k8s.io.tp": "8", "scheduling.x-k8s.io.pp": "2", "scheduling.x-k8s.io.ep": "many"}
    round = from_files(racks(3, 3), torch(workers=3, annotations=sizes))
    assert spans(round) == {"g": "0011"}
    four_each = translated(racks(3, 3), gang("g", 8, gpus=4, annotations=sizes)).round
    assert {one.size for one in only(four_each).roles[0].slices} == {4}


def test_our_own_annotations():
    notes = {
        "patience": "5m",
        "throughput": '{"H100": 3, "A100": 1}',
        "gpu-memory": "40Gi",
        "locality": "numa=required",
        "movabel": "true",
    }
    found = translated(
        node("a"), pod("p", annotations={f"closeknit.io/{key}": value for key, value in notes.items()})
    )
    own = only(found.round)
    assert (own.topology.patience, own.throughput) == (300, {"H100": 3, "A100": 1})
    assert (own.roles[0].gpu_memory, own.roles[0].locality.numa) == (40 * 2**30, "required")
    assert 'Did you mean "movable"' in found.warnings[0]


def test_kubenexus_memory_is_the_pods_total():
    round = translated(
        node("a"),
        pod(
            "p",
            4,
            annotations={"scheduling.kubenexus.io/vram-request": "280Gi", "tenant.kubenexus.io/tier": "gold"},
        ),
    ).round
    assert (only(round).roles[0].gpu_memory, round.queues[0].tier) == (70 * 2**30, "gold")


def test_a_large_gang_whose_nodes_kueue_has_chosen_goes_to_them():
    marks = {
        "labels": {KUEUE + "pod-group-name": "g"},
        "annotations": {KUEUE + "pod-group-total-count": "70"},
    }
    pinned = [pod(f"r0n{n}", nodeSelector={HOST: f"r0n{n}"}, **marks) for n in range(70)]
    assert places(racks(70), pinned) == {f"r0n{n}": f"r0n{n}" for n in range(70)}
    assert all(one.hold for one in translated(racks(70), pinned[1:]).round.gangs)


def test_slices_by_rack_and_by_nvlink_clique_stay_one_role():
    """As a role for each pair, they would be more than a gang may have."""
    clique = "nvidia.com/gpu.clique"
    nodes = [node(f"n{n}", labels={RACK: f"r{n // 4}", clique: f"c{n % 2}"}) for n in range(132)]
    layers = json.dumps([{"topology": RACK, "size": 4}, {"topology": clique, "size": 2}])
    asking = job(size=132, annotations={KUEUE + "podset-slice-required-topology-constraints": layers})
    round = from_files(nodes, asking)
    (role,) = only(round).roles
    assert [one.size for one in role.slices] == [4, 2] and role.slices[1].required in round.side_levels
    assert solved(round).score.gangs == 1
