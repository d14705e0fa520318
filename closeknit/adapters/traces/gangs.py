"""What the jobs of a trace ask for, checked against the cluster. Alike jobs share one gang."""

from typing import Any, NamedTuple

from closeknit.adapters.core.gpu_models import models_of_type
from closeknit.adapters.traces.table import TableRow
from closeknit.models import NODE, Gang, InputError, Round, hostlist
from closeknit.models.errors import quoted

_RESOURCES = ("cpu", "memory")
_COLUMNS = {"size": "slice", "gpu_share": "gpuShare", "gpu_memory": "gpuMemory", "gpu_models": "gpuModels"}


class JobRequest(NamedTuple):
    replicas: int
    gpus: int
    gpu_share: float | None = None
    gpu_memory: float | None = None
    gpu_models: tuple[str, ...] = ()
    mix_models: bool = False
    cpu: float | None = None
    memory: float | None = None
    required: str | None = None
    preferred: str | None = None
    patience: float | None = None
    slice: int | None = None
    slice_level: str | None = None
    queue: str | None = None
    priority: int | None = None
    movable: bool | None = None
    preemptible: bool | None = None


class GangBuilder:
    def __init__(self, cluster: Round) -> None:
        machines = [machine for node in cluster.nodes if (machine := cluster.machine_of(node))]
        self._widest = max((len(machine.gpus) for machine in machines), default=0) or 1
        self._listed = {resource for machine in machines for resource in machine.resources}
        self._models = {gpu.model for machine in machines for gpu in machine.gpus if gpu.model}
        self._types: dict[str, list[str]] = {}
        self._names = cluster.model_copy(update={"nodes": (), "maintenance": (), "reservations": ()})
        self._queues = {queue.name for queue in cluster.queues}
        self._known: dict[JobRequest, Gang] = {}
        self._unlisted: set[str] = set()
        self._nodes, self._has_strangers = {node.name: node.name for node in cluster.nodes}, False

    def split(self, gpus: int) -> tuple[int, int]:
        """The fewest equal pods that hold these GPUs and fit the largest node, and the GPUs of each."""
        each = next((size for size in range(min(gpus, self._widest), 0, -1) if gpus % size == 0), 0)
        return (gpus // each, each) if each else (1, 0)

    def queue(self, *names: str) -> str | None:
        """The first of these that is a queue of the cluster."""
        return next((name for name in names if name in self._queues), None)

    def models(self, row: TableRow, types: tuple[str, ...]) -> tuple[str, ...]:
        """The cluster's models for Slurm's types of GPU."""
        if types and not self._models:
            self._warn_of_unlisted(row, "GPU model")
            return ()
        for kind in types:
            if kind not in self._types:
                self._types[kind] = models_of_type(kind, self._models)
        return tuple(sorted({model for kind in types for model in self._types[kind]}))

    def nodes(self, row: TableRow, column: str) -> tuple[str, ...]:
        """Those that a job ran on. None, unless the cluster has them all."""
        if not (text := row.text(column)):
            return ()
        try:
            return tuple(self._nodes[name] for name in hostlist.expand(text, len(self._nodes)))
        except (KeyError, ValueError):
            if not self._has_strangers:
                cause = (
                    f"{quoted(text)} is no list of the cluster's nodes, so where such jobs ran is not known"
                )
                row.location(column).warn(cause)
            self._has_strangers = True
            return ()

    def gang(self, row: TableRow, request: JobRequest) -> Gang:
        request = self._counted(row, request)
        if request not in self._known:
            try:
                gang = self._known[request] = Gang.parse(self._stated(request))
                self._names.check_gangs((gang,))
            except InputError as error:
                field = [step for step in error.place if isinstance(step, str)][-1]
                column = "sliceLevel" if "slices" in error.place and field == "required" else field
                raise row.location(_COLUMNS.get(column, column)).take(error) from None
        return self._known[request]

    def _stated(self, request: JobRequest) -> dict[str, Any]:
        role = {name: getattr(request, name) for name in ("replicas", "gpus", "gpu_share", "gpu_memory")}
        resources = {name: amount for name in _RESOURCES if (amount := getattr(request, name))}
        role |= {"name": "worker", "gpu_models": request.gpu_models, "resources": resources}
        if request.mix_models:
            role["mix_models"] = True
        if request.slice is not None:
            level = request.slice_level or (self._names.levels or (NODE,))[-1]
            role["slices"] = [{"size": request.slice, "required": level}]
        gang = {name: getattr(request, name) for name in ("queue", "priority", "movable", "preemptible")}
        topology = {name: getattr(request, name) for name in ("required", "preferred", "patience")}
        return gang | {"name": "job", "topology": topology, "roles": [role]}

    def _counted(self, row: TableRow, request: JobRequest) -> JobRequest:
        """Without the resources that no machine lists, so that jobs which differ only in them are alike."""
        for name in _RESOURCES:
            if name not in self._listed and getattr(request, name):
                self._warn_of_unlisted(row, name)
                request = request._replace(cpu=None) if name == "cpu" else request._replace(memory=None)
        return request

    def _warn_of_unlisted(self, row: TableRow, name: str) -> None:
        if name not in self._unlisted:
            self._unlisted.add(name)
            row.location().warn(f"no machine of the cluster lists {name}, so the jobs' {name} is not counted")
