import pytest

from closeknit.adapters.read import InputWarning

FABRIC = "SwitchName=l0 Nodes=n[1-2]\nSwitchName=l1 Nodes=n[3-4]\nSwitchName=s Switches=l[0-1]\n"
GANG = "gangs:\n- name: a\n  roles: [{name: w}]\n"


def test_a_node_merges_field_by_field_in_any_order(read_texts):
    jobs = "machines: {m: {gpus: 8}}\nnodes: [{name: 'n[4,3]', machine: m, labels: {a: x}}]\n" + GANG
    notes = "nodes: [{name: n3, labels: {b: y}, unschedulable: true}]\noptions: {seed: 3}"
    round = read_texts(fabric=FABRIC, jobs=jobs, notes=notes)
    assert round == read_texts(notes=notes, jobs=jobs, fabric=FABRIC)
    assert round == read_texts(both=f"{notes}\n---\n{jobs}", fabric=FABRIC)
    assert [node.name for node in round.nodes] == ["n1", "n2", "n3", "n4"]
    n3 = round.nodes[2]
    assert (n3.machine, n3.labels, n3.unschedulable) == ("m", {"a": "x", "b": "y"}, True)
    assert n3.topology == {"spine": "s", "leaf": "l1"}
    assert round.nodes[3].labels == {"a": "x"}


def test_other_spellings_are_no_contradiction(read_texts):
    round = read_texts(
        a="""
defaultMachine: m
machines: {m: {resources: {memory: 1Ti}, gpus: {count: 1, numa: 0}}}
nodes: [{name: n, taints: [{key: a}, {key: b}]}]
options: {timeLimit: 1m}""",
        b="""
default_machine: m
machines: {m: {resources: {memory: 1024Gi, cpu: 4}, gpus: [{name: gpu-0, numa: "0"}]}}
nodes: [{name: n, taints: [{key: b, effect: NoSchedule}, {key: a}]}]
options: {timeLimit: 60, seed: 2}""",
    )
    assert round.machines["m"].resources == {"memory": 2**40, "cpu": 4}
    assert (round.options.time_limit, round.options.seed) == (60, 2)


@pytest.mark.parametrize("levels", ["[spine, leaf]", "[spine, leaf, node]", "[leaf]", "[]"])
def test_levels_may_repeat_the_fabrics(read_texts, levels):
    assert read_texts(jobs=f"levels: {levels}", fabric=FABRIC).levels == ("spine", "leaf")


def test_a_file_may_add_a_level_that_it_fills(read_texts):
    jobs = "levels: [site, spine, leaf]\nnodes: [{name: 'n[1-4]', topology: {site: x}}]"
    assert read_texts(jobs=jobs, fabric=FABRIC).nodes[0].topology == {"site": "x", "spine": "s", "leaf": "l0"}


@pytest.mark.parametrize(
    ("jobs", "message"),
    [
        (
            "levels: [leaf, spine]",
            "jobs:1: levels: [leaf, spine] contradicts fabric, which says [spine, leaf]",
        ),
        ("levels: [a, b, c]", "jobs:1: levels: [a, b, c] contradicts fabric, which says [spine, leaf]"),
        (
            "levels: [core, spine, leaf]",
            'jobs:1: levels: fabric has only spine, leaf, and no file gives node "n1"',
        ),
        (
            "nodes:\n- name: n[2-3]\n  topology: {leaf: l0}",
            'jobs:3: nodes[0].topology.leaf: "l0" contradicts fabric:2, which says "l1" for node "n3"',
        ),
        ("nodes:\n- name: n[1-2]\n- name: n2", 'jobs:3: nodes[1].name: there is already a node "n2"'),
        ("nodes:\n- name: n4\n  machine: m", 'jobs:3: nodes[0].machine: no machine "m"'),
        ("nodes:\n- name: n4\n  topology: {rack: r}", 'jobs:3: nodes[0].topology.rack: no level "rack"'),
        ("nodes:\n- name: n[1-2]\n  ip: 192.0.2.1", "jobs:3: nodes[0].ip: a range of nodes cannot share"),
        ("nodes:\n- name: x[1-1000000000]", 'jobs:2: nodes[0].name: "x[1-1000000000]" takes the round past'),
        ("\ndefaultMachine: m", 'jobs:2: defaultMachine: no machine "m"'),
        (GANG + "- name: a\n  roles: [{name: w}]", 'jobs:4: gangs[1].name: there is already a gang "a"'),
    ],
)
def test_a_fault_beside_a_fabric(refusal, jobs, message):
    assert refusal(fabric=FABRIC, jobs=jobs).startswith(message)
    assert refusal(jobs=jobs, fabric=FABRIC).startswith(message)


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        (
            "machines: {m: {resources: {memory: 1Ti}}}",
            "\nmachines: {m: {resources: {memory: 2Ti}}}",
            "b:2: machines.m.resources.memory: 2048Gi contradicts a:1, which says 1024Gi",
        ),
        (
            "nodes: [{name: n, gpus: 4}]",
            "nodes: [{name: n, gpus: 8}]",
            'b:1: nodes[0].gpus: contradicts what a:1 says for node "n"',
        ),
        ("options: {seed: 0}", "options: {seed: 1}", "b:1: options.seed: 1 contradicts a:1, which says 0"),
        (GANG, GANG.replace("w}", "x}"), 'b:2: gangs[0].name: there is already a different gang "a", at a:2'),
        (
            GANG,
            "gangs:\n- name: b\n  roles: [{name: w}]\n  topology:\n    required: rack",
            'b:5: gangs[0].topology.required: no level "rack". The levels are node.',
        ),
    ],
)
def test_a_fault_between_two_rounds(refusal, a, b, message):
    assert refusal(a=a, b=b) == message


def test_the_node_limit_holds_across_files(refusal, monkeypatch):
    monkeypatch.setattr("closeknit.adapters.merge.MAX_NODES", 5)
    assert "past its limit" in refusal(a="nodes: [{name: 'a[1-3]'}]", b="nodes: [{name: 'b[1-3]'}]")


def test_the_same_gang_in_two_files_counts_once(read_texts):
    with pytest.warns(InputWarning, match=r'b:2: gangs\[0\]: gang "a" is the same as at a:2'):
        assert len(read_texts(a=GANG, b=GANG).gangs) == 1


def test_nodes_that_the_fabric_lacks_are_reported(read_texts):
    with pytest.warns(InputWarning, match=r'jobs:1: nodes\[0\].name: the fabric lacks "n\[5-6\]"'):
        assert len(read_texts(fabric=FABRIC, jobs="nodes: [{name: 'n[1-6]'}]").nodes) == 6
