"""One random claim on random nodes, against every way of answering it."""

import random
from itertools import combinations, product

import pytest
from hypothesis import given
from hypothesis.strategies import integers

from tests.adapters.kubernetes.builders import (
    allocations,
    claim,
    claiming,
    device,
    device_class,
    node,
    request,
    resource_slice,
)

DRIVER = "gpu.nvidia.com"
TAINT = {"key": "xid", "effect": "NoSchedule"}
POOL = 4
"""Of the one counter of each node."""


def devices_of(rng):
    return {
        f"d{n}": {
            "type": rng.choice(["gpu", "gpu", "mig"]),
            "root": rng.choice("xy"),
            "draws": rng.choice([0, 0, 1, 2]),
            "tainted": rng.random() < 0.12,
            "taken": rng.random() < 0.15,
        }
        for n in range(rng.randint(1, 5))
    }


def requests_of(rng):
    """For each request, its options by the names of their results: a class, and a count or None for all."""
    shapes = [
        [f"r{n}/o{at}" for at in range(rng.randint(0, 3))] or [f"r{n}"] for n in range(rng.randint(1, 2))
    ]
    return [
        {name: (rng.choice(["gpu", "mig"]), rng.choice([1, 1, 2, 3, None])) for name in own} for own in shapes
    ]


def answers(devices, requests, matched):
    def ways(options):
        for name, (sort, count) in options.items():
            own = [one for one in devices if devices[one]["type"] == sort]
            yield from (
                [(name, one) for one in some] for some in combinations(own, count or len(own)) if some
            )

    before = sum(one["draws"] for one in devices.values() if one["taken"])
    for each in product(*map(ways, requests)):
        answer = [pair for way in each for pair in way]
        facts = [devices[one] for one in {one for _, one in answer}]
        roots = {devices[one]["root"] for name, one in answer if {name, name[:2]} & set(matched)}
        drawn = sum(one["draws"] for one in facts)
        is_free = len(facts) == len(answer) and not any(one["tainted"] or one["taken"] for one in facts)
        if is_free and len(roots) < 2 and (not drawn or before + drawn <= POOL):
            yield answer


def objects_of(name, devices):
    def fields(facts):
        drawn = [{"counterSet": "s", "counters": {"c": {"value": str(facts["draws"])}}}]
        return {"taints": [TAINT] * facts["tainted"], "consumesCounters": drawn * bool(facts["draws"])}

    listed = [
        device(one, fields=fields(own), type=own["type"], root=own["root"]) for one, own in devices.items()
    ]
    counters = [{"name": "s", "counters": {"c": {"value": str(POOL)}}}]
    taken = claim(f"on-{name}", on=name, has=[one for one in devices if devices[one]["taken"]])
    return [node(name, 0), resource_slice(name, listed, sharedCounters=counters), taken]


def spelled(options):
    stated = {
        name: request(count=count, of=sort, allocationMode="ExactCount" if count else "All")["exactly"]
        for name, (sort, count) in options.items()
    }
    name = min(options)[:2]
    if name in stated:
        return {"name": name, "exactly": stated[name]}
    return {"name": name, "firstAvailable": [own | {"name": one[3:]} for one, own in stated.items()]}


@pytest.mark.proof
@given(integers())
def test_a_claim_is_answered_just_if_some_node_can(seed):
    rng = random.Random(seed)
    nodes = {name: devices_of(rng) for name in "abc"}
    nodes = {
        name: own for name, own in nodes.items() if sum(d["draws"] * d["taken"] for d in own.values()) <= POOL
    }
    requests = requests_of(rng)
    names = sorted({part for options in requests for name in options for part in (name, name[:2])})
    matched = [name for name in names if rng.random() < 0.3]
    constraints = [{"matchAttribute": f"{DRIVER}/root", "requests": matched}] * bool(matched)
    found = allocations(
        [objects_of(*one) for one in nodes.items()],
        [device_class(sort, type=sort) for sort in ("gpu", "mig")],
        claiming("p"),
        claim("p", *map(spelled, requests), constraints=constraints),
    ).get("p")
    right = [
        sorted(f"{name}={host}/{one}" for name, one in answer)
        for host, devices in nodes.items()
        for answer in answers(devices, requests, matched)
    ]
    assert found in right if right else found is None
