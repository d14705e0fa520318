from closeknit import Round
from closeknit.report.terminal.screen import render
from closeknit.report.terminal.topology import topology_view


def test_held_room_and_down_nodes_are_not_free():
    nodes = [{"name": "a", "gpus": 4}, {"name": "b", "gpus": 4, "down": True}]
    pod = {"role": "w", "index": 0, "node": "a"}
    held = {"name": "g", "roles": [{"name": "w", "gpus": 1}], "placement": [pod]}
    assert "8 GPUs, 3 free" in render(topology_view(Round.parse({"nodes": nodes, "heldRoom": [held]})))
