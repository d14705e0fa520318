"""A dump of a cluster, a fabric, a machine and a job, together."""

import json
from pathlib import Path

import pytest

from closeknit import solve, verify
from closeknit.adapters.kubernetes import Settings, Snapshot
from closeknit.adapters.read import InputWarning
from closeknit.adapters.writers.hypernodes import write_hypernodes
from closeknit.adapters.writers.node_labels import write_node_labels
from tests.adapters.fabric.networks import domains
from tests.adapters.kubernetes.builders import NOW, RACK, made, node, pod, template

FIXTURES = Path(__file__).parents[3] / "fixtures" / "fabric"
FABRIC, BRIDGED = ((FIXTURES / name).read_text() for name in ("ibnetdiscover.txt", "bridged.txt"))
NAMES = [f"gpu0{n}.lab" for n in range(1, 7)]

pytestmark = pytest.mark.filterwarnings("ignore:.*no node is named like")


def dump(*objects):
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})


def job(workers, gpus=4, annotations=None):
    spec = {"Worker": {"replicas": workers, "template": template(gpus, annotations=annotations)}}
    return dump(made("kubeflow.org/v1", "PyTorchJob", "train", spec={"pytorchReplicaSpecs": spec}))


def places(round):
    plan = solve(round, time_limit=0)
    assert verify(round, plan)
    return sorted(pod.node for placement in plan.placements for pod in placement.pods)


def test_a_job_gets_the_leaf_that_is_free_and_other_hosts_are_left_out(read_texts):
    cluster = dump(*(node(name, 4) for name in NAMES), pod("busy", 1, on="gpu02.lab"))
    with pytest.warns(InputWarning, match='no node is named like "storage1"'):
        round = read_texts(cluster=cluster, fabric=FABRIC, job=job(3))
    assert (domains(round, "leaf"), places(round)) == ([NAMES[:3], NAMES[3:]], NAMES[3:])


def test_a_job_can_still_require_a_label_that_cuts_across_the_cables(read_texts):
    cluster = dump(*(node(name, 4, {RACK: "ab"[n % 2]}) for n, name in enumerate(NAMES)))
    required = {"kueue.x-k8s.io/podset-required-topology": RACK}
    round = read_texts(cluster=cluster, fabric=FABRIC, job=job(3, annotations=required))
    assert (round.levels, round.side_levels) == (("spine", "leaf"), (RACK,))
    assert places(round) in (NAMES[::2], NAMES[1::2])


def test_with_no_dump_a_fabric_and_a_machine_are_the_cluster(read_texts):
    assert len(places(read_texts(fabric=FABRIC, machine=BRIDGED, job=job(3)))) == 3


def linked(round):
    return [one.name for one in round.nodes if any(gpu.nvlink for gpu in round.machine_of(one).gpus)]


LABELLED = [node("gpu01", 4), node("gpu02", 4, {"closeknit.io/machine": "pairs"})]
MACHINES = made("v1", "ConfigMap", "machines", {"closeknit.io/fabric": "true"}, data={"pairs.txt": BRIDGED})


def test_a_machine_is_attached_by_label_from_a_file_or_a_config_map(read_texts):
    assert linked(read_texts(cluster=dump(*LABELLED), **{"pairs.txt": BRIDGED})) == ["gpu02"]
    assert linked(read_texts(cluster=dump(*LABELLED, MACHINES))) == ["gpu02"]


def test_a_live_cluster_follows_the_config_map_of_machines():
    snapshot = Snapshot()

    def after(*objects):
        for one in objects:
            snapshot.put(one)
        return snapshot.translate(NOW, Settings())

    assert linked(after(*LABELLED).round) == []
    first = after(MACHINES)
    assert (linked(first.round), first.warnings) == (["gpu02"], ())
    assert after(node("gpu03", 4)).round.nodes[1] is first.round.nodes[1]
    broken = after(MACHINES | {"data": {"pairs.txt": BRIDGED[:150]}})
    assert linked(broken.round) == []
    assert "ConfigMap machines, pairs.txt" in broken.warnings[0]


def test_what_is_exported_is_found_again(read_texts):
    nodes = {name: node(name) for name in NAMES}
    round = read_texts(cluster=dump(*nodes.values()), fabric=FABRIC)
    assert domains(
        read_texts(cluster=dump(*nodes.values()), tree=write_hypernodes(round)), "leaf"
    ) == domains(round, "leaf")
    for words in map(str.split, write_node_labels(round).splitlines()):
        for name in nodes.keys() & words:
            nodes[name]["metadata"]["labels"] |= dict(word.split("=") for word in words if "=" in word)
    labelled = read_texts(cluster=dump(*nodes.values()))
    assert labelled.levels == ("topology.closeknit.io/spine", "topology.closeknit.io/leaf")
    assert domains(labelled, labelled.levels[1]) == domains(round, "leaf")
