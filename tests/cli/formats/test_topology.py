import os

import pytest

CLUSTER = """
levels: [spine, leaf]
sideLevels: [clique]
machines: {m: {gpus: 4}}
defaultMachine: m
nodes:
  - {name: "n[1-2]", topology: {spine: s, leaf: a, clique: c}}
  - {name: n3, topology: {spine: s, leaf: b, clique: c}}
  - {name: n4, topology: {spine: s, leaf: b}, unschedulable: true}
  - {name: n5}
gangs:
  - {name: whole, roles: [{name: w, gpus: 2}], placement: [{role: w, index: 0, node: n1}]}
  - name: part
    roles: [{name: w, gpus: 1, gpuShare: 0.5}]
    placement: [{role: w, index: 0, node: n3, gpus: [gpu-1]}]
"""
DRAWN = """\
5 nodes, 20 GPUs, 13 free

Levels: 1 × spine, 2 × leaf
  domain  level  nodes  GPUs  free  idle  names
  s       spine      4    16     9     1
  ├─ a    leaf       2     8     6     1  n[1-2]
  └─ b    leaf       2     8     3     0  n[3-4]
  (none)  spine      1     4     4     1  n5

Side levels: 1 × clique
  domain  level   nodes  GPUs  free  idle  names
  c       clique      3    12     9     1  n[1-3]
  (none)  clique      2     8     4     1  n[4-5]
"""


def test_the_tree_counts_the_gpus_that_a_pod_could_have(closeknit):
    done = closeknit("topology", "-", stdin=CLUSTER, env=os.environ | {"PYTHONIOENCODING": "utf-8"})
    assert (done.stdout, done.stderr) == (DRAWN, "")


def test_a_large_tree_stops_at_a_level_that_fits(closeknit):
    text = "".join(f"SwitchName=l{n} Nodes=n{n}\n" for n in range(150)) + "SwitchName=s Switches=l[0-149]"
    assert closeknit("topology", "-", stdin=text).stdout.endswith("150  n[0-149]\n  --all shows leaf too\n")
    assert "l149" in closeknit("topology", "-", "--all", stdin=text).stdout


@pytest.mark.parametrize(
    ("output", "line"),
    [
        ("labels", "gpu04 topology.closeknit.io/core=top topology.closeknit.io/spine=hall1"),
        ("hypernodes", "tierName: core"),
        ("topology.conf", "SwitchName=hall2 Switches=rack[3-4]"),
    ],
)
def test_exports(closeknit, output, line):
    assert line in closeknit("topology", "topology.yaml", "-o", output).stdout


def test_with_no_network_there_is_nothing_to_export(closeknit):
    done = closeknit("topology", "-", "-o", "labels", stdin="nodes: [{name: a}]")
    assert (done.returncode, done.stdout) == (2, "")


def test_a_node_list_for_sbatch(closeknit):
    solve = ("solve", "topology.conf", "jobs.yaml", "--time-limit", "0", "-o", "nodelist")
    blind = closeknit(*solve)
    assert (blind.returncode, blind.stdout) == (2, "") and "no file says what runs" in blind.stderr
    running = "JOBID|STATE|NODELIST|TRES_PER_NODE\n7|RUNNING|gpu03|gres/gpu:1\n"
    assert closeknit(*solve, "-", "--gang", "pretrain", stdin=running).stdout == "gpu[09-16]\n"
    assert "pretrain\tgpu[" in closeknit(*solve, "-", stdin="No jobs in the system\n").stdout
