import pytest

from closeknit.adapters.read import InputWarning

NODES = "nodes: [{name: 'n[1-4]', gpus: 8}]\n"
GANG = "gangs: [{name: g, queue: team, roles: [{name: w}]}]"


def test_queues_merge_by_name_and_may_refer_to_another_file(read_texts):
    round = read_texts(
        a="queues: [{name: team, parent: org, quota: {H100: 8}}]",
        b="queues: [{name: org, weight: 2}, {name: team, limit: 32, quota: {A100: 4}}]",
        c=GANG,
    )
    team, org = round.queues
    assert (team.parent, team.quota, team.limit, org.weight) == ("org", {"H100": 8, "A100": 4}, 32, 2)


def test_budgets_and_windows_add_up_and_repeats_count_once(read_texts):
    window = "maintenance: [{nodes: 'n[1-2]', startsIn: 1h}]\n"
    round = read_texts(
        a=NODES + window + "disruptionBudgets: [{selector: {app: x}, pods: 1}]",
        b="maintenance: [{nodes: [n1, n2], startsIn: 60m}, {nodes: n4}]\n"
        "reservations: [{gang: g, nodes: n1}]",
        c="disruptionBudgets: [{selector: {app: x}, pods: 2}]\nreservations: [{gang: g, nodes: [n1]}]",
    )
    assert [window.nodes for window in round.maintenance] == [("n1", "n2"), ("n4",)]
    assert [budget.pods for budget in round.disruption_budgets] == [1, 2]
    assert len(round.reservations) == 1


def test_side_levels_and_costs_come_from_any_file(read_texts):
    round = read_texts(
        fabric="SwitchName=l0 Nodes=n[1-2]",
        a="sideLevels: [pod, clique]\nlevelCosts: {leaf: 3}\n"
        "nodes: [{name: n1, topology: {pod: p, clique: c}}]",
        b="sideLevels: [clique]\nlevelCosts: {node: 2}",
    )
    assert (round.side_levels, round.level_costs) == (("pod", "clique"), {"leaf": 3, "node": 2})
    assert round.nodes[0].topology == {"leaf": "l0", "pod": "p", "clique": "c"}


def test_a_side_level_does_not_put_a_node_on_the_fabric(read_texts):
    with pytest.warns(InputWarning, match='the fabric lacks "n9"'):
        read_texts(a="SwitchName=l0 Nodes=n1", b="sideLevels: [c]\nnodes: [{name: n9, topology: {c: x}}]")


def test_the_hardware_of_a_node_may_come_from_several_files(read_texts):
    round = read_texts(
        a=NODES,
        b="nodes: [{name: n1, nvswitch: true, nics: [{name: ib0}], counters: {slots: 7}}]",
        c="nodes: [{name: n1, devices: [{name: mig, consumes: {slots: 1}}], counters: {power: 1}}]",
    )
    machine = round.machine_of(round.nodes[0])
    assert (machine.nvswitch, len(machine.all_devices)) == (True, 10)
    assert machine.counters == {"slots": 7, "power": 1}


def test_a_pod_on_a_node_that_no_file_has_is_no_error(read_texts):
    gang = "gangs: [{name: g, roles: [{name: w}], placement: [{role: w, index: 0, node: gone}]}]"
    assert read_texts(a=NODES, b=gang).gangs == read_texts(a=gang).gangs


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        (
            "queues: [{name: q, weight: 1}]",
            "queues:\n- name: r\n- {name: q, weight: 2}",
            'b:3: queues[1].weight: 2 contradicts a:1, which says 1 for queue "q"',
        ),
        (
            "queues: [{name: q, quota: {H100: 8}}]",
            "queues: [{name: q, quota: 8}]",
            'b:1: queues[0].quota: contradicts what a:1 says for queue "q"',
        ),
        (NODES, "queues:\n- name: q\n- name: q", 'b:3: queues[1].name: there is already a queue "q"'),
        ("queues: [{name: q}]", "queues:\n- {name: q, parent: r}", 'b:2: queues[0].parent: no queue "r"'),
        (
            "queues: [{name: q, parent: r}]",
            "queues: [{name: r, parent: q}]",
            "a:1: queues[0].parent: the queues form a cycle: q → r → q",
        ),
        ("queues: [{name: tean}]", GANG, 'b:1: gangs[0].queue: no queue "team". Did you mean "tean"?'),
        (
            NODES + "maintenance: [{nodes: n1}]",
            "\nmaintenance: [{nodes: n5}]",
            'b:2: maintenance[0].nodes: no node "n5"',
        ),
        (
            "reservations: [{gang: g, nodes: n1}]",
            "reservations: [{gang: g, nodes: n2}]",
            'b:1: reservations[0].nodes: a:1 reserves other nodes for "g"',
        ),
        ("sideLevels: [x]", "sideLevels: [y]", "b:1: sideLevels: [y] contradicts a:1, which says [x]"),
        ("levels: [x]\nsideLevels: []", "sideLevels: [x]", "b:1: sideLevels[0]: there is already a level"),
        (
            "sideLevels: [y]\nnodes: [{name: n, topology: {y: d}}]",
            "sideLevels: [x, y]",
            'b:1: sideLevels: a:1 has only y, and no file gives node "n" a domain at "x"',
        ),
        ("levelCosts: {node: 2}", "\nlevelCosts: {rack: 2}", 'b:2: levelCosts.rack: no level "rack"'),
        (
            NODES,
            "nodes:\n- name: n2\n  nics: [{name: gpu-0}]",
            'b:3: nodes[0].nics[0].name: there is already a device "gpu-0"',
        ),
    ],
)
def test_a_fault_points_into_its_file(refusal, a, b, message):
    assert refusal(a=a, b=b).startswith(message)
