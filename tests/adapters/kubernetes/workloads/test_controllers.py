"""A gang has the pods that its controller would have made by now, and waits for what describes it."""

import json

import pytest

from tests.adapters.kubernetes.builders import (
    RACK,
    from_files,
    gang,
    holds,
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
from tests.adapters.kubernetes.workloads.test_dialects import (
    IN_JOB,
    KAI,
    KUEUE,
    LIVE,
    job,
    job_set,
    leader_worker_set,
    pods,
    torch,
    volcano_job,
)

pytestmark = pytest.mark.filterwarnings("ignore::closeknit.adapters.read.InputWarning")
both = pytest.mark.parametrize("live", [True, False])
EXCLUSIVE = {"alpha.jobset.sigs.k8s.io/exclusive-topology": RACK}


def staged(*stages, status=None):
    """Each is its name, its GPUs, and what it waits for."""
    jobs = [
        {
            "name": name,
            "template": {"spec": {"template": template(gpus)}},
            "dependsOn": [{"name": other, "status": state} for other, state in after.items()],
        }
        for name, gpus, after in stages
    ]
    return made("jobset.x-k8s.io/v1alpha2", "JobSet", "g", spec={"replicatedJobs": jobs}, status=status or {})


def of_job_set(role, number=0, index=0, **fields):
    own = {"jobset-name": "g", "replicatedjob-name": role, "job-index": str(number), "job-key": f"k{number}"}
    labels = {f"jobset.sigs.k8s.io/{key}": value for key, value in own.items()}
    labels["batch.kubernetes.io/job-completion-index"] = str(index)
    return pod(f"{role}-{number}-{index}", labels=labels, **fields)


@pytest.mark.parametrize(
    ("stages", "planned"),
    [
        ([("a", 8, {}), ("b", 8, {"a": "Complete"})], "a"),
        ([("a", 0, {}), ("b", 8, {"a": "Complete"})], "b"),
        ([("a", 4, {}), ("b", 4, {"a": "Ready"})], "ab"),
        ([("a", 4, {}), ("b", 4, {"a": "Complete"}), ("c", 2, {"b": "Ready"}), ("d", 1, {})], "bcd"),
    ],
)
def test_a_job_set_is_planned_for_its_largest_stage(stages, planned):
    round = from_files(racks(1), staged(*stages))
    assert "".join(role.name for role in only(round).roles) == planned and spans(round)


@both
def test_each_stage_starts_by_itself(live):
    stages = staged(("a", 8, {}), ("b", 8, {"a": "Complete"}))
    assert set(places(racks(1), stages, of_job_set("a"), live=live)) == {"a-0-0"}
    for before in ([], of_job_set("a", on="r0n0", status={"phase": "Succeeded"})):
        assert set(places(racks(1), stages, before, of_job_set("b"), live=live)) == {"b-0-0"}


def test_a_job_that_has_succeeded_and_lost_its_pods_is_not_waited_for():
    stated = job_set(2, 1) | {"status": {"replicatedJobsStatus": [{"name": "w", "succeeded": 1}]}}
    assert set(places(racks(1), stated, of_job_set("w", 1))) == {"w-1-0"}


@both
def test_exclusive_leaders_go_first_and_their_followers_together(live):
    stated = job_set(2, 3, EXCLUSIVE)
    leaders = [of_job_set("w", n, annotations=EXCLUSIVE) for n in range(2)]
    assert sorted(name[:2] for name in places(racks(3, 3), stated, leaders, live=live).values()) == [
        "r0",
        "r1",
    ]
    assert "only 1 of the 2" in holds(racks(3, 3), stated, leaders[0], live=live)["default/g"]
    bound = [of_job_set("w", n, annotations=EXCLUSIVE, on=f"r{n}n0") for n in range(2)]
    early = of_job_set("w", 0, 1, annotations=EXCLUSIVE)
    assert "only 3 of the 6" in only(translated(racks(3, 3), stated, bound, early, live=live).round).hold


def test_a_job_of_the_node_selector_strategy_keeps_to_its_nodes():
    own = EXCLUSIVE | {"alpha.jobset.sigs.k8s.io/node-selector": "true"}
    taint = {"key": "alpha.jobset.sigs.k8s.io/no-schedule", "effect": "NoSchedule"}
    labels = {RACK: "r9", "alpha.jobset.sigs.k8s.io/namespaced-job": "default_g-w-0"}
    assert spans(from_files(racks(1), node("r9n0", labels=labels, taints=[taint]), job_set(1, 1, own))) == {
        "g": "9"
    }


def test_kai_reads_a_job_sets_annotations_by_job():
    stated = job_set(2, 2, {KAI + "batch-min-member": "1"})
    marks = {"annotations": {KAI + "topology-required-placement": RACK}}
    stated["spec"]["replicatedJobs"][0]["template"]["metadata"] = marks
    assert spans(from_files(racks(3, 1), stated)) == {}
    assert spans(from_files(racks(2, 2), stated))["g"] in ("0011", "1100")


def yunikorn(*groups, task="ranks"):
    notes = {"task-group-name": task, "task-groups": json.dumps(groups)}
    return {f"yunikorn.apache.org/{key}": value for key, value in notes.items()}


def test_task_groups_are_a_gang():
    stated = job(size=4, annotations=yunikorn({"name": "ranks", "minMember": 4}))
    assert spans(from_files(racks(2), stated)) == {} and spans(from_files(racks(4), stated)) == {"g": "0000"}


def test_an_application_joins_its_task_groups_each_on_its_own_nodes():
    groups = {"name": "a", "minMember": 1}, {"name": "b", "minMember": 1, "nodeSelector": {RACK: "r1"}}
    a, b = (
        pod(name, labels={"applicationId": "app"}, annotations=yunikorn(*groups, task=name)) for name in "ab"
    )
    assert places(racks(2, 1), a, b)["b"] == "r1n0"
    assert 'task group "b"' in holds(racks(2, 1), a)["default/app"]


def stateful_set(labels=None, **spec):
    return made(
        "apps/v1", "StatefulSet", "owner", labels, spec={"replicas": 3, "template": template()} | spec
    )


def test_kueue_makes_a_stateful_set_one_gang():
    round = from_files(racks(2), stateful_set({KUEUE + "queue-name": "q"}))
    assert only(round).roles[0].minimum == 3 and len(from_files(racks(2), stateful_set()).gangs) == 3


@both
def test_fast_admission_starts_the_first_pod_unless_all_are_made_at_once(live):
    notes = {KUEUE + "pod-group-total-count": "3", KUEUE + "pod-group-fast-admission": "true"}
    first = pods(1, {KUEUE + "pod-group-name": "g"}, notes, metadata=owned())
    assert set(places(racks(3), first, live=live)) == {"p0"}
    parallel = stateful_set(podManagementPolicy="Parallel")
    assert "only 1 of the 3" in holds(racks(3), parallel, first, live=live)["default/g"]


def test_a_leader_that_comes_first_is_not_held_by_kueues_count():
    stated = leader_worker_set()
    stated["spec"]["startupPolicy"] = "LeaderReady"
    labels = {"leaderworkerset.sigs.k8s.io/name": "g", KUEUE + "pod-group-name": "g"}
    assert places(racks(3), stated, pods(1, labels, {KUEUE + "pod-group-total-count": "3"}))


KAI_QUEUE = made("scheduling.run.ai/v2", "Queue", "q", spec={"resources": {"gpu": {"quota": 2, "limit": -1}}})
IN_QUEUE = {KAI + "queue": "q"}


@pytest.mark.parametrize(
    ("stated", "priority"),
    [
        (pod("p", labels=IN_QUEUE), 50),
        (pod("p", labels=IN_QUEUE | {"priorityClassName": "build"}, priorityClassName="train"), 100),
        (
            job(
                size=1,
                labels=IN_QUEUE | {"priorityClassName": "own"},
                template=template(labels={"priorityClassName": "train"}),
            ),
            200,
        ),
        (made("apps/v1", "Deployment", "d", IN_QUEUE, spec={"template": template()}), 125),
    ],
)
def test_kais_priority_decides_whether_a_gang_may_pass_its_quota(stated, priority):
    round = from_files(
        racks(1), KAI_QUEUE, made("scheduling.k8s.io/v1", "PriorityClass", "own", value=200), stated
    )
    assert only(round).priority == priority and bool(solved(round).placements) == (priority < 100)


def test_a_kai_node_pool_is_kept_to():
    pool = {KAI + "node-pool": "p"}
    assert places(racks(2), node("z", labels=pool), pod("p", labels=pool)) == {"p": "z"}


def suspended(raw):
    return raw | {"spec": raw["spec"] | {"suspend": True}}


@pytest.mark.parametrize(
    "stated",
    [
        job(suspend=True),
        suspended(job_set()),
        torch(runPolicy={"suspend": True}),
        made(
            "trainer.kubeflow.org/v1alpha1",
            "TrainJob",
            "g",
            spec={"suspend": True, "trainer": {"resourcesPerNode": {"limits": {"cpu": 1}}}},
        ),
        made(
            "ray.io/v1",
            "RayJob",
            "g",
            spec={"suspend": True, "rayClusterSpec": {"headGroupSpec": {"template": template()}}},
        ),
    ],
)
def test_a_suspended_job_has_no_pods_unless_kueue_is_to_resume_it(stated):
    assert not from_files(racks(4), stated).gangs
    queued = stated | {"metadata": {"name": "g", "labels": {KUEUE + "queue-name": "q"}}}
    assert from_files(racks(4), queued).gangs
    owner = owned(stated["kind"], "g", stated["apiVersion"])
    workload = made(KUEUE + "v1beta2", "Workload", "w", metadata=owner, spec={"active": False})
    assert not from_files(racks(4), queued, workload).gangs


def test_the_last_pods_of_a_suspended_job_are_not_placed():
    assert holds(racks(3), job(suspend=True), pods(3, IN_JOB)) == {"default/g": "its Job g is suspended"}


@both
def test_an_index_that_has_failed_for_good_is_not_waited_for(live):
    stated = job(size=6, completions=6, scheduling={"schedulingPolicy": {"gang": {}}})
    stated["status"] = {"failedIndexes": "0,2-4"}
    assert len(places(racks(2), stated, pods(2, IN_JOB), live=live)) == 2
    assert only(from_files(racks(2), stated)).roles[0].replicas == 2


@pytest.mark.parametrize(
    "dialect",
    ["coscheduling", "volcano", "volcano job", "kueue workload", "kai", "1.35", "1.36", "jobset", "lws"],
)
def test_pods_wait_for_the_object_that_the_files_lack(dialect):
    missing, *members = LIVE[dialect]
    cause = only(from_files(racks(3), members)).hold
    assert f"its {missing['kind']} g" in cause and "closeknit snapshot" in cause


def test_a_group_that_the_jobs_controller_makes_is_not_missing():
    assert spans(from_files(racks(3), torch(annotations={"scheduling.k8s.io/group-name": "g"})))
    assert not spans(from_files(racks(3), torch(annotations={"scheduling.k8s.io/group-name": "other"})))
    stated = volcano_job()
    stated["metadata"]["uid"] = "u"
    marks = {"volcano.sh/job-name": "g", "volcano.sh/task-spec": "w", "scheduling.k8s.io/group-name": "g-u"}
    assert spans(from_files(racks(3), stated, pods(3, None, marks)))


def test_a_missing_priority_class_is_waited_for_unless_a_pod_tells_its_value():
    asking = gang("g", 1, priorityClassName="high")
    assert "its PriorityClass high" in only(from_files(racks(2), asking)).hold
    running = pod("z", on="r0n0", priorityClassName="high", priority=7)
    assert {(one.priority, one.hold) for one in from_files(racks(2), asking, running).gangs} == {(7, None)}
    assert (
        "WorkloadPriorityClass high"
        in holds(racks(1), pod("p", labels={KUEUE + "priority-class": "high"}))["default/p"]
    )


DISK = {
    "accessModes": ["ReadWriteMany"],
    "storageClassName": "far",
    "resources": {"requests": {"storage": 1}},
}
DATA = {"metadata": {"name": "data"}, "spec": DISK}
FAR = made(
    "storage.k8s.io/v1",
    "StorageClass",
    "far",
    provisioner="csi.example.com",
    volumeBindingMode="WaitForFirstConsumer",
    allowedTopologies=[{"matchLabelExpressions": [{"key": RACK, "values": ["r1"]}]}],
)


def with_claims(mounted="data"):
    lws, jobs = leader_worker_set(), job_set(1, 3)
    lws["spec"]["leaderWorkerTemplate"]["volumeClaimTemplates"] = [DATA]
    jobs["spec"]["volumeClaimPolicies"] = [{"templates": [DATA]}]
    spec = jobs["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]["spec"]
    spec["containers"][0]["volumeMounts"] = [{"name": mounted}]
    return [
        jobs,
        lws,
        stateful_set(volumeClaimTemplates=[DATA]),
        volcano_job(volumes=[{"volumeClaim": DISK}]),
        volcano_job(volumes=[{"volumeClaimName": "old"}]),
    ]


@pytest.mark.parametrize("stated", with_claims())
def test_the_claims_that_a_controller_adds_keep_its_pods_to_their_nodes(stated):
    old = made("v1", "PersistentVolumeClaim", "old", spec=DISK)
    assert "".join(spans(from_files(racks(3, 3, 3), FAR, old, stated)).values()) == "111"
    assert "0" not in "".join(spans(from_files(racks(3, 1), FAR, old, stated)).values())


def test_a_job_sets_claim_binds_only_the_pods_that_mount_it():
    assert spans(from_files(racks(3), FAR, with_claims("other")[0])) == {"g": "000"}


@both
def test_nor_is_a_failed_index_waited_for_in_a_job_set(live):
    child = job(size=3, completions=3) | {"status": {"failedIndexes": "0"}}
    members = [of_job_set("w", 0, index, metadata=owned("Job", "g", "batch/v1")) for index in (1, 2)]
    assert len(places(racks(3), job_set(1, 3), child, members, live=live)) == 2
    assert "only 1 of the 2" in holds(racks(3), job_set(1, 3), child, members[0], live=live)["default/g"]


@pytest.mark.parametrize(("typed", "gangs"), [("True", 0), ("yes", 0), ("False", 1), ("no", 1)])
def test_a_boolean_is_read_as_kubectl_reads_it(typed, gangs):
    assert len(from_files(racks(3), job(suspend=typed)).gangs) == gangs
    default = made("scheduling.k8s.io/v1", "PriorityClass", "d", value=7, globalDefault=typed)
    assert only(from_files(racks(3), default, job())).priority == (0 if gangs else 7)


@pytest.mark.parametrize(("scheduler", "priority"), [("kai-scheduler", 100), ("default-scheduler", 0)])
def test_kais_priority_label_needs_no_queue(scheduler, priority):
    stated = pod("p", labels={"priorityClassName": "build"}, schedulerName=scheduler)
    assert only(from_files(racks(1), stated)).priority == priority


def test_a_task_group_waits_for_a_field_that_is_not_understood():
    stated = job(annotations=yunikorn({"name": "ranks", "minMember": 3, "nodeSelecter": {RACK: "r1"}}))
    assert "nodeSelecter" in only(from_files(racks(3), stated)).hold


def test_a_task_that_depends_on_another_is_no_part_of_a_smaller_minimum():
    master = {"name": "master", "replicas": 1, "template": template(), "dependsOn": {"name": ["w"]}}
    stated = volcano_job(minAvailable=2)
    stated["spec"]["tasks"].insert(0, master)
    roles = only(from_files(racks(4), stated)).roles
    assert [(role.name, role.minimum) for role in roles] == [("master", 0), ("w", 2)]
