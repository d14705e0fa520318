"""The clusters and loads that the replays use."""

from dataclasses import replace
from functools import cache

import closeknit
from benchmarks.rounds import SHARED
from closeknit.models import Gang, Round, Slice
from closeknit.models.defaults import TUNED
from closeknit.models.trace import Job
from closeknit.planning.replay.synthetic import MIXES, synthesise

TRACES = SHARED / "data/traces"
LOAD = 0.85
_SLICE = 16
"""The nodes of a rack that a large gang takes together."""


def tree(levels: tuple[str, str], spines: int, leaves: int, nodes: int, gpus: int) -> Round:
    listed = [
        {
            "name": f"s{spine}-l{leaf}-n[1-{nodes}]",
            "topology": {levels[0]: f"s{spine}", levels[1]: f"l{leaf}"},
        }
        for spine in range(spines)
        for leaf in range(leaves)
    ]
    machines = {"node": {"gpus": {"count": gpus, "nvlink": 0}}}
    return Round.parse({"levels": levels, "machines": machines, "defaultMachine": "node", "nodes": listed})


def _lingjun() -> Round:
    fabric = closeknit.read(TRACES / "lingjun_topo.csv")
    machines = tree(("spine", "leaf"), 1, 1, 1, gpus=8).machines
    return fabric.model_copy(update={"machines": machines, "default_machine": "node"})


CLUSTERS = {
    "fat-tree": lambda: tree(("spine", "leaf"), spines=3, leaves=8, nodes=16, gpus=8),
    "nvlink-racks": lambda: tree(("spine", "rack"), spines=3, leaves=8, nodes=18, gpus=4),
    "lingjun": _lingjun,
}


@cache
def cluster(name: str) -> Round:
    return CLUSTERS[name]().model_copy(update={"options": TUNED})


def jobs(name: str, count: int, seed: int, mix: str = "llm") -> list[Job]:
    """On NVLink racks a gang needs one rack, or if it is larger, slices that each lie in one."""
    drawn = synthesise(cluster(name), MIXES[mix], count, LOAD, seed)
    if name != "nvlink-racks":
        return drawn
    sliced = {id(job.asks): job.asks for job in drawn}
    sliced = {key: _in_racks(asks) for key, asks in sliced.items()}
    return [replace(job, asks=sliced[id(job.asks)]) for job in drawn]


def _in_racks(asks: Gang) -> Gang:
    role = asks.roles[0]
    size = max(size for size in range(1, _SLICE + 1) if role.replicas % size == 0)
    slices = (Slice(size=size, required="rack"),) if size > 1 else ()
    return asks.model_copy(update={"roles": (role.model_copy(update={"slices": slices}),)})


def available() -> list[str]:
    """Lingjun's topology is not ours to ship."""
    return [name for name in CLUSTERS if name != "lingjun" or TRACES.is_dir()]
