"""What closeknit does not understand keeps its gang waiting, and is named with its file and line."""

import pytest
import yaml

from closeknit.adapters.read import InputWarning
from tests.adapters.kubernetes.builders import (
    claim,
    claiming,
    device_class,
    dra_node,
    from_files,
    gang,
    holds,
    made,
    only,
    owned,
    places,
    pod,
    racks,
    request,
    template,
    translated,
)

pytestmark = pytest.mark.filterwarnings("ignore::closeknit.adapters.read.InputWarning")
KUEUE = "kueue.x-k8s.io/"


def line_of(text, words):
    return next(number for number, line in enumerate(text.splitlines(), 1) if words in line)


@pytest.mark.parametrize(
    "key",
    [
        KUEUE + "podset-balanced-topology",
        KUEUE + "admission-gated-by",
        "kueue.k8s.io/podset-required-topology",
        "volcano.sh/revocable-zone",
        "volcano.sh/next-year",
        "kai.scheduler/topology-requird-placement",
        "scheduling.koordinator.sh/reservation-affinity",
        "leaderworkerset.sigs.k8s.io/replica-placement",
        "jobset.sigs.k8s.io/exclusive-topology",
        "closeknit.io/gpu-model",
    ],
)
def test_an_unknown_annotation_keeps_only_its_own_pod_waiting(key):
    pods = [pod("before", 1), pod("p", 1, annotations={key: "x"}), pod("after", 1)]
    ((name, cause),) = holds(racks(1), pods).items()
    assert name == "default/p" and key in cause


def test_so_does_an_unknown_field_of_a_pod_a_group_or_a_claim():
    assert "spec.nodeTopology" in holds(racks(1), pod("a"), pod("p", nodeTopology="x"))["default/p"]
    group, *pods = gang("g", 2)
    group["spec"]["maxPerRack"] = 1
    assert "PodGroup g: spec.maxPerRack" in holds(racks(2), group, pods)["default/g"]
    typed = claim("p", request(selector=[{"cel": {"expression": "false"}}]))
    assert '"selectors"' in holds(dra_node("n"), device_class(), typed, claiming("p"))["default/p"]


def test_bookkeeping_stalls_no_live_pod():
    notes = {
        "volcano.sh/template-uid": "x",
        "jobset.sigs.k8s.io/next-year": "x",
        "ray.io/identifier": "x",
        "nvidia.com/cdi": "x",
        "example.com/topology": "x",
    }
    assert places(racks(1), pod("p", annotations=notes, nextYear=True, dnsPolicy="None")) == {"p": "r0n0"}
    admitted = pod("p", labels={KUEUE + "managed": "true", KUEUE + "next-year": "x"})
    assert places(racks(1), admitted) == {"p": "r0n0"}


@pytest.mark.parametrize(("key", "is_mended"), [("next-year", True), ("next-topology", False)])
def test_a_gang_that_has_started_waits_only_for_what_surely_bears_on_placement(key, is_mended):
    objects = gang("g", 2, on=["r0n0"], annotations={f"volcano.sh/{key}": "x"})
    assert bool(only(translated(racks(2), objects).round).hold) != is_mended


REPLICAS = {"Worker": {"replicas": 2, "template": template()}}


@pytest.mark.parametrize(
    ("spec", "at", "words"),
    [
        ({"pytorchReplicaSpec": REPLICAS}, "pytorchReplicaSpec", 'Did you mean "pytorchReplicaSpecs"'),
        ({"workers": REPLICAS}, "apiVersion", "describes no pods"),
        ({"pytorchReplicaSpecs": {"Worker": {"replicas": "two"}}}, "two", "must be a whole number"),
        (
            {"pytorchReplicaSpecs": {"Worker": {"template": template(requests={"cpu": "lots"})}}},
            "lots",
            "cpu",
        ),
    ],
)
def test_a_broken_workload_is_reported_at_its_line(spec, at, words):
    text = yaml.safe_dump(made("kubeflow.org/v1", "PyTorchJob", "j", spec=spec))
    with pytest.warns(InputWarning, match=rf"^typed:{line_of(text, at)}: .*{words}"):
        assert words in only(from_files(racks(2), typed=text)).hold


def test_a_workload_of_no_replicas_is_reported():
    text = yaml.safe_dump(made("apps/v1", "Deployment", "d", spec={"replicas": 0, "template": template()}))
    with pytest.warns(InputWarning, match="^typed:1: Deployment default/d has no replicas"):
        assert not from_files(racks(1), typed=text).gangs


def test_a_kind_that_asks_for_gpus_and_is_not_read_is_named():
    def cron(name, gpus, **metadata):
        spec = {"jobTemplate": {"spec": {"template": template(gpus)}}}
        return made("batch/v1", "CronJob", name, metadata=metadata, spec=spec)

    others = cron("light", 0), cron("dumped", 8, uid="u"), cron("child", 8, **owned())
    with pytest.warns(InputWarning, match="CronJob default/dumped asks for GPUs"):
        round = from_files(racks(1), *others, typed=yaml.safe_dump(cron("night", 8)))
    assert only(round).hold.startswith("typed:1: CronJob default/night asks for GPUs")


def test_so_is_one_that_holds_its_job_as_text():
    steps = [{"resource": {"manifest": yaml.safe_dump(pod("p"))}}]
    workflow = made("argoproj.io/v1alpha1", "Workflow", "w", spec={"templates": steps})
    assert "Workflow default/w asks for GPUs" in only(from_files(racks(1), workflow)).hold


@pytest.mark.parametrize(
    ("version", "kind", "spec"),
    [
        ("scheduling.volcano.sh/v1beta1", "PodGroup", {"minMember": 3}),
        ("scheduling.k8s.io/v1alpha2", "PodGroup", {"schedulingPolicy": {"gang": {"minCount": 3}}}),
        (KUEUE + "v1beta2", "Workload", {"podSets": [{"name": "w", "count": 3, "template": template()}]}),
    ],
)
def test_a_group_without_its_pods_is_reported(version, kind, spec):
    round = from_files(racks(3), typed=yaml.safe_dump(made(version, kind, "g", spec=spec)))
    assert only(round).hold == "typed:1: none of the 3 pods that it needs exists"


def test_each_of_many_broken_workloads_has_its_line():
    jobs = [made("batch/v1", "Job", f"j{n}", spec={"parallelism": f"no{n}"}) for n in range(30)]
    text = yaml.safe_dump_all(jobs)
    with pytest.warns(InputWarning, match="and 10 more warnings"):
        round = from_files(racks(1), typed=text)
    assert {one.name: one.hold.split(":")[1] for one in round.gangs} == {
        f"default/j{n}": str(line_of(text, f"no{n}")) for n in range(30)
    }


@pytest.mark.parametrize(
    ("spec", "asks"),
    [
        ({"workers": {"resources": {"nvidia.com/gpu": 8}}}, True),
        ({"workers": {"gpus": 8}}, True),
        ({"workers": {"resources": {"limits": {"nvidia.com/gpu": 0}}}}, False),
        ({"limits": {"nvidia.com/gpu": 800}}, False),
    ],
)
def test_a_request_of_an_unread_kind_is_told_from_a_quota(spec, asks):
    assert bool(from_files(racks(1), made("example.com/v1", "Thing", "t", spec=spec)).gangs) == asks


@pytest.mark.parametrize(
    ("stated", "words"),
    [
        (made("v1", "Pod", "p"), "has no containers"),
        (made("kubeflow.org/v1", "PyTorchJob", "j", spec={"tfReplicaSpecs": REPLICAS}), "describes no pods"),
    ],
)
def test_what_the_api_server_would_refuse_does_not_start(stated, words):
    assert words in only(from_files(racks(2), stated)).hold
