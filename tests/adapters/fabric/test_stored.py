"""Our own description of a network: in a file, in a ConfigMap, and laid over the nodes of other files."""

import base64
import lzma
from pathlib import Path

import pytest

from closeknit import InputError, read
from closeknit.adapters.fabric import names
from closeknit.adapters.fabric.tree import lay_over
from closeknit.adapters.kubernetes.nodes.network.configmap import KEY, LABEL, PACKED_KEY, fabric_in
from closeknit.adapters.read import InputWarning
from tests.adapters.fabric.networks import domains

FIXTURES = Path(__file__).parents[3] / "fixtures"
SAMPLE = FIXTURES / "v1" / "fabric.yaml"
RACKS = """switches: [{name: a, hosts: 'n[1-2],store'}, {name: b, hosts: 'n[3-4],store'}, s]
links: [{from: s, to: 'a,b'}]"""


def test_the_frozen_sample_is_the_network_that_the_tools_saw():
    round, seen = read(SAMPLE), read(FIXTURES / "fabric" / "ibnetdiscover.txt")
    assert (round.levels, round.nodes) == (seen.levels, seen.nodes)
    assert round.level_costs == {"spine": 1, "leaf": 2, "node": 1}


def test_a_host_that_is_no_node_does_not_join_two_racks(read_texts):
    round = read_texts(net=RACKS, nodes="nodes: [{name: 'N[1-4].lab', gpus: 8}]")
    assert domains(round, "leaf") == [["N1.lab", "N2.lab", "store"], ["N3.lab", "N4.lab"]]


@pytest.mark.parametrize("nodes", ["{}", "nodes: [{name: 'n[1-9]'}]"])
def test_one_stray_cable_does_not_join_two_racks(read_texts, nodes):
    racks = "switches: [{name: 'b[1-2]', hosts: 'n[1-5]'}, {name: a1, hosts: 'n[5-9]'}]"
    with pytest.warns(InputWarning, match='several leaves are cabled to "n5"'):
        assert list(map(len, domains(read_texts(net=racks, nodes=nodes), "leaf"))) == [5, 4]


@pytest.mark.filterwarnings("error")
def test_a_rack_with_many_missing_cables_is_still_one_leaf(read_texts):
    rails = {"a": "n[1-3,7-9]", "b": "n[4-9]", "c": "n8", "d": "n9"}
    text = "switches:\n" + "".join(f"- {{name: {name}, hosts: '{hosts}'}}\n" for name, hosts in rails.items())
    assert len(domains(read_texts(f=text), "leaf")) == 1


def test_a_node_that_the_fabric_lacks_is_named(read_texts):
    with pytest.warns(InputWarning, match='the fabric lacks "n9"'):
        read_texts(net=RACKS, nodes="nodes: [{name: 'n[1-4,9]', gpus: 8}]")


def test_a_switch_with_a_management_host_stays_a_spine(read_texts):
    round = read_texts(net=RACKS.replace(", s]", ", {name: s, hosts: ufm}]"), n="nodes: [{name: 'n[1-4]'}]")
    assert round.levels == ("spine", "leaf")
    assert {node.topology["spine"] for node in round.nodes} == {"s"}


def test_switches_with_no_path_between_them_are_a_boundary(read_texts):
    text = "switches: [{name: a, hosts: n1}, {name: b, hosts: n2}, s]\nlinks: [{from: a, to: s}]"
    assert read_texts(f=text).boundary == "spine"


@pytest.mark.parametrize(
    ("hosts", "nodes", "matched"),
    [
        ("GPU1 gpu2.lab.", "gpu1.example.org gpu2", {"GPU1": "gpu1.example.org", "gpu2.lab.": "gpu2"}),
        ("n", "n.east n.west", {}),
        ("n.east n.west", "N.west", {"n.west": "N.west"}),
        ("10.0.0.1", "10.0.0.2", {}),
    ],
)
def test_names_match_regardless_of_case_and_domain_but_never_by_a_guess(hosts, nodes, matched):
    assert names.match(hosts.split(), nodes.split()) == matched


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("switches: [a]", "f:1: switches: no switch lists any hosts"),
        ("switches: [{name: a, hosts: n}]\nlinks: [{from: a, to: b}]", 'f:2: links[0].to: no switch "b"'),
        (RACKS + "\nlatencies: {leaf: 5}", 'f:3: latencies.leaf: "5" is not a latency'),
        (RACKS + "\nversion: 2", "f:3: version: this closeknit reads version 1, not 2"),
        (
            "switches: [{name: 'a[1-9999]', hosts: 'n[1-9999]'}]",
            "f:1: switches[0]: takes the fabric past its",
        ),
    ],
)
def test_a_bad_description_is_refused(refusal, text, message):
    assert refusal(f=text).startswith(message)


def config_map(**fields):
    return {"metadata": {"name": "net", "labels": {LABEL: "true"}}} | fields


def packed(data):
    return {PACKED_KEY: base64.b64encode(data).decode()}


@pytest.mark.parametrize(
    "fields",
    [
        {"data": {KEY: SAMPLE.read_text()}},
        {"binaryData": packed(lzma.compress(SAMPLE.read_bytes()))},
        {"data": {"dump": (FIXTURES / "fabric" / "iblinkinfo.txt").read_text()}},
        {"data": {"topology.conf": "SwitchName=a Nodes=gpu[01-03]\nSwitchName=b Nodes=gpu04"}},
    ],
)
def test_a_config_map_is_laid_over_the_nodes(fields):
    tree = lay_over(fabric_in(config_map(**fields)), ["gpu01.lab", "gpu02.lab", "gpu04.lab", "cpu1"])
    assert list(tree.hosts) == ["gpu01.lab", "gpu02.lab", "gpu04.lab"]
    assert tree.hosts["gpu01.lab"] == tree.hosts["gpu02.lab"] != tree.hosts["gpu04.lab"]
    assert "no node is named like" in tree.warnings[0]


def test_other_config_maps_hold_no_fabric():
    assert fabric_in({"metadata": {"name": "app"}, "data": {"a": "switches: on"}}) is None
    assert fabric_in(config_map()) is None


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"data": {"notes": "soon"}}, "ConfigMap net: has the label"),
        ({"data": {KEY: "# soon"}}, "ConfigMap net, fabric.yaml"),
        ({"binaryData": packed(b"plain text, and no archive")}, "is not xz in base64"),
        ({"binaryData": packed(lzma.compress(b"switches: [a]")[:-9])}, "is cut off"),
    ],
)
def test_a_config_map_of_ours_that_cannot_be_read_is_an_error(fields, message):
    with pytest.raises(InputError, match=message):
        fabric_in(config_map(**fields))
