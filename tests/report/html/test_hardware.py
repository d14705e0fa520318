from closeknit import Round
from closeknit.report.html.hardware import closed_nodes


def test_a_closed_node_says_why():
    nodes = [{"name": "a"}, {"name": "b", "down": True}, {"name": "c", "unschedulable": True}, {"name": "d"}]
    round = Round.parse(
        {"nodes": nodes, "maintenance": [{"nodes": ["a"]}, {"nodes": ["d"], "startsIn": "1h"}]}
    )
    assert closed_nodes(round) == {"a": "under maintenance", "b": "down", "c": "unschedulable"}
