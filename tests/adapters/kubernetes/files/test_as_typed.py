"""Manifests as people type them: slips, short names and mistaken numbers."""

import re

import pytest
import yaml

from closeknit.adapters.kubernetes.workloads import controllers
from closeknit.adapters.read import InputWarning
from tests.adapters.kubernetes.builders import (
    claim,
    dra_node,
    from_files,
    gpu,
    holds,
    made,
    node,
    only,
    places,
    pod,
    racks,
    request,
    solved,
    template,
)

PRODUCT = "nvidia.com/gpu.product"
MODELS = ["NVIDIA-A10", "NVIDIA-A100-SXM4-40GB", "NVIDIA-A100-SXM4-80GB", "NVIDIA-H100-80GB-HBM3"]
MIXED = [node(f"n{n}", labels={PRODUCT: model}) for n, model in enumerate(MODELS)]


def job(name="j", **spec):
    return made("batch/v1", "Job", name, spec={"template": template()} | spec)


def each_kind(name, size):
    """A manifest of each dialect, of twice so many pods."""
    both = {"replicas": size, "template": template(0)}
    pair = {"name": "w", "replicas": size, "template": {"spec": {"parallelism": 2, "template": template(0)}}}
    specs = {
        "batch/v1 Job": {"parallelism": 2 * size, "template": template(0)},
        "apps/v1 Deployment": both | {"replicas": 2 * size},
        "jobset.x-k8s.io/v1alpha2 JobSet": {"replicatedJobs": [pair]},
        "kubeflow.org/v1 TFJob": {"tfReplicaSpecs": {"PS": both, "Worker": both}},
        "batch.volcano.sh/v1alpha1 Job": {"tasks": [both | {"name": "a"}, both | {"name": "b"}]},
        "leaderworkerset.x-k8s.io/v1 LeaderWorkerSet": {
            "replicas": size,
            "leaderWorkerTemplate": {"size": 2, "workerTemplate": template(0)},
        },
    }
    return [made(*kind.split(), f"{name}{n}", spec=spec) for n, (kind, spec) in enumerate(specs.items())]


@pytest.mark.parametrize("size", [10, 10**9])
def test_only_the_largest_manifests_wait_for_the_limit_on_pods(monkeypatch, size):
    monkeypatch.setattr(controllers, "MAX_PODS", 6 * 4 + 19)
    round = from_files(racks(2), each_kind("big", size), each_kind("small", 2))
    assert sorted(gang.name for gang in round.gangs if gang.hold) == [f"default/big{n}" for n in range(6)]
    assert sum(role.replicas for gang in round.gangs if not gang.hold for role in gang.roles) == 6 * 4


def container(**fields):
    return {"spec": {"containers": [{"name": "c", **fields}]}}


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"paralelism": 2}, 'spec.paralelism: is not used. Did you mean "parallelism"'),
        ({"template": template(nodeselector={"a": "b"})}, 'Did you mean "nodeSelector"'),
        ({"nodeSelector": {"a": "b"}}, "spec.nodeSelector: is not used here"),
        ({"template": container(resources={"limit": {}})}, r'containers\[0\].resources.limit: .* "limits"'),
        ({"template": container(limits={})}, "belongs under a container's resources"),
        ({"template": template(nodeAffinity={})}, "belongs under affinity"),
        ({"template": template(affinity={"nodeAffinity": {"requiredDuringScheduling": {}}})}, "Execution"),
        ({"template": template(annotations={"kueue.x-k8s.io/podset-require-topology": "x"})}, "-required-"),
    ],
)
def test_a_slip_in_a_manifest_is_located_and_keeps_its_gang_waiting(spec, words):
    with pytest.warns(InputWarning, match=rf"^typed:\d+: .*{words}"):
        round = from_files(racks(1), typed=yaml.safe_dump(job(**spec)))
    assert re.match(rf"typed:\d+: .*{words}", only(round).hold)


@pytest.mark.filterwarnings("error")
def test_sound_fields_that_look_like_ours_get_none():
    own = container(
        env=[{"name": "N", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}}],
        resources={"claims": [{"name": "a", "request": "b"}]},
    )
    own["metadata"] = {"labels": {"replica": "1", "affinity": "x", "scheduling": "y"}}
    own["metadata"]["annotations"] = {"kueue.x-k8s.io/podset-group-name": "g"}
    own["spec"] |= {"schedulerName": "x", "nodeSelector": {"container": "y"}, "priority": 1}
    from_files(racks(1), job(template=own, completionMode="Indexed", selector={}))


@pytest.mark.parametrize(
    ("typed", "found"),
    [("H100", [3]), ("a100", [1, 2]), ("A100 80GB, A10", [2, 0]), ("NVIDIA-A10", [0])],
)
def test_a_model_is_found_by_its_words(typed, found):
    round = from_files(MIXED, pod("p", annotations={"closeknit.io/gpu-models": typed}))
    assert only(round).roles[0].gpu_models == tuple(MODELS[n] for n in found)


def test_throughput_finds_its_models_on_a_live_cluster_too():
    speeds = {"closeknit.io/throughput": "A100-40GB=3,A100=1,H100=2"}
    assert places(MIXED, pod("p", annotations=speeds)) == {"p": "n1"}


def test_a_model_is_found_among_devices():
    nodes = [dra_node(name, [gpu(0, model=f"NVIDIA {name.upper()} NVL")]) for name in ("h100", "h200")]
    round = from_files(nodes, pod("p", 0, annotations={"closeknit.io/throughput": "H200=2,B200=4"}))
    assert only(round).throughput == {"NVIDIA H200 NVL": 2, "B200": 4}


@pytest.mark.parametrize("field", ["podSpecOverrides", "podTemplateOverrides", "runtimePatches"])
def test_a_train_job_keeps_to_the_nodes_of_its_overrides(field):
    where = {"nodeSelector": {PRODUCT: MODELS[2]}}
    override = {"targetJobs": [{"name": "node"}]} | (where if "Spec" in field else {"spec": where})
    if field == "runtimePatches":
        jobs = [{"name": "node", "template": {"spec": {"template": {"spec": where}}}}]
        override = {"trainingRuntimeSpec": {"template": {"spec": {"replicatedJobs": jobs}}}}
    trainer = {"numNodes": 1, "resourcesPerNode": {"limits": {"nvidia.com/gpu": 8}}}
    train = made(
        "trainer.kubeflow.org/v1alpha1", "TrainJob", "t", spec={"trainer": trainer, field: [override]}
    )
    assert [one.node for one in solved(from_files(MIXED, train)).placements[0].pods] == ["n2"]


@pytest.mark.parametrize(
    ("stated", "words"),
    [(request(selector=[]), 'Did you mean "selectors"'), (request() | {"count": 2}, "belongs under exactly")],
)
def test_a_slip_in_a_claim_gets_a_warning(stated, words):
    with pytest.warns(InputWarning, match=words):
        from_files(dra_node("n"), claim("c", stated))


def test_a_mistyped_queue_does_not_escape_its_limit_in_silence():
    queue = made("scheduling.run.ai/v2", "Queue", "research", spec={"resources": {"gpu": {"limit": 8}}})
    typed = pod("p", labels={"kai.scheduler/queue": "reserch"})
    assert 'does not exist. Did you mean "research"?' in holds(racks(1), queue, typed)["default/p"]


def test_a_mistyped_requirement_does_not_become_a_preference_in_silence():
    typed = pod("p", annotations={"gpu.kubenexus.io/prefer-nvlink": "requird"})
    assert "required or preferred" in holds(racks(1), typed)["default/p"]
    gather = '{"gatherStrategy": [{"layer": "kubernetes.io/hostname", "strategy": "Must"}]}'
    marks = {"name": "g", "network-topology-spec": gather}
    typed = pod("p", annotations={f"gang.scheduling.koordinator.sh/{key}": marks[key] for key in marks})
    assert "MustGather or PreferGather" in holds(racks(1), typed)["default/g"]


@pytest.mark.parametrize(
    "text",
    [
        "queues: [{name: q, limit: {H100: 8}}]",
        "gangs: [{name: g, throughput: {h100: 2}, roles: [{name: w}]}]",
    ],
)
def test_a_short_model_name_in_a_round_gets_a_warning(text):
    with pytest.warns(InputWarning, match=f'no GPU has the model .* Did you mean "{MODELS[3]}"'):
        from_files(MIXED, jobs=text)


def test_a_gang_that_names_no_model_of_the_cluster_is_told_the_models():
    round = from_files(MIXED, jobs="gangs: [{name: g, roles: [{name: w, gpus: 1, gpuModels: [H100]}]}]")
    assert solved(round).unplaced[0].message.endswith(f"The models are {', '.join(MODELS)}")


def test_gpu_memory_without_a_unit_keeps_its_gang_waiting():
    round = from_files(MIXED, pod("p", annotations={"closeknit.io/gpu-memory": "80"}))
    assert "80 may be bytes" in solved(round).unplaced[0].message
