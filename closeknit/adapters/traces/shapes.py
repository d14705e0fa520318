"""What the jobs of a trace ask for, checked against the cluster. Alike jobs share one gang."""

from typing import Any, NamedTuple

from closeknit.adapters.traces.table import Row
from closeknit.models import NODE, Gang, InputError, Round
from closeknit.models.references import check_references

_COLUMNS = {"size": "slice", "gpu_share": "gpuShare", "gpu_memory": "gpuMemory", "gpu_models": "gpuModels"}


class Asks(NamedTuple):
    replicas: int
    gpus: int
    gpu_share: float | None = None
    gpu_memory: float | str | None = None
    gpu_models: tuple[str, ...] = ()
    cpu: float | str | None = None
    memory: float | str | None = None
    required: str | None = None
    preferred: str | None = None
    patience: float | None = None
    slice: int | None = None
    slice_level: str | None = None
    queue: str | None = None
    priority: int | None = None
    movable: bool | None = None
    preemptible: bool | None = None


class Shapes:
    def __init__(self, cluster: Round) -> None:
        machines = [machine for node in cluster.nodes if (machine := cluster.machine_of(node))]
        self._widest = max((len(machine.gpus) for machine in machines), default=0) or 1
        self._listed = {resource for machine in machines for resource in machine.resources}
        self._names = cluster.model_copy(update={"nodes": (), "maintenance": (), "reservations": ()})
        self._queues = {queue.name for queue in cluster.queues}
        self._known: dict[Asks, Gang] = {}
        self._unlisted: set[str] = set()

    def split(self, gpus: int) -> tuple[int, int]:
        """The fewest equal pods that hold these GPUs and fit the largest node, and the GPUs of each."""
        each = next((size for size in range(min(gpus, self._widest), 0, -1) if gpus % size == 0), 0)
        return (gpus // each, each) if each else (1, 0)

    def queue(self, *names: str) -> str | None:
        """The first of these that is a queue of the cluster."""
        return next((name for name in names if name in self._queues), None)

    def gang(self, row: Row, asks: Asks) -> Gang:
        if asks not in self._known:
            try:
                gang = self._known[asks] = Gang.parse(self._stated(row, asks))
                check_references(self._names.model_copy(update={"gangs": (gang,)}), NODE)
            except InputError as error:
                field = [step for step in error.place if isinstance(step, str)][-1]
                column = "sliceLevel" if "slices" in error.place and field == "required" else field
                raise row.spot(_COLUMNS.get(column, column)).error(error.cause) from None
        return self._known[asks]

    def _stated(self, row: Row, asks: Asks) -> dict[str, Any]:
        role = {name: getattr(asks, name) for name in ("replicas", "gpus", "gpu_share", "gpu_memory")}
        role |= {"name": "worker", "gpu_models": asks.gpu_models, "resources": self._resources(row, asks)}
        if asks.slice is not None:
            level = asks.slice_level or (self._names.levels or (NODE,))[-1]
            role["slices"] = [{"size": asks.slice, "required": level}]
        gang = {name: getattr(asks, name) for name in ("queue", "priority", "movable", "preemptible")}
        topology = {name: getattr(asks, name) for name in ("required", "preferred", "patience")}
        return gang | {"name": "job", "topology": topology, "roles": [role]}

    def _resources(self, row: Row, asks: Asks) -> dict[str, float | str]:
        asked = {name: amount for name, amount in (("cpu", asks.cpu), ("memory", asks.memory)) if amount}
        for name in sorted(asked.keys() - self._listed - self._unlisted):
            self._unlisted.add(name)
            row.spot().warn(f"no machine of the cluster lists {name}, so the jobs' {name} is not counted")
        return {name: amount for name, amount in asked.items() if name in self._listed}
