"""Benchmark rounds. A family, a size and a seed always give the same round.

Published figures refer to these rounds, so the order of the random draws must not change.
"""

from dataclasses import dataclass, replace
from random import Random
from typing import Any

from closeknit.models import Gang, Gpu, Locality, Machine, Node, Pod, Queue, Role, Round, Slice, Topology
from closeknit.models.document import collector_paused
from closeknit.models.errors import InputError, unknown

_GI = 2**30


@dataclass(frozen=True)
class Size:
    spines: int
    leaves_per_spine: int
    nodes_per_leaf: int


SIZES = {"tiny": Size(2, 2, 8), "1k": Size(2, 4, 16), "10k": Size(5, 8, 32), "100k": Size(25, 16, 32)}
"""Named for their GPUs, at eight a node."""

_GANG_NODES = {1: 20, 2: 16, 3: 5, 4: 16, 6: 6, 8: 14, 12: 6, 16: 8, 24: 3, 32: 3, 48: 1, 64: 1}
"""How often a gang of so many nodes is drawn."""


def _machine(model: str, memory_gi: int, count: int, island: int | None) -> Machine:
    gpus = (
        Gpu(
            name=f"gpu-{number}",
            model=model,
            memory=memory_gi * _GI,
            numa=str(2 * number // count),
            pcie=f"switch-{number // 2}",
            nvlink=str(number // island) if island else None,
        )
        for number in range(count)
    )
    return Machine(resources={"cpu": 24 * count, "memory": 256 * count * _GI}, gpus=tuple(gpus))


_MACHINES = {
    "hgx-h100": _machine("H100", 80, count=8, island=8),
    "hgx-a100-split": _machine("A100", 80, count=8, island=4),
    "pcie-a100": _machine("A100", 40, count=8, island=2),
    "pcie-l40s": _machine("L40S", 48, count=8, island=None),
    "gb200": _machine("GB200", 186, count=4, island=4),
}


class _RoundBuilder:
    """A round under construction, and the GPUs still free in it."""

    def __init__(self, rng: Random, size: Size, machines: list[str], narrow_level: str = "leaf") -> None:
        self.rng, self.levels = rng, ("spine", narrow_level)
        self.nodes: list[Node] = []
        self.gangs: list[Gang] = []
        self.queues: list[Queue] = []
        self.free: dict[str, list[str]] = {}
        self.leaves: list[list[str]] = []
        for spine in range(size.spines):
            for leaf in range(size.leaves_per_spine):
                machine = rng.choice(machines)
                topology = {"spine": f"s{spine}", narrow_level: f"s{spine}-l{leaf}"}
                names = [f"node-{len(self.nodes) + number:05}" for number in range(size.nodes_per_leaf)]
                self.nodes += [Node(name=name, machine=machine, topology=topology) for name in names]
                self.free |= {name: [gpu.name for gpu in _MACHINES[machine].gpus] for name in names}
                self.leaves.append(names)

    def submit(
        self, replicas: int, gpus: int, required: str | None = None, pods: tuple[Pod, ...] = (), **asks: Any
    ) -> None:
        resources = {"cpu": 16 * gpus, "memory": 128 * gpus * _GI}
        role = Role(name="worker", replicas=replicas, gpus=gpus, resources=resources, **asks)
        name, topology = f"job-{len(self.gangs):05}", Topology(required=required)
        self.gangs.append(Gang(name=name, topology=topology, roles=(role,), placement=pods))

    def amend(self, position: int, **fields: Any) -> None:
        self.gangs[position] = self.gangs[position].replace(**fields)

    def occupy(self, names: list[str], gpus: int) -> None:
        pods = []
        for index, name in enumerate(names):
            taken = sorted(self.rng.sample(self.free[name], gpus))
            self.free[name] = [gpu for gpu in self.free[name] if gpu not in taken]
            pods.append(Pod(role="worker", index=index, node=name, gpus=tuple(taken)))
        self.submit(len(names), gpus, pods=tuple(pods))

    def age(self, width: int, whole: tuple[float, float], partial: float) -> None:
        """In each leaf, fill a share of the nodes, then part-fill a share of the rest."""
        for names in self.leaves:
            full = self.rng.sample(names, round(len(names) * self.rng.uniform(*whole)))
            if full:
                self.occupy(full, width)
            for name in names:
                if name not in full and self.rng.random() < partial:
                    self.occupy([name], self.rng.randint(1, width - 1))

    def free_gpus(self) -> int:
        return sum(map(len, self.free.values()))

    def finish(self) -> Round:
        self.rng.shuffle(self.gangs)
        used = {node.machine for node in self.nodes}
        machines = {name: _MACHINES[name] for name in sorted(_MACHINES) if name in used}
        nodes, queues, gangs = tuple(self.nodes), tuple(self.queues), tuple(self.gangs)
        return Round(levels=self.levels, machines=machines, nodes=nodes, queues=queues, gangs=gangs)


def _gang_sizes(size: Size) -> tuple[list[int], list[int]]:
    """The numbers of nodes that suit a cluster of this size, and how often each is drawn."""
    counts = [count for count in _GANG_NODES if count <= size.leaves_per_spine * size.nodes_per_leaf // 3]
    return counts, [_GANG_NODES[count] for count in counts]


def _busy(rng: Random, size: Size) -> _RoundBuilder:
    """A fragmented fat tree, with a backlog a quarter larger than the free GPUs."""
    cluster = _RoundBuilder(rng, size, ["hgx-h100"])
    cluster.age(8, whole=(0.2, 0.9), partial=0.15)
    demand = 1.25 * cluster.free_gpus()
    while demand > 0:
        if rng.random() < 0.4:
            replicas, gpus, required = rng.choice([1, 1, 1, 2]), rng.choice([1, 1, 2, 4]), None
        else:
            replicas, gpus = rng.choices(*_gang_sizes(size))[0], 8
            tightest = "leaf" if replicas <= size.nodes_per_leaf // 2 else "spine"
            required = rng.choice([tightest, tightest, "spine", None]) if replicas > 1 else None
        cluster.submit(replicas, gpus, required)
        demand -= replicas * gpus
    return cluster


def _planted(rng: Random, size: Size) -> _RoundBuilder:
    """A backlog cut from the free nodes: all of it fits, with no excess hop."""
    cluster = _RoundBuilder(rng, size, ["hgx-h100"])
    cluster.age(8, whole=(0.1, 0.7), partial=0)
    for names in cluster.leaves:
        left = sum(bool(cluster.free[name]) for name in names)
        while left:
            replicas = rng.randint(2, max(2, size.nodes_per_leaf // 2))
            replicas = left if left - replicas < 2 else replicas
            cluster.submit(replicas, 8, rng.choice(["leaf", "leaf", "spine", None]))
            left -= replicas
    return cluster


def _nvl72(rng: Random, size: Size) -> _RoundBuilder:
    """Nodes of 4 GPUs in NVLink racks of 18. Each slice of a gang must stay in one rack."""
    racks = round(size.leaves_per_spine * size.nodes_per_leaf * 8 / 72)
    cluster = _RoundBuilder(rng, replace(size, leaves_per_spine=racks, nodes_per_leaf=18), ["gb200"], "rack")
    cluster.age(4, whole=(0.0, 0.6), partial=0.03)
    demand = 1.25 * cluster.free_gpus()
    while demand > 0:
        pods, count = rng.choice([2, 4, 4, 8, 8, 9, 16]), rng.choice([1, 1, 1, 2, 2, 4])
        required = rng.choice(["spine", None]) if count > 1 else None
        cluster.submit(pods * count, 4, required, slices=(Slice(size=pods, required="rack"),))
        demand -= 4 * pods * count
    return cluster


def _islands(rng: Random, size: Size) -> _RoundBuilder:
    """Mixed machines, and pods smaller than a node: the choice of GPUs matters."""
    cluster = _RoundBuilder(rng, size, ["hgx-h100", "hgx-a100-split", "pcie-a100", "pcie-l40s"])
    cluster.age(8, whole=(0.1, 0.5), partial=0.7)
    wishes: list[dict[str, Any]] = [{}, {}, {}, {"gpu_memory": 48 * _GI}, {"gpu_models": ("A100", "H100")}]
    demand = 0.9 * cluster.free_gpus()
    while demand > 0:
        replicas, gpus = rng.choice([1, 1, 1, 2, 2, 4]), rng.choice([1, 1, 2, 2, 2, 4, 4])
        asks = rng.choice(wishes)
        if gpus > 1 and rng.random() < 0.3:
            asks = asks | {"locality": Locality(nvlink="required")}
        cluster.submit(replicas, gpus, rng.choice(["leaf", None]) if replicas > 1 else None, **asks)
        demand -= replicas * gpus
    return cluster


def _tenants(rng: Random, size: Size) -> _RoundBuilder:
    """A nearly full cluster with queues, priorities, preemption and moves."""
    cluster = _RoundBuilder(rng, size, ["hgx-h100"])
    total = cluster.free_gpus()
    teams = [
        Queue(name=f"{org}-{team}", parent=org, weight=team + 1, quota=total // 10)
        for org in "xyz"
        for team in range(3)
    ]
    cluster.queues = [Queue(name=org, weight=rng.randint(1, 3)) for org in "xyz"] + teams
    for names in cluster.leaves:
        rest = rng.sample(names, round(len(names) * rng.uniform(0.8, 1)))
        while rest:
            count = rng.choice([1, 1, 2, 4, 8])
            cluster.occupy(rest[:count], rng.choice([2, 4, 8]) if count == 1 else 8)
            rest = rest[count:]
    for position, gang in enumerate(cluster.gangs):
        cluster.amend(position, ran_for=float(rng.randint(60, 36_000)), movable=len(gang.placement) <= 2)
    launcher = Role(name="launcher", resources={"cpu": 4})
    demand = 0.3 * total
    while demand > 0:
        replicas = rng.choices(*_gang_sizes(size))[0]
        minimum = replicas // 2 if replicas >= 4 and rng.random() < 0.25 else None
        required = "leaf" if replicas <= size.nodes_per_leaf // 4 else "spine"
        cluster.submit(replicas, 8, required, min_replicas=minimum)
        waited = float(round(rng.expovariate(1 / 600)))
        cluster.amend(-1, roles=(launcher, *cluster.gangs[-1].roles), waited=waited)
        demand -= 8 * replicas
    for position, gang in enumerate(cluster.gangs):
        appetite = range(9, 0, -1) if gang.placement else None
        cluster.amend(
            position,
            queue=rng.choices(teams, appetite)[0].name,
            priority=rng.choice([0, 0, 10, 100]),
            preemptible=rng.random() < 0.6,
            duration=float(rng.randint(600, 86_400)),
        )
    return cluster


FAMILIES = {"busy": _busy, "planted": _planted, "nvl72": _nvl72, "islands": _islands, "tenants": _tenants}


def generate(family: str, size: str, seed: int) -> Round:
    if family not in FAMILIES:
        raise InputError(unknown("family", family, FAMILIES, "families"), code="unknownName")
    if size not in SIZES:
        raise InputError(unknown("size", size, SIZES), code="unknownName")
    with collector_paused():
        return FAMILIES[family](Random(f"{family}/{size}/{seed}"), SIZES[size]).finish()
