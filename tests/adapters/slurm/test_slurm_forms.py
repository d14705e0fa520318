"""Blocks, and `topology.yaml`."""

import json
from collections import Counter
from pathlib import Path

import pytest
import yaml

from closeknit import InputError, read
from closeknit.adapters.read import InputWarning
from tests.adapters.fabric.networks import domains

FIXTURES = Path(__file__).parents[3] / "fixtures" / "slurm"


def test_larger_blocks_are_aligned_runs_in_which_an_empty_block_keeps_its_place(read_texts):
    round = read_texts(
        f="BlockName=z Nodes=n1\nBlockName=y\nBlockName=x Nodes=n2\nBlockName=w Nodes=n3\nBlockSizes=1,2"
    )
    assert (round.levels, round.boundary) == (("block2", "block"), None)
    assert domains(round, "block2") == [["n1"], ["n2", "n3"]]


@pytest.mark.parametrize(
    ("count", "sizes"), [(1, []), (2, [4]), (4, [8, 4]), (5, [16, 8, 4]), (40, [32, 16, 8, 4])]
)
def test_without_sizes_blocks_are_paired_until_one_holds_all_and_at_most_four_times(read_texts, count, sizes):
    blocks = [{"block": f"b{n}", "nodes": f"r{n}n[1-2]"} for n in range(count)]
    round = read_texts(f="".join(f"BlockName={one['block']} Nodes={one['nodes']}\n" for one in blocks))
    assert round.levels == (*(f"block{size}" for size in sizes), "block")
    assert [len(domains(round, f"block{size}")[0]) for size in sizes] == [min(s, 2 * count) for s in sizes]
    assert read_texts(f=json.dumps([{"topology": "t", "block": {"blocks": blocks}}])) == round


def test_what_a_new_slurm_writes(read_texts):
    text = """
- topology: main
  cluster_default: true
  enable_one_node_select: true
  block: {}
  flat: {}
  ring: {}
  torus3d: {}
  tree:
    switches:
      - {switch: top, children: "s[1-3]", nodes: ""}
      - {switch: s1, children: "", nodes: "n[1-2]"}
      - {switch: s2, nodes: n3}
      - {switch: s3}
"""
    lines = (
        "SwitchName=s1 Nodes=n[1-2]\nSwitchName=s2 Nodes=n3\nSwitchName=s3\nSwitchName=top Switches=s[1-3]"
    )
    assert domains(read_texts(f=text), "leaf") == [["n1", "n2"], ["n3"]]
    assert read_texts(f=text) == read_texts(f=lines)


def test_beside_switches_blocks_are_side_levels():
    round = read(FIXTURES / "blocks.conf", FIXTURES / "topology.conf")
    assert (round.levels, round.side_levels) == (("core", "spine", "leaf"), ("block8", "block"))


def test_the_yaml_form_says_what_the_lines_say():
    assert read(FIXTURES / "topology.yaml") == read(FIXTURES / "topology.conf")


def test_the_default_topology_is_the_one_that_is_read(read_texts):
    blocks = "{blocks: [{block: b, nodes: 'n[1-2]'}], block_sizes: [2]}"
    with pytest.warns(InputWarning, match='only "second" is read'):
        round = read_texts(
            f=f"- {{topology: a, flat: true}}\n- {{topology: second, cluster_default: true, block: {blocks}}}"
        )
    assert domains(round, "block") == [["n1", "n2"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("BlockName=a Nodes=n1\nBlockName=b Nodes=n1", 'f:2: node "n1" is already in block "a"'),
        ("BlockName=a Nodes=n1\nBlockName=a Nodes=n2", 'f:2: there is already a block "a"'),
        (
            "BlockName=a Nodes=n1\nBlockSizes=2,6",
            "f:2: BlockSizes: 6 is not the first size, 2, times a power",
        ),
        ("BlockName=a Nodes=n[1-", "f:1: Nodes: the brackets"),
        ("BlockSizes=2", "f: no block lists any nodes"),
        ("RingName=r Nodes=n[1-4]", "f:1: Slurm's rings and tori are not supported"),
        ("- topology: t\n  ring: {rings: [{ring: r}]}", "f:1: [0]: Slurm's rings and tori are not supported"),
        ("- topology: t", "f:1: [0]: needs one of tree, block and flat"),
        (
            "- {topology: t, tree: {switches: [{switch: s, children: x}]}}",
            "f: [0].tree.switches[0]: no switch",
        ),
    ],
)
def test_a_bad_file_is_refused(refusal, text, message):
    assert refusal(f=text).startswith(message)


def check(round, facts):
    level = "block" if facts["kind"] == "block" else "leaf"
    assert Counter(str(len(nodes)) for nodes in domains(round, level)) == facts[f"nodes_per_{level}"]
    assert len(round.nodes) == facts["nodes"]
    if level == "block":
        assert round.nodes[0].topology["block"] == facts["first_block"]
        for size in facts["block_sizes"][1:]:
            assert {len(nodes) for nodes in domains(round, f"block{size}")} == {size}


@pytest.mark.parametrize("file", ["azure-gb200-block.topology.conf", "topograph-block.topology.conf"])
def test_real_blocks(shared, file):
    folder = shared / "data" / "slurm"
    check(read(folder / file), json.loads((folder / "expected.json").read_text())[file])


@pytest.mark.filterwarnings("ignore:.*(topologies, only|is flat)")
def test_each_topology_of_the_manual_page(shared, read_texts):
    path = shared / "data" / "slurm" / "slurm-manpage.topology.yaml"
    facts = json.loads((path.parent / "expected.json").read_text())[path.name]["topologies"]
    check(read(path), facts["topo1"])
    for entry in yaml.safe_load(path.read_text()):
        own, text = facts[entry["topology"]], yaml.safe_dump([entry])
        if own["kind"] in ("ring", "torus3d"):
            with pytest.raises(InputError, match="not supported"):
                read_texts(f=text)
        elif own["kind"] == "flat":
            assert not read_texts(f=text).levels
        else:
            check(read_texts(f=text), own)


def test_a_topology_is_of_the_one_kind_that_is_not_empty(read_texts, refusal):
    blocks = "- {topology: t, block: {blocks: [{block: b, nodes: n1}]}, "
    assert "has both tree and block" in refusal(f=blocks + "tree: {switches: [{switch: s, nodes: n1}]}}")
    round = read_texts(f=blocks + "tree: {switches: []}, ring: {rings: []}}")
    assert round.levels == ("block",)
