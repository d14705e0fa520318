import json
from collections import Counter
from pathlib import Path

import pytest

from closeknit import read
from closeknit.adapters.read import InputWarning

FIXTURES = Path(__file__).parents[3] / "fixtures" / "slurm"


def paths(round):
    return {node.name: "/".join(node.topology[level] for level in round.levels) for node in round.nodes}


def test_both_forms_give_the_same_tree():
    round = read(FIXTURES / "topology.conf")
    assert round == read(FIXTURES / "scontrol-show-topology.txt")
    assert round == read(FIXTURES / "scontrol-show-topology.txt", FIXTURES / "topology.conf")
    assert (round.levels, round.boundary, len(round.nodes)) == (("core", "spine", "leaf"), None, 17)
    assert paths(round)["login1"] == "top/hall2/rack4"


def test_the_syntax_is_slurms(read_texts):
    text = """
  switchname = a  NODES="r[1-2]n[08-09] x"  # Nodes=y
#SwitchName=old Nodes=z
SwitchName=b Nodes=p,\\
    q LinkSpeed=10
SwitchName=empty Level=0 Nodes=(null)
SwitchName=s[1-2]\tSwitches=a, b,empty
"""
    under_a = dict.fromkeys(["r1n08", "r1n09", "r2n08", "r2n09", "x"], "s1+1/a")
    assert paths(read_texts(f=text)) == under_a | {"p": "s1+1/b", "q": "s1+1/b"}


def test_one_tree_may_lie_in_several_files(read_texts):
    round = read_texts(top="SwitchName=s Switches=a,b", a="SwitchName=a Nodes=x", b="SwitchName=b Nodes=y")
    assert paths(round) == {"x": "s/a", "y": "s/b"}


def test_two_files_must_agree_on_a_switch(refusal):
    message = refusal(a="SwitchName=l Nodes=x", b="SwitchName=l Nodes=y")
    assert message == 'b:1: contradicts what a:1 says for switch "l"'


def test_several_roots_set_the_boundary(read_texts):
    round = read_texts(f="SwitchName=a Nodes=x\nSwitchName=b Nodes=y\nSwitchName=s Switches=a")
    assert (round.boundary, paths(round)) == ("spine", {"x": "s/a", "y": "b/b"})


def test_a_node_under_two_leaves_counts_under_the_first(read_texts):
    with pytest.warns(InputWarning, match='f:2: Nodes: node "x" is under both a and b'):
        round = read_texts(f="SwitchName=a Nodes=x\nSwitchName=b Nodes=x,y")
    assert paths(round) == {"x": "a", "y": "b"}


def test_a_switch_that_lists_itself_is_reported(read_texts):
    with pytest.warns(InputWarning, match="f:2: .* in a circle"):
        assert paths(read_texts(f="SwitchName=a Nodes=x\nSwitchName=s Switches=s,a")) == {"x": "s/a"}


def test_a_round_that_quotes_slurm_is_still_a_round(read_texts):
    round = read_texts(
        f="# SwitchName=a\nnodes:\n- name: n\n  labels:\n    from: |\n      SwitchName=a Nodes=n"
    )
    assert round.levels == ()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("SwitchName=s Switches=a,b", 'f:2: Switches: no switch "b".'),
        ("SwitchName=a Nodes=y", 'f:2: there is already a switch "a", on line 1'),
        ("SwitchName=b Node=y", 'f:2: no key "Node". Did you mean "Nodes"?'),
        ("SwitchName=b Nodes=y Nodes=z", "f:2: Nodes: is given twice"),
        ("SwitchName=b Nodes=y z", 'f:2: Nodes: "y z" holds a space'),
        ("SwitchName=b Nodes=", "f:2: Nodes: has no value"),
        ("SwitchName=b", "f:2: a switch needs Nodes or Switches"),
        ("SwitchName=b Nodes=y[1-", "f:2: Nodes: the brackets"),
        ("SwitchName=b Nodes=y,\\\n", "f:2: the last line ends in a backslash"),
        ("SwitchName=b Nodes=y[1-1000000000]", 'f:2: Nodes: "y[1-1000000000]" takes the round past'),
        ("SwitchName=b[1-2] Nodes=y", "f:2: SwitchName: must be one name"),
        ("SwitchName=s Switches=a Nodes=x,y", 'f:2: Nodes: no leaf holds "y"'),
        ("Nodes=y", "f:2: has no SwitchName"),
        ("SwitchNa", "f:2: expected settings such as SwitchName="),
        ("Include more.conf", "f:2: Include is not followed"),
        ("BlockName=b Nodes=y", "f:1: a file holds either blocks or switches"),
    ],
)
def test_a_bad_line_is_refused(refusal, line, message):
    assert refusal(f=f"SwitchName=a Nodes=x\n{line}").startswith(message)


def test_switches_without_nodes_are_refused(refusal):
    assert refusal(f="SwitchName=a Switches=b\nSwitchName=b Switches=a") == "f: no switch lists any Nodes"


@pytest.mark.filterwarnings("ignore::closeknit.adapters.read.InputWarning")
@pytest.mark.parametrize("site", ["leonardo", "ub-ccr", "circe", "azure-sharp", "slurm-disconnected"])
def test_real_trees(shared, site):
    (path,) = (shared / "data" / "slurm").glob(f"{site}*")
    facts = json.loads(path.with_name("expected.json").read_text())[path.name]
    round = read(path)
    leaves = {node.name: node.topology["leaf"] for node in round.nodes}
    roots = Counter(node.topology[round.levels[0]] for node in round.nodes)
    assert len(leaves) == facts["nodes"]
    assert len(roots) == facts.get("roots", 1)
    assert round.boundary == (round.levels[0] if len(roots) > 1 else None)
    for node, (leaf,) in facts.get("sample_node_leaves", {}).items():
        assert leaves[node] == leaf
    if not facts.get("nodes_under_several_leaves"):
        assert Counter(map(str, Counter(leaves.values()).values())) == facts["nodes_per_leaf"]
        assert roots == facts.get("nodes_per_root", roots)
