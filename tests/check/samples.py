"""Small rounds and plans, short enough to check by eye."""

from closeknit.models import Gang, Plan, Round

_OF_THE_GANG = {field.alias for field in Gang.model_fields.values()}

# Two NVLink islands, {0, 1} and {2, 3}, each on its own PCIe switch, all on one NUMA node.
BOX = {
    "resources": {"cpu": 8},
    "gpus": [
        {"name": str(n), "model": "A100", "memory": "40Gi", "nvlink": n // 2, "pcie": n // 2, "numa": 0}
        for n in range(4)
    ],
}


def cluster(*gangs, nodes=None, **fields):
    """Boxes a and b in s0/l0, c in s0/l1, and d in s1/l0. `nodes` overrides fields, by node."""
    places = {"a": ("s0", "l0"), "b": ("s0", "l0"), "c": ("s0", "l1"), "d": ("s1", "l0")}
    listed = [
        {"name": name, "machine": "box", "topology": {"spine": spine, "leaf": leaf}}
        | (nodes or {}).get(name, {})
        for name, (spine, leaf) in places.items()
    ]
    return Round.parse(
        {"levels": ["spine", "leaf"], "machines": {"box": BOX}, "nodes": listed, "gangs": gangs} | fields
    )


def gang(name="g", replicas=1, gpus=1, topology=None, launcher=False, on=None, **fields):
    """It runs if it is `on` something. A field that gangs do not have goes to its role, w."""
    own = {field: value for field, value in fields.items() if field in _OF_THE_GANG}
    role = {field: value for field, value in fields.items() if field not in own}
    roles = [{"name": "w", "replicas": replicas, "gpus": gpus, **role}]
    if launcher:
        roles.insert(0, {"name": "launcher"})
    return {"name": name, "topology": topology, "roles": roles, "placement": pods(on) if on else None} | own


def pods(text):
    """`a:01 launcher@b` is w-0 on node a with GPUs 0 and 1, and launcher-0 on b with none.

    `-` skips an index of w, and `a:0+x` adds the NIC x. The cluster has no node z, so a pod there is missing.
    """
    listed = []
    for word in text.split():
        role, _, place = word.rpartition("@")
        place, _, nics = place.partition("+")
        node, _, gpus = place.partition(":")
        index = sum(pod["role"] == (role or "w") for pod in listed)
        listed.append(
            {"role": role or "w", "index": index, "node": node, "gpus": list(gpus), "nics": list(nics)}
        )
    return [pod for pod in listed if pod["node"] != "-"]


def plan(fields=None, **gangs):
    placements = [
        {"gang": name, "pods": pods(where) if isinstance(where, str) else where}
        for name, where in gangs.items()
    ]
    return Plan.parse({"placements": placements} | (fields or {}))


def evicting(*evictions, **gangs):
    return plan({"evictions": evictions}, **gangs)


def preempt(gang, for_, stopped=""):
    return {"gang": gang, "action": "preempt", "for": for_, "pods": pods(stopped)}


def move(gang, for_, to):
    return {"gang": gang, "action": "move", "for": for_, "pods": pods(to)}


def queue(name, **fields):
    return {"name": name, **fields}


# Overrides for `nodes`.
H100_ON_B = {"b": {"gpus": [gpu | {"model": "H100", "memory": "80Gi"} for gpu in BOX["gpus"]]}}
NICS = {name: {"nics": [{"name": "x", "pcie": 0}, {"name": "y", "pcie": 1}]} for name in "ab"}
PARTITIONS = {
    "a": {
        "counters": {"slices": 4},
        "devices": [
            {"name": "p", "classes": ["small"], "consumes": {"slices": 1}, "numa": 0},
            {"name": "q", "classes": ["small"], "consumes": {"slices": 1}, "numa": 1},
            {"name": "r", "classes": ["large"], "consumes": {"slices": 4}},
        ],
    }
}
LARGE_OR_SMALL = {
    "name": "mig",
    "alternatives": [{"name": size, "deviceClass": size} for size in ("large", "small")],
}


def answering(answers, where="a"):
    return [pods(where)[0] | {"devices": {request: list(names) for request, names in answers.items()}}]
