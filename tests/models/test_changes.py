import pytest

from closeknit.models import Changes, InputError, Round


def gang(name, **fields):
    return {"name": name, "roles": [{"name": "w", "gpus": 1}], **fields}


def on(node):
    return [{"role": "w", "index": 0, "node": node, "gpus": ["gpu-0"]}]


ROUND = Round.parse(
    {
        "machines": {"box": {"gpus": 2}},
        "defaultMachine": "box",
        "nodes": [{"name": "n[1-2]"}],
        "gangs": [gang("runs", placement=on("n1")), gang("waits")],
        "options": {"seed": 7},
    }
)


def test_no_change_gives_the_same_round():
    assert Changes().applied_to(ROUND) == ROUND


@pytest.mark.parametrize(
    ("changes", "gangs", "nodes"),
    [
        ({"finished": ["runs"]}, {"waits": []}, "n1 n2"),
        ({"removedNodes": ["n1"]}, {"runs": ["n1"], "waits": []}, "n2"),
        ({"submitted": [gang("new")]}, {"runs": ["n1"], "waits": [], "new": []}, "n1 n2"),
        ({"started": [{"gang": "waits", "pods": on("n2")}]}, {"runs": ["n1"], "waits": ["n2"]}, "n1 n2"),
        (
            {"removedNodes": ["n2"], "addedNodes": [{"name": "n[2-3]"}]},
            {"runs": ["n1"], "waits": []},
            "n1 n2 n3",
        ),
        (
            {
                "finished": ["runs"],
                "submitted": [gang("runs")],
                "started": [{"gang": "runs", "pods": on("n2")}],
            },
            {"waits": [], "runs": ["n2"]},
            "n1 n2",
        ),
    ],
)
def test_changes_apply_in_order(changes, gangs, nodes):
    after = Changes.parse(changes).applied_to(ROUND)
    assert {gang.name: [pod.node for pod in gang.placement] for gang in after.gangs} == gangs
    assert [node.name for node in after.nodes] == nodes.split()
    assert after.options == ROUND.options


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"finished": ["run"]}, 'finished[0]: no gang "run". Did you mean "runs"?'),
        ({"submitted": [gang("waits")]}, 'there is already a gang "waits"'),
        ({"started": [{"gang": "other", "pods": on("n2")}]}, 'started[0].gang: no gang "other"'),
        ({"started": [{"gang": "runs", "pods": on("n2")}]}, 'there is already a pod "w-0"'),
        ({"removedNodes": ["n3"]}, 'removedNodes[0]: no node "n3"'),
        ({"addedNodes": [{"name": "n2"}]}, 'there is already a node "n2"'),
    ],
)
def test_a_change_that_cannot_apply(changes, words):
    with pytest.raises(InputError) as caught:
        Changes.parse(changes).applied_to(ROUND)
    assert words in str(caught.value)


def test_a_started_pod_replaces_a_missing_one():
    broken = Changes(removed_nodes=["n1"]).applied_to(ROUND)
    mended = Changes.parse({"started": [{"gang": "runs", "pods": on("n2")}]}).applied_to(broken)
    assert [pod.node for pod in mended.gangs[0].placement] == ["n2"]


def test_a_removed_node_leaves_its_maintenance_window():
    round = Round.parse(dict(ROUND) | {"maintenance": [{"nodes": "n[1-2]"}]})
    assert Changes(removed_nodes=["n1"]).applied_to(round).maintenance[0].nodes == ("n2",)
