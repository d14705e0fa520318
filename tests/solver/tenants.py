"""Small, crowded rounds with every kind of quota, on which evictions used to go on for ever."""

import random

import closeknit
from closeknit.state.transition import apply

MODELS = ["A100", "H100"]


def _quota(rng):
    sort = rng.choice(["none", "all", "all", "model", "model"])
    if sort == "model":
        return {model: rng.choice([2, 4, 8, 12]) for model in rng.sample(MODELS, rng.randint(1, 2))}
    return None if sort == "none" else rng.choice([0, 2, 4, 6, 8, 12])


def _gang(rng, number, queues):
    replicas = rng.choice([1, 1, 1, 2, 2, 3])
    role = {"name": "w", "replicas": replicas, "gpus": rng.choice([0, 1, 2, 2, 4, 4, 4, 4])}
    role |= {"minReplicas": rng.choice([replicas, replicas, 1]), "resources": {"cpu": rng.choice([1, 1, 4])}}
    if role["gpus"]:
        role |= {"mixModels": rng.random() < 0.4, "gpuModels": rng.choice([[], [], [], *zip(MODELS)])}
    return {
        "name": f"g{number}",
        "queue": rng.choice([*queues, None]),
        "priority": rng.randint(0, 3),
        "preemptible": rng.random() < 0.9,
        "movable": rng.random() < 0.2,
        "roles": [role],
    }


def tenants(seed, **options):
    """Its gangs have arrived in a random order, and started wherever there was room."""
    rng = random.Random(seed)
    nodes = [
        {"name": f"n{n}", "resources": {"cpu": 8}, "gpus": {"count": 4, "model": rng.choice(MODELS)}}
        for n in range(rng.randint(1, 4))
    ]
    queues = []
    for number in range(rng.randint(1, 4)):
        parent = rng.choice([None, None, *(queue["name"] for queue in queues)])
        queue = {"name": f"q{number}", "parent": parent, "quota": _quota(rng)}
        queues.append(
            queue | {"borrowing": rng.choice(["preemptible", "any"]), "reclaimable": rng.random() < 0.9}
        )
    gangs = [_gang(rng, n, [queue["name"] for queue in queues]) for n in range(rng.randint(3, 8))]
    options = {"minRuntime": 0} | options
    whole = closeknit.Round.parse({"nodes": nodes, "queues": queues, "gangs": gangs, "options": options})
    round = whole.model_copy(update={"gangs": (), "queues": ()})
    for gang in whole.gangs[:-1]:
        arrived = round.model_copy(update={"gangs": (*round.gangs, gang), "reservations": ()})
        plan = closeknit.solve(arrived.model_copy(update={"options": _NO_EVICTIONS}), 0)
        round = apply(arrived, plan)
    return whole.model_copy(update={"gangs": (*round.gangs, whole.gangs[-1])})


_NO_EVICTIONS = closeknit.Round.parse({"options": {"minRuntime": 600}}).options
