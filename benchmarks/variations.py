"""Changes to a generated round that must not push it off the fast path."""

import json
import random
from collections.abc import Callable, Iterable
from typing import Any

from closeknit.adapters.writers.documents import write_round
from closeknit.planning.generated import generate

Json = dict[str, Any]


def _waiting(round: Json) -> list[Json]:
    return [gang for gang in round["gangs"] if "placement" not in gang]


def launcher(round: Json) -> None:
    """Every waiting gang gets a pod without GPUs."""
    for gang in _waiting(round):
        gang["roles"].insert(0, {"name": "launcher", "replicas": 1, "resources": {"cpu": 4}})


def uneven(round: Json) -> None:
    """Half of the leaves give up to half of their nodes to the leaf before them."""
    rng, level = random.Random(0), round["levels"][-1]
    leaves: dict[tuple[str, ...], list[Json]] = {}
    for node in round["nodes"]:
        leaves.setdefault(tuple(node["topology"].values()), []).append(node)
    paths = list(leaves)
    for taker, giver in zip(paths[::2], paths[1::2], strict=False):
        for node in (
            leaves[giver][: rng.randint(0, len(leaves[giver]) // 2)] if taker[:-1] == giver[:-1] else ()
        ):
            node["topology"] = node["topology"] | {level: taker[-1]}


def core(round: Json) -> None:
    """A third level on top, over two spines each."""
    spines: dict[str, int] = {}
    for node in round["nodes"]:
        number = spines.setdefault(node["topology"][round["levels"][0]], len(spines))
        node["topology"] = node["topology"] | {"core": f"c{number // 2}"}
    round["levels"] = ["core", *round["levels"]]


def chassis(round: Json) -> None:
    """A third level below, of up to eight nodes each."""
    for number, node in enumerate(round["nodes"]):
        node["topology"] = node["topology"] | {"chassis": f"h{number // 8}"}
    round["levels"] = [*round["levels"], "chassis"]


def preferred(round: Json) -> None:
    """Every required level of a gang or a slice is only preferred."""
    for gang in _waiting(round):
        for rule in [gang.get("topology", {}), *gang["roles"][0].get("slices", [])]:
            if "required" in rule:
                rule["preferred"] = rule.pop("required")


VARIATIONS: dict[str, Callable[[Json], None]] = {
    change.__name__: change for change in (launcher, uneven, core, chassis, preferred)
}


def varied(family: str, size: str, seed: int, changes: Iterable[str]) -> Json:
    document: Json = json.loads(write_round(generate(family, size, seed), "json"))
    for change in changes:
        VARIATIONS[change](document)
    return document
