"""A TrainJob gets the pods that Kubeflow Trainer builds from its runtime."""

import pytest

from tests.adapters.kubernetes.builders import GPU, RACK, from_files, made, only, racks, spans

pytestmark = pytest.mark.filterwarnings("ignore::closeknit.adapters.read.InputWarning")
VERSION = "trainer.kubeflow.org/v1alpha1"
EIGHT = {"limits": {GPU: 8}}


def step(name, label=None, gpus=0, after=None, **spec):
    containers = [{"name": "logs"}, {"name": "node", "resources": {"limits": {GPU: gpus}}}]
    labels = {"trainer.kubeflow.org/trainjob-ancestor-step": label} if label else {}
    job = {"metadata": {"labels": labels}, "spec": {"template": {"spec": {"containers": containers} | spec}}}
    return {"name": name, "template": job, "dependsOn": [after] if after else []}


def runtime(*jobs, policy=None, annotations=None, **spec):
    stated = {"metadata": {"annotations": annotations}, "spec": {"replicatedJobs": jobs}}
    spec |= {"mlPolicy": {"numNodes": 1} | (policy or {"torch": {}}), "template": stated}
    return made(VERSION, "ClusterTrainingRuntime", "r", spec=spec)


def train(nodes=2, resources=EIGHT, of="r", **spec):
    trainer = {"numNodes": nodes, "resourcesPerNode": resources}
    return made(VERSION, "TrainJob", "t", spec={"runtimeRef": {"name": of}, "trainer": trainer} | spec)


def roles(*objects):
    gang = only(from_files(racks(4), *objects))
    assert not gang.hold
    return [(role.name, role.minimum, role.gpus) for role in gang.roles]


def test_the_trainer_is_found_by_its_label():
    assert roles(runtime(step("node"), step("ranks", "trainer")), train()) == [
        ("node", 1, 0),
        ("ranks", 2, 8),
    ]


def test_resources_are_merged_over_the_runtimes():
    base = runtime(step("node", "trainer", gpus=4))
    (role,) = only(from_files(racks(1), base, train(2, {"limits": {"memory": "64Gi"}}))).roles
    assert (role.replicas, role.gpus, role.resources["memory"]) == (2, 4, 64 * 2**30)


def test_a_launcher_that_is_a_node_is_the_first_of_them():
    launcher = step("launcher", "trainer", after={"name": "node", "status": "Ready"})
    mpi = runtime(step("node"), launcher, policy={"mpi": {"runLauncherAsNode": True}})
    assert roles(mpi, train(3)) == [("launcher", 1, 8), ("node", 2, 8)]


@pytest.mark.parametrize("policy", [{}, {"coscheduling": {}}])
def test_an_initializer_is_not_mistaken_for_the_job(policy):
    trainer = step("node", "trainer", after={"name": "data", "status": "Complete"})
    base = runtime(step("data", "dataset-initializer"), trainer, podGroupPolicy=policy)
    assert roles(base, train()) == [("node", 2, 8)]


def test_the_pod_group_has_the_runtimes_topology_and_queue():
    policy = {"volcano": {"networkTopology": {"mode": "hard", "highestTierAllowed": 1}}}
    queue = {"scheduling.volcano.sh/queue-name": "q"}
    objects = [
        runtime(step("node", "trainer"), podGroupPolicy=policy, annotations=queue),
        made("scheduling.volcano.sh/v1beta1", "Queue", "q"),
        train(),
    ]
    assert spans(from_files(racks(1, 1), objects)) == {}
    round = from_files(racks(1, 2), objects)
    assert spans(round) == {"t": "11"} and only(round).queue == "q"


def test_a_patch_adds_to_the_runtimes_node_selector_and_to_its_annotations():
    base = runtime(step("node", "trainer", nodeSelector={"a": "b"}))
    job = {"name": "node", "template": {"spec": {"template": {"spec": {"nodeSelector": {"c": "d"}}}}}}
    marks = {"annotations": {"alpha.jobset.sigs.k8s.io/exclusive-topology": RACK}}
    patch = {"trainingRuntimeSpec": {"template": {"metadata": marks, "spec": {"replicatedJobs": [job]}}}}
    gang = only(from_files(racks(2), base, train(runtimePatches=[patch])))
    assert gang.roles[0].node_selector == {"a": "b", "c": "d"}
    assert [one.required for one in gang.roles[0].slices] == [RACK] or gang.topology.required == RACK


def test_trainers_own_bare_runtime_need_not_be_given():
    assert roles(train(of="torch-distributed")) == [("node", 2, 8)]


@pytest.mark.parametrize(
    ("objects", "words"),
    [
        ([train()], "ClusterTrainingRuntime r is not in the files"),
        ([runtime(step("node")), train()], "Trainer would drop numNodes"),
        ([runtime(step("node", "trainer"), podGroupPolicy={"kai": {}}), train()], "podGroupPolicy.kai"),
        (
            [runtime(step("node", "trainer")), train(podSpecOverrides=[{"targetJobs": [{"name": "nod"}]}])],
            'no job "nod"',
        ),
    ],
)
def test_what_would_be_dropped_keeps_it_waiting(objects, words):
    assert words in only(from_files(racks(2), objects)).hold
