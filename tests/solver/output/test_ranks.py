"""Which pod gets which rank."""

import closeknit
from tests.solver.rounds import cluster, gang, nodes, round_of


def test_ranks_follow_the_tree_and_then_the_address():
    document = cluster(0) | {
        "nodes": [
            {"name": name, "topology": {"leaf": leaf}, "ip": ip}
            for name, leaf, ip in [("a", "x", "10.0.0.10"), ("b", "y", "10.0.0.1"), ("c", "x", "10.0.0.9")]
        ]
    }
    assert nodes(closeknit.solve(round_of(document, gang("g", 3)), 0), "g") == ["c", "a", "b"]


def test_the_workers_begin_in_the_leaf_of_their_master():
    roles = [
        {"name": "master", "gpus": 8, "nodeSelector": {"big": "yes"}},
        {"name": "w", "replicas": 3, "gpus": 8},
    ]
    document = cluster(2, 2)
    document["nodes"][3]["labels"] = {"big": "yes"}
    plan = closeknit.solve(round_of(document, {"name": "g", "roles": roles}), 0)
    assert nodes(plan, "g") == ["l1n1", "l1n0", "l0n0", "l0n1"]
