"""Tiny shared clusters, of the kind that the eviction model states exactly."""

import random

import closeknit
from tests.cases.building import cluster, gang, queue, role, seated

_LAUNCHER = role("launcher", "1x0")


def shared_round(seed):
    """Nodes have two GPUs. Waiting gangs take whole nodes, and a node has one running gang at most."""
    rng = random.Random(seed)
    sketch = cluster(leaves=rng.choice([[2, 2], [3, 2], [2, 2, 1]]), gpus=2)
    sketch += queue("x", quota=rng.choice([2, 4])) + queue("y", quota=rng.choice([2, 4, 6]))
    nodes = [node["name"] for node in sketch["nodes"] if rng.random() < 0.85]
    while nodes:
        pods = 2 if nodes[1:] and nodes[0][0] == nodes[1][0] and rng.random() < 0.3 else 1
        shape, on, nodes = f"{pods}x{rng.choice([2, pods])}", " ".join(nodes[:pods]), nodes[pods:]
        rights = {"preemptible": rng.random() < 0.7, "movable": rng.random() < 0.4}
        standing = {"queue": rng.choice("xxy"), "priority": rng.choice([0, 0, 1])}
        sketch += gang(f"on-{on[:2]}", shape, on, ranFor=rng.choice([600, 1200, 3600]), **rights, **standing)
    for name in ("first", "second"):
        pods = rng.choice([1, 2, 2, 3])
        roles = [role("worker", f"{pods}x2", minReplicas=rng.choice([pods, pods, 1]))]
        roles += [_LAUNCHER] * (name == "first" and rng.random() < 0.3)
        level = {rng.choice(["required", "preferred"]): rng.choice(["leaf", None])}
        standing = {"queue": rng.choice("xyy"), "priority": rng.choice([0, 1, 2])}
        sketch += gang(name, roles=roles, preemptible=rng.random() < 0.7, **level, **standing)
    return closeknit.Round.parse(seated(sketch + {"options": {"moveBudget": rng.choice([2, 4])}}))
