import re
import shlex
from collections import defaultdict

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from closeknit import InputError, Round
from closeknit.adapters.read import InputWarning, round_from
from closeknit.adapters.writers.hypernodes import write_hypernodes
from closeknit.adapters.writers.node_labels import write_node_labels
from closeknit.adapters.writers.slurm import write_topology_conf
from closeknit.state.cluster.tree import Cluster

LEVELS = ["hall", "example.org/rack"]
AWKWARD = ["a", "A", "a+1", "a-1", "root", "n0", "$(x) y", "é", "rack-a", "x" * 70, "x" * 71]


@st.composite
def rounds(draw):
    paths = draw(st.lists(st.lists(st.sampled_from(AWKWARD), max_size=2), min_size=1, max_size=12))
    nodes = [
        {"name": f"n{n}", "topology": dict(zip(LEVELS, path, strict=False))} for n, path in enumerate(paths)
    ]
    return Round.parse({"levels": LEVELS, "nodes": nodes})


def together(pairs):
    """The sets of several nodes that share a value."""
    found = defaultdict(set)
    for node, value in pairs:
        found[value].add(node)
    return {frozenset(nodes) for nodes in found.values() if len(nodes) > 1}


def sharing(round, depth):
    return together((name, site.domains[depth]) for name, site in Cluster(round).sites.items())


@given(rounds())
def test_topology_conf_reads_back_as_the_same_domains(round):
    back = round_from([("f", write_topology_conf(round).encode())])
    assert (back.levels, back.boundary) == (round.levels, None)
    assert [sharing(back, depth) for depth in (0, 1)] == [sharing(round, depth) for depth in (0, 1)]


@given(rounds())
def test_a_label_has_one_legal_value_for_each_domain(round):
    values = defaultdict(list)
    for words in (shlex.split(one) for one in write_node_labels(round).splitlines() if one[0] == "k"):
        for key, value in (word.split("=") for word in words if "=" in word):
            assert re.fullmatch(r"[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?", value, re.ASCII)
            values[key] += [(node, value) for node in words[4:] if "/" not in node]
    for depth, level in enumerate(["hall", "rack"]):
        assert together(values[f"topology.closeknit.io/{level}"]) == sharing(round, depth)


def test_labels_that_no_longer_hold_are_removed():
    """`b` has left the fabric, and the fabric has lost its spine."""
    old = {"topology.closeknit.io/spine": "s", "pool": "gpu", "topology.closeknit.io/$(x)": "y"}
    nodes = [{"name": "a", "topology": {"leaf": "l"}, "labels": old}, {"name": "b"}]
    assert write_node_labels(Round.parse({"levels": ["leaf"], "nodes": nodes})).splitlines() == [
        "kubectl label --overwrite node a topology.closeknit.io/leaf=l topology.closeknit.io/spine-",
        "kubectl label --overwrite node b topology.closeknit.io/leaf-",
    ]


def test_an_earlier_export_in_a_dump_gives_way_to_the_new_network():
    dump = b"{apiVersion: v1, kind: Node, metadata: {name: a, labels: {topology.closeknit.io/rack: old}}}"
    round = round_from([("dump", dump), ("topology.conf", b"SwitchName=new Nodes=a")])
    assert write_node_labels(round).split()[5:] == [
        "topology.closeknit.io/leaf=new",
        "topology.closeknit.io/rack-",
    ]


@given(rounds())
def test_hypernodes_have_legal_names_and_the_same_domains(round):
    below, tiers = {}, defaultdict(list)
    for one in yaml.safe_load_all(write_hypernodes(round)):
        name, spec = one["metadata"]["name"], one["spec"]
        assert re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", name)
        assert name not in below
        members = [(member["type"], member["selector"]["exactMatch"]["name"]) for member in spec["members"]]
        below[name] = [node for kind, own in members for node in ([own] if kind == "Node" else below[own])]
        tiers[spec["tier"]] += [(node, name) for node in below[name]]
    assert [together(tiers[2]), together(tiers[1])] == [sharing(round, 0), sharing(round, 1)]


def test_a_boundary_stays_one_in_topology_conf(read_texts):
    round = read_texts(f="SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n3")
    assert read_texts(f=write_topology_conf(round)) == round


def test_names_that_the_other_system_cannot_have():
    nodes = [{"name": name, "topology": {"leaf": "a"}} for name in ("GPU1", "--all", "a; b")]
    round = Round.parse({"levels": ["leaf"], "nodes": nodes})
    with pytest.warns(InputWarning, match="2 of the nodes"):
        assert (
            write_node_labels(round).splitlines()[0]
            == "kubectl label --overwrite node gpu1 topology.closeknit.io/leaf=a"
        )
    with pytest.raises(InputError, match='Slurm cannot name the node "a; b"'):
        write_topology_conf(round)
