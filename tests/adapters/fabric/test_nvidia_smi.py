import json
import re
from collections import Counter, defaultdict
from itertools import combinations
from pathlib import Path

import networkx as nx
import pytest

from closeknit import read
from closeknit.adapters.core.decode import decode
from closeknit.adapters.fabric.nvidia_smi import matrix_of
from closeknit.adapters.read import InputWarning

BRIDGED = (Path(__file__).parents[3] / "fixtures" / "fabric" / "bridged.txt").read_text()
PAIRS = ["0", "0", "1", "1"]


def islands(round):
    machines = {node.name: round.machine_of(node) for node in round.nodes}
    return {
        name: [gpu.nvlink for gpu in machine.gpus] if machine else None for name, machine in machines.items()
    }


def test_alone_it_is_a_node_named_after_its_file(read_texts):
    round = read_texts(**{"out/gpu01.txt": BRIDGED})
    machine = round.machine_of(round.nodes[0])
    assert islands(round) == {"gpu01": PAIRS}
    assert [(one.name, one.numa, one.pcie) for one in machine.all_devices] == [
        ("gpu-0", "0", "switch-0"),
        ("gpu-1", "0", "switch-0"),
        ("gpu-2", "1", None),
        ("gpu-3", "1", None),
        ("mlx5_0", "0", "switch-0"),
        ("mlx5_1", "1", None),
    ]


@pytest.mark.parametrize(
    "saved",
    [
        BRIDGED.expandtabs(),
        BRIDGED.expandtabs().replace(" ", "\xa0"),
        re.sub(r"[ \t]+", " ", BRIDGED),
        BRIDGED.replace("\x1b", ""),
        f"$ nvidia-smi topo -m\n{BRIDGED}".replace("\n", "\r\n").encode("utf-16"),
    ],
    ids=["spaces", "a web page", "one space", "half of the colours", "PowerShell"],
)
def test_a_pasted_matrix_reads_the_same(read_texts, saved):
    assert read_texts(f=saved) == read_texts(f=BRIDGED)


def test_it_is_the_machine_of_a_fabric_that_has_no_other(read_texts):
    assert islands(read_texts(m=BRIDGED, net="SwitchName=s Nodes=n[1-2]")) == {"n1": PAIRS, "n2": PAIRS}


@pytest.mark.parametrize(
    ("file", "top", "labels"),
    [
        ("pairs.txt", "", "{closeknit.io/machine: pairs}"),
        ("m.txt", "# nodeSelector: pool=a\n", "{pool: a}"),
        ("g5.12xlarge.txt", "", "{node.kubernetes.io/instance-type: g5.12xlarge}"),
        ("N1.example.org.txt", "", "{}"),
    ],
)
def test_it_links_the_gpus_of_the_nodes_that_it_names(read_texts, file, top, labels):
    nodes = f"nodes: [{{name: n1, labels: {labels}}}, {{name: n2}}]\ndefaultMachine: a"
    round = read_texts(
        **{file: top + BRIDGED}, nodes=nodes, a="machines: {a: {gpus: {count: 4, model: A100}}}"
    )
    assert islands(round) == {"n1": PAIRS, "n2": [None] * 4}
    assert {gpu.model for gpu in round.machine_of(round.nodes[0]).gpus} == {"A100"}


def test_with_no_name_it_serves_the_nodes_with_as_many_gpus(read_texts):
    round = read_texts(m=BRIDGED, nodes="nodes: [{name: a, gpus: 4}, {name: b, gpus: 2}, {name: c}]")
    assert islands(round) == {"a": PAIRS, "b": [None] * 2, "c": None}


@pytest.mark.parametrize(
    ("labels", "warning"),
    [("{closeknit.io/machine: m}", "shows 4 GPUs, so it is not used"), ("{}", "describes no node")],
)
def test_it_never_changes_how_many_gpus_a_node_has(read_texts, labels, warning):
    with pytest.warns(InputWarning, match=warning):
        assert islands(read_texts(m=BRIDGED, n=f"nodes: [{{name: a, gpus: 2, labels: {labels}}}]")) == {
            "a": [None] * 2
        }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BRIDGED[: BRIDGED.index("GPU3\tSYS")], "f:1: there is no row for GPU3"),
        (BRIDGED[: BRIDGED.index("GPU3\tSYS") + 8], "f:5: GPU3 has 1 links for 6 devices"),
        (BRIDGED.replace("GPU1\tNV12", "GPU1\tSYS"), "f:3: GPU1 to GPU0 is SYS, but the way back is NV12"),
        (BRIDGED * 2, "f:13: a second matrix begins here"),
        ("# nodeSelector: pool\n" + BRIDGED, "f:1: write the labels as key=value"),
    ],
    ids=range(5),
)
def test_a_bad_matrix_is_refused(refusal, text, message):
    assert refusal(f=text).startswith(message)


def groups(values):
    found = defaultdict(list)
    for number, value in enumerate(values):
        found[value].append(number)
    return found


def test_real_machines(shared):
    folder = shared / "data" / "nvidia-smi"
    for file, facts in json.loads((folder / "expected.json").read_text()).items():
        matrix = matrix_of(decode(file, (folder / file).read_bytes()))
        links = Counter(matrix.links[one][other] for one, other in combinations(matrix.facts, 2))
        assert links == facts["gpu_pairs_by_link"], file
        for column in ("CPU Affinity", "NUMA Affinity", "GPU NUMA ID"):
            stated = groups(own[column] for own in matrix.facts.values() if column in own)
            assert stated == facts[f"gpus_by_{column.lower().replace(' ', '_')}"], file

        (machine,) = read(folder / file).machines.values()
        gpus, graph = machine.gpus, nx.empty_graph(facts["gpus"])
        for (a, one), (b, other) in combinations(enumerate(gpus), 2):
            if other.name in one.nvlink_peers or (one.nvlink and one.nvlink == other.nvlink):
                graph.add_edge(a, b)
        cliques = [sorted(clique) for clique in nx.find_cliques(graph) if len(clique) > 1]
        assert sorted(cliques) == sorted(facts["maximal_nvlink_cliques"]), file
        assert sorted(map(sorted, nx.connected_components(graph))) == facts["nvlink_islands"], file
        assert [*groups(gpu.numa for gpu in gpus).values()] == [*facts["gpus_by_cpu_affinity"].values()], file
        assert [nic.name for nic in machine.nics] == facts["nics"], file
        for gpu, (link, nearest) in zip(gpus, facts["nearest_nics"].values(), strict=False):
            beside = [nic.name for nic in machine.nics if gpu.pcie and nic.pcie == gpu.pcie]
            assert beside == (nearest if link in ("PIX", "PXB") else []), file
