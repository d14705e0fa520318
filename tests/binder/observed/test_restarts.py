"""Which nodes are held, and for how long, as controllers take a gang's pods away and make them again."""

import pytest

import closeknit
from closeknit.adapters.kubernetes import Settings
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.binder.actuate.actuator import Actuator
from closeknit.binder.context import PassContext
from closeknit.binder.journal.store import Journal
from closeknit.binder.metrics import Metrics
from closeknit.binder.reconcile import Reconciler
from closeknit.binder.settings import BinderSettings
from closeknit.kube.cache import Cache
from closeknit.kube.client.events import timestamp
from deploy.local import objects
from tests.adapters.kubernetes.builders import NOW

JOB, JOB_SET, LWS = "batch.kubernetes.io/", "jobset.sigs.k8s.io/", "leaderworkerset.sigs.k8s.io/"
RAN_ON = ["a3", "a1", "a4", "a0"]
_PAIR = {"parallelism": 2, "completions": 2, "completionMode": "Indexed"}
WORKLOADS = {
    "Job": (
        "batch/v1",
        {"parallelism": 4, "completions": 4, "completionMode": "Indexed"},
        lambda rank: {JOB + "job-name": "g", JOB + "job-completion-index": str(rank)},
    ),
    "JobSet": (
        "jobset.x-k8s.io/v1alpha2",
        {"replicatedJobs": [{"name": "w", "replicas": 2, "template": {"spec": _PAIR}}]},
        lambda rank: (
            {
                JOB_SET + "jobset-name": "g",
                JOB_SET + "replicatedjob-name": "w",
                JOB_SET + "job-index": str(rank // 2),
            }
            | {JOB + "job-name": f"g-w-{rank // 2}", JOB + "job-completion-index": str(rank % 2)}
        ),
    ),
    "LeaderWorkerSet": (
        "leaderworkerset.x-k8s.io/v1",
        {"leaderWorkerTemplate": {"size": 4}},
        lambda rank: {LWS + "name": "g", LWS + "group-index": "0", LWS + "worker-index": str(rank)},
    ),
}


class Scene:
    """A gang of four has run on `RAN_ON`, of eight nodes. Each look is by a new leader, if so asked."""

    def __init__(self, kind, new_leaders=False):
        self.kind, self.new_leaders, self.version, self.context = kind, new_leaders, 0, None
        self.job = objects.made(WORKLOADS[kind][0], kind, "g", "default", spec=WORKLOADS[kind][1])
        self.others = []
        assert not self.look(0, self.pods(1, RAN_ON)).restarts

    def pods(self, run, nodes, **metadata):
        """A node of None is a pod that waits, and `-` one that is absent."""
        found = []
        for rank, node in enumerate(nodes):
            spec = objects.pod_spec(8) | {"subdomain": "g"} | ({"nodeName": node} if node else {})
            name = (
                f"g-0-{rank}".replace("g-0-0", "g-0") if self.kind == "LeaderWorkerSet" else f"g-{rank}-{run}"
            )
            pod = objects.made("v1", "Pod", name, "default", spec=spec)
            pod["metadata"] |= {"labels": WORKLOADS[self.kind][2](rank), "uid": f"{run}/{rank}"} | metadata
            found += [pod] * (node != "-")
        return found

    def look(self, seconds, pods):
        if self.context is None or self.new_leaders:
            journal = Journal()
            journal.remember(seatings=self.context.restarts.seatings if self.context else {})
            self.context = PassContext(
                BinderSettings(Settings(), "closeknit"), Cache(None), journal, Metrics()
            )
        self.version += 1
        nodes = [objects.node(f"a{index}", "a")[0] for index in range(8)]
        made = [self._stamped(one) for one in (*nodes, *pods, self.job, *self.others) if one]
        for kind in (
            kinds.NODE,
            kinds.POD,
            kinds.JOB,
            kinds.JOB_SET,
            kinds.LEADER_WORKER_SET,
            kinds.KUEUE_WORKLOAD,
        ):
            self.context.cache.observe_list(kind, [one for one in made if kinds.kind_of(one) is kind])
        return Reconciler(self.context, Actuator()).look(NOW + seconds)[1]

    def held(self, seconds, pods=()):
        return sorted(node for one in self.look(seconds, pods).restarts for node in one.all_nodes)

    def _stamped(self, one):
        stamps = {"uid": one["kind"] + one["metadata"]["name"], "creationTimestamp": timestamp(NOW)}
        return one | {"metadata": stamps | one["metadata"] | {"resourceVersion": str(self.version)}}


def true(type, **fields):
    return {"status": {"conditions": [{"type": type, "status": "True", **fields}]}}


@pytest.mark.parametrize("new_leaders", [False, True])
@pytest.mark.parametrize("kind", WORKLOADS)
def test_pods_that_go_and_come_one_by_one_return_to_their_nodes(kind, new_leaders):
    scene = Scene(kind, new_leaders)
    assert scene.held(1, scene.pods(1, ["a3", "-", "a4", "a0"])) == ["a1"]
    assert scene.held(2, scene.pods(1, ["a3"], deletionTimestamp=timestamp(NOW + 30))) == sorted(RAN_ON)
    assert scene.held(3) == scene.held(4, scene.pods(2, ["-", "-", None])) == sorted(RAN_ON)
    (placed,) = closeknit.solve(scene.look(5, scene.pods(2, [None] * 4)), 0).placements
    assert [pod.node for pod in placed.pods] == RAN_ON
    assert not scene.held(6, scene.pods(2, RAN_ON))


def test_new_pods_wait_for_the_old_to_end_though_other_nodes_are_free():
    scene = Scene("JobSet")
    old, new = scene.pods(1, RAN_ON, deletionTimestamp=timestamp(NOW + 30)), scene.pods(2, [None] * 4)
    scene.look(1, old)
    assert "still ending" in closeknit.solve(scene.look(2, old + new), 0).unplaced[0].message
    assert closeknit.solve(scene.look(31, old + new), 0).placements


def evicted(reason):
    workload = objects.made("kueue.x-k8s.io/v1beta2", "Workload", "job-g-1a2b3", "default", spec={})
    workload["metadata"]["ownerReferences"] = [{"kind": "Job", "name": "g", "uid": "Jobg"}]
    return [workload | true("Evicted", reason=reason)]


@pytest.mark.parametrize(
    ("job", "others", "seconds"),
    [
        pytest.param({}, evicted("NodeFailures"), 180, id="requeued by Kueue"),
        pytest.param({}, evicted("Preempted"), 0, id="preempted by Kueue"),
        pytest.param(None, [], 60, id="deleted"),
        pytest.param(true("Failed"), [], 60, id="failed for good"),
        pytest.param(true("Complete"), [], 0, id="complete"),
    ],
)
def test_the_hold_lasts_as_long_as_the_job_is_likely_to_come_back(job, others, seconds):
    scene = Scene("Job")
    scene.job, scene.others = job if job is None else scene.job | job, others
    assert [one.expires_in for one in scene.look(10, []).restarts] == [seconds] * bool(seconds)
    assert not scene.held(10 + seconds) and not scene.context.restarts.seatings


@pytest.mark.parametrize(
    "end", [{"status": {"phase": "Succeeded"}}, true("DisruptionTarget", reason="PreemptionByScheduler")]
)
def test_nothing_is_held_for_pods_that_finish_or_are_preempted(end):
    scene = Scene("Job")
    assert not scene.held(1, [pod | end for pod in scene.pods(1, RAN_ON)]) and not scene.held(2)
