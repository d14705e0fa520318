"""Small rounds that a reader can check by eye."""

import closeknit


def cluster(*leaves, gpus=8):
    nodes = [
        {"name": f"l{leaf}n{node}", "topology": {"leaf": f"l{leaf}"}}
        for leaf, size in enumerate(leaves)
        for node in range(size)
    ]
    machine = {"resources": {"cpu": 64}, "gpus": {"count": gpus, "nvlink": 0}}
    return {"levels": ["leaf"], "machines": {"m": machine}, "defaultMachine": "m", "nodes": nodes}


def gang(name, replicas, gpus=8, required=None, **role):
    roles = [{"name": "worker", "replicas": replicas, "gpus": gpus, **role}]
    return {"name": name, "topology": {"required": required}, "roles": roles}


def round_of(cluster, *gangs, **options):
    return closeknit.Round.parse(cluster | {"gangs": gangs, "options": options})


def with_options(round, **options):
    return round.model_copy(update={"options": round.options.model_copy(update=options)})


def greedy_misses(**options):
    """Best fit puts the 5 in the leaf of 7, and then only one 3 fits. 5 + 3 and 4 + 3 fill both leaves."""
    gangs = [gang(f"g{number}", size, required="leaf") for number, size in enumerate([5, 4, 3, 3])]
    return round_of(cluster(8, 7), *gangs, **options)


def nodes(plan, name):
    return [pod.node for placement in plan.placements if placement.gang == name for pod in placement.pods]


def bugs(plan):
    return [warning for warning in plan.warnings if "bug" in warning or "failed" in warning]
