"""What is added is healthy, and of the make that is asked for."""

import pytest

import closeknit
from closeknit import InputError, Round, ask
from closeknit.planning.whatif import Scenario
from closeknit.planning.whatif.edits import edited
from closeknit.state.topology_index import TopologyIndex

POOL = {"key": "pool", "value": "training"}
SLURM = ("fixtures/slurm/topology.conf", "fixtures/slurm/jobs.yaml")
AILMENTS = {
    "unreachable": {"down": True, "taints": [POOL, {"key": "node.kubernetes.io/unreachable"}]},
    "tainted by hand": {"taints": [POOL, {"key": "xid-79"}]},
    "lost a GPU": {"gpus": {"count": 7, "model": "H100"}},
}


def leaves(*firsts, **more):
    """Each leaf has this node first, and then two healthy ones."""
    machines = {
        "hgx": {"gpus": {"count": 8, "model": "H100"}},
        "half": {"gpus": {"count": 4, "model": "H100"}},
        "cpu": {"resources": {"cpu": 64}},
    }
    nodes = [
        {"name": f"{leaf}{at}", "topology": {"spine": f"s{leaf}", "leaf": leaf}, "taints": [POOL]} | own
        for leaf, first in zip("ab", firsts, strict=False)
        for at, own in enumerate([first, {}, {}])
    ]
    stated = {"levels": ["spine", "leaf"], "machines": machines, "defaultMachine": "hgx", "nodes": nodes}
    return Round.parse(stated | more)


def added(round, **addition):
    after = edited(round, TopologyIndex(round), Scenario.parse({"add": addition})).round
    return [(node, len(after.machine_of(node).gpus)) for node in after.nodes[len(round.nodes) :]]


@pytest.mark.parametrize("like", ["a", "a0"])
@pytest.mark.parametrize("ailment", AILMENTS)
def test_a_copy_has_none_of_the_ailments(ailment, like):
    new = added(leaves(AILMENTS[ailment], {}), racks=1, like=like)
    assert [(gpus, node.is_closed, [one.key for one in node.taints]) for node, gpus in new] == [
        (8, False, ["pool"])
    ] * 3


def test_a_whole_leaf_that_is_unreachable_is_copied_healthy():
    round = leaves({})
    sick = Round.parse({"nodes": [{"name": "n"} | AILMENTS["unreachable"]]}).nodes[0].taints
    round = round.replace(nodes=tuple(node.replace(taints=sick) for node in round.nodes))
    assert {len(node.taints) for node, _ in added(round, racks=1, like="a")} == {1}


def test_a_leaf_is_copied_with_its_mix_of_gpu_nodes_under_its_own_spine():
    round = leaves({"machine": "cpu"}, {"machine": "half"})
    assert [gpus for _, gpus in added(round, racks=1, like="a")] == [8, 8]
    new = added(round, racks=1, like="leaf=sb/b")
    assert [(gpus, node.topology["spine"]) for node, gpus in new] == [(4, "sb"), (8, "sb"), (8, "sb")]
    assert [gpus for _, gpus in added(round, nodes=1, like="a0")] == [0]


def test_a_copy_is_cut_into_nvlink_domains_as_its_leaf_is():
    nodes = [
        {"name": f"n{at}", "gpus": 4, "topology": {"leaf": "a", "clique": f"c{at // 2}"}} for at in range(4)
    ]
    round = Round.parse({"levels": ["leaf"], "sideLevels": ["clique"], "nodes": nodes})
    cliques = [node.topology["clique"] for node, _ in added(round, racks=1, like="a")]
    assert cliques == ["new-clique-1"] * 2 + ["new-clique-2"] * 2


@pytest.mark.parametrize(
    "addition", [{"racks": 1}, {"racks": 1, "like": "rack4"}, {"racks": 1, "like": "gpu13"}]
)
def test_a_login_node_makes_no_rack_larger(addition):
    assert [gpus for _, gpus in added(closeknit.read(*SLURM), **addition)] == [8] * 4


def test_nor_does_it_in_the_question_of_what_to_add():
    assert ask.fewest_nodes(closeknit.read(*SLURM), "too-wide").nodes is None


def test_only_a_node_or_a_rack_can_be_copied():
    with pytest.raises(InputError, match="like: must be a node or a leaf, not a spine"):
        added(leaves({}), racks=1, like="spine=sa")
