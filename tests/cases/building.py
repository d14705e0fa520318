"""Rounds in a few lines: `solve(cluster(leaves=[4, 3]) + gang("llama", "4x8", required="leaf"))`."""

import random
from collections import Counter
from string import ascii_lowercase

import closeknit
from closeknit.models import Plan, Role, Round, Topology

EFFORT = 3000


class Sketch(dict):
    """Part of a round. Adding two joins their lists."""

    def __add__(self, other):
        lists = {field: self[field] + other[field] for field in self.keys() & other.keys()}
        return Sketch(self | other | lists)


def cluster(leaves=(), gpus=8, machine=None, levels=("leaf",), **fields):
    """The leaves are a, b, c... and the nodes of leaf a are a0, a1..."""
    sketch = Sketch(levels=levels, machines={"box": {"gpus": gpus, **(machine or {})}}, default_machine="box")
    names = [f"{leaf}{n}" for leaf, size in zip(ascii_lowercase, leaves, strict=False) for n in range(size)]
    return sum(map(node, names), sketch + fields)


def node(name, topology=None, **fields):
    return Sketch(nodes=[{"name": name, "topology": {"leaf": name[0], **(topology or {})}, **fields}])


def queue(name, **fields):
    return Sketch(queues=[{"name": name, **fields}])


def role(name, shape, **fields):
    """`2x8` is two pods of 8 GPUs each."""
    replicas, gpus = map(int, shape.split("x"))
    return {"name": name, "replicas": replicas, "gpus": gpus, **fields}


def gang(name, shape=None, on="", **fields):
    """The fields of its topology, and of its one role, are given beside its own.

    `on` lists where its pods run, by index. `a0:1,2` takes GPUs 1 and 2, and `a0` the lowest that are free.
    """
    topology = {field: fields.pop(field) for field in Topology.model_fields if field in fields}
    own = {field: fields.pop(field) for field in Role.model_fields if field in fields}
    roles = fields.pop("roles", None) or [role("worker", shape, **own)]
    return Sketch(gangs=[{"name": name, "roles": roles, "topology": topology, "on": on.split(), **fields}])


def gangs(prefix, shape, count=0, on="", **fields):
    """Alike gangs: `count` that wait, or one of a single pod at each place in `on`."""
    places = on.split() or [""] * count
    return sum((gang(f"{prefix}{n}", shape, place, **fields) for n, place in enumerate(places)), Sketch())


def solve(sketch, disguise=0):
    """The solver's plan, once both it and the greedy plan are seen to be valid.

    A `disguise` above 0 seeds other names and another order for nodes and gangs. The plan undoes them.
    """
    fields, aliases = seated(sketch), {}
    if disguise:
        dice = random.Random(disguise)
        for field in ("nodes", "gangs"):
            numbers = dice.sample(range(1000), len(fields[field]))
            aliases |= {each["name"]: f"{field}-{n}" for each, n in zip(fields[field], numbers, strict=True)}
            fields[field] = dice.sample(fields[field], len(fields[field]))
    fields = _renamed(fields, aliases)
    round = Round.parse(fields)
    assert closeknit.verify(round, closeknit.solve(round, time_limit=0)).violations == ()
    plan = closeknit.solve(Round.parse(fields | {"options": fields.get("options", {}) | {"effort": EFFORT}}))
    assert closeknit.verify(round, plan).violations == ()
    return Plan.parse(_renamed(plan.model_dump(), {alias: name for name, alias in aliases.items()}))


def round_of(sketch):
    return Round.parse(seated({"gangs": []} | sketch))


def seated(sketch):
    taken, seated = set(), []
    for each in sketch["gangs"]:
        first, pods = each["roles"][0], []
        for index, place in enumerate(each["on"]):
            name, _, stated = place.partition(":")
            free = [str(n) for n in range(64) if (name, str(n)) not in taken]
            numbers = stated.split(",") if stated else free[: first["gpus"]]
            taken |= {(name, n) for n in numbers}
            gpus = [f"gpu-{n}" for n in numbers]
            pods.append({"role": first["name"], "index": index, "node": name, "gpus": gpus})
        seated.append({field: value for field, value in each.items() if field != "on"} | {"placement": pods})
    return sketch | {"gangs": seated}


def _renamed(value, names):
    if isinstance(value, dict):
        return {field: _renamed(inner, names) for field, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_renamed(inner, names) for inner in value]
    return names.get(value, value)


def started(plan):
    return {placement.gang for placement in plan.placements}


def pods(plan, name):
    """Its new pods, by role and index."""
    found = [pod for placement in plan.placements if placement.gang == name for pod in placement.pods]
    return sorted(found, key=lambda pod: (pod.role, pod.index))


def nodes(plan, name, role=None):
    return sorted(pod.node for pod in pods(plan, name) if role in (None, pod.role))


def leaves(plan, name):
    """How many new pods it has in each leaf."""
    return Counter(node[0] for node in nodes(plan, name))


def evicted(plan):
    return {eviction.gang: eviction.action for eviction in plan.evictions}


def message(plan, name):
    (found,) = (each.message for each in plan.unplaced if each.gang == name)
    return found
