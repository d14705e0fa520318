"""Rounds of shapes that the families do not have: `python -m benchmarks.awkward [NAME...]`."""

import random
import sys
import time
from collections.abc import Callable
from typing import Any

import closeknit

Json = dict[str, Any]


def _gpus(count: int, island: int) -> list[Json]:
    return [
        {"name": f"gpu-{i}", "numa": 2 * i // count, "pcie": i // 2, "nvlink": i // island}
        for i in range(count)
    ]


def _cluster(nodes: int, fan: dict[str, int], gpus: int = 8) -> Json:
    """`fan` gives the nodes under one domain of each level."""
    return {
        "levels": list(fan),
        "machines": {"m": {"resources": {"cpu": 96, "memory": "1Ti"}, "gpus": _gpus(gpus, gpus)}},
        "defaultMachine": "m",
        "nodes": [
            {"name": f"n{n}", "topology": {level: n // size for level, size in fan.items()}}
            for n in range(nodes)
        ],
    }


def _gang(number: int, replicas: int, gpus: int, required: str | None = None, **role: Any) -> Json:
    roles = [{"name": "worker", "replicas": replicas, "gpus": gpus, **role}]
    return {"name": f"g{number}", "roles": roles, "topology": {"required": required}}


def _backlog(rng: random.Random, gpus: int, levels: list[str | None], width: int = 8) -> list[Json]:
    gangs: list[Json] = []
    while gpus > 0:
        replicas, size = rng.choice([1, 1, 2, 3, 4, 7, 8, 16, 24]), rng.choice([1, 2, 4, width, width])
        gangs.append(_gang(len(gangs), replicas, size, rng.choice(levels)))
        gpus -= replicas * size
    return gangs


_FAT = {"spine": 256, "leaf": 32}


def one_huge_gang(rng: random.Random) -> Json:
    return _cluster(12_800, _FAT) | {
        "gangs": [_gang(0, 4096, 8), *(_gang(n, 13, 8, "leaf") for n in range(1, 700))]
    }


def tiny_gangs(rng: random.Random) -> Json:
    return _cluster(12_800, _FAT) | {"gangs": [_gang(n, 1, 1) for n in range(50_000)]}


def every_node_different(rng: random.Random) -> Json:
    round = _cluster(1280, _FAT)
    for node in round["nodes"]:
        node |= {
            "resources": {"cpu": rng.randint(40, 200)},
            "gpus": {"count": 8, "memory": f"{rng.randint(16, 999)}Gi"},
        }
    gangs = _backlog(rng, 11_000, ["leaf", "spine", None])
    for gang in gangs:
        gang["roles"][0] |= {
            "gpuMemory": f"{rng.randint(1, 300)}Gi",
            "resources": {"cpu": rng.randint(1, 40)},
        }
    return round | {"gangs": gangs}


def every_pod_different(rng: random.Random) -> Json:
    gangs = _backlog(rng, 11_000, ["leaf", "spine", None])
    for gang in gangs:
        role = gang["roles"][0]
        role["resources"] = {
            "cpu": role["gpus"] * rng.randint(4, 12) + rng.randint(0, 4) * (role["gpus"] < 8)
        }
    return _cluster(1280, _FAT) | {"gangs": gangs}


def eight_levels(rng: random.Random) -> Json:
    fan = {f"tier{level}": 2**level for level in range(9, 1, -1)}
    return _cluster(1280, fan) | {"gangs": _backlog(rng, 11_000, [*fan, None])}


def no_levels(rng: random.Random) -> Json:
    return _cluster(1280, {}) | {"gangs": _backlog(rng, 11_000, [None])}


def wide_nodes(rng: random.Random) -> Json:
    return _cluster(640, _FAT, gpus=16) | {"gangs": _backlog(rng, 11_000, ["leaf", "spine", None], width=16)}


def unlike_roles(rng: random.Random) -> Json:
    gangs = _backlog(rng, 10_000, ["leaf", "spine", None])
    for gang in gangs:
        gang["roles"].insert(0, {"name": "ps", "replicas": rng.randint(1, 3), "gpus": rng.choice([1, 2])})
    return _cluster(1280, _FAT) | {"gangs": gangs}


def small_cluster(rng: random.Random) -> Json:
    return _cluster(16, {"leaf": 4}) | {"gangs": _backlog(rng, 300, ["leaf", None])}


_LARGE = (one_huge_gang, tiny_gangs)
_OTHERS = (
    every_node_different,
    every_pod_different,
    eight_levels,
    no_levels,
    wide_nodes,
    unlike_roles,
    small_cluster,
)
ROUNDS: dict[str, Callable[[random.Random], Json]] = {make.__name__: make for make in (*_LARGE, *_OTHERS)}


def main() -> None:
    print("| round | limit | greedy | s | solver | s | bound |\n|---|--:|--:|--:|--:|--:|--:|")
    closeknit.solve(closeknit.Round.parse(small_cluster(random.Random(0))))  # load the solvers
    for name in sys.argv[1:] or ROUNDS:
        round, limit = (
            closeknit.Round.parse(ROUNDS[name](random.Random(1))),
            5 if ROUNDS[name] in _LARGE else 1,
        )
        cells = [name.replace("_", " "), str(limit)]
        for seconds in (0, limit):
            started = time.perf_counter()
            plan = closeknit.solve(round, seconds)
            cells += [
                f"{plan.score.gpus:,} / {plan.score.excess_hops}",
                f"{time.perf_counter() - started:.2f}",
            ]
        print(
            f"| {' | '.join(cells)} | {plan.bounds.gpus:,} / {plan.bounds.excess_hops} |",
            *plan.warnings,
            flush=True,
        )


if __name__ == "__main__":
    main()
