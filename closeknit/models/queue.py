"""Queues: who owns how much of the cluster."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PlainValidator, TypeAdapter, ValidationError, model_validator

from closeknit.models.document import Count, Document, Name, require_unique
from closeknit.models.errors import InputError, quoted, require_known
from closeknit.models.gang import Priority
from closeknit.models.limits import MAX_QUEUE_DEPTH
from closeknit.models.units import Quantity, from_thousandths, thousandths

Tier = Literal["gold", "silver", "bronze"]

TIER_WEIGHTS: dict[Tier, int] = {"gold": 1, "silver": 2, "bronze": 3}
"""What a stranded Gi of GPU memory costs. A better tier may leave more of a large GPU unused."""


def _rounded(gpus: float) -> float:
    return from_thousandths(thousandths(gpus))


_Gpus = Count | Annotated[float, Field(ge=0, le=2**62, strict=True), AfterValidator(_rounded)]
_GPUS: TypeAdapter[float | dict[str, float]] = TypeAdapter(_Gpus | dict[Name, _Gpus])


def _gpus(raw: Any) -> float | dict[str, float]:
    try:
        return _GPUS.validate_python(raw)
    except ValidationError:
        cause = "must be a number of GPUs, or numbers by model such as {H100: 512}"
        raise ValueError(f"{cause}, not {quoted(raw)}") from None


GpuAmount = Annotated[
    int | float | dict[str, int | float],
    PlainValidator(_gpus, json_schema_input_type=float | dict[str, float]),
]
"""GPUs in all or by model, to a thousandth."""


class ResourceLimit(Document):
    """What a queue may have of one resource: in all, or under one flavor."""

    resource: Name
    flavor: Name | None = None
    quota: Quantity | None = None
    limit: Quantity | None = None
    guarantee: Quantity = 0
    """Kept for it, used or not."""
    used: Quantity = 0
    """By work that the round does not list."""


class PreemptionPolicy(Document):
    """Which of the preemptions that the rules allow a queue's gangs may make."""

    within_queue: bool = True
    reclaim: Literal["any", "lowerPriority", "never"] = "any"
    """In other queues, by a gang that reclaims."""
    while_borrowing: bool = True
    """In other queues, by one that does not."""
    max_priority: Priority | None = None
    """Of the victims of such a gang."""


class Queue(Document):
    name: Name
    parent: Name | None = None
    weight: Annotated[float, Field(ge=0, le=1e9)] = 1
    quota: GpuAmount | None = None
    limit: GpuAmount | None = None
    tier: Tier | None = None
    """By default its parent's, and at the top silver."""
    borrowing: Literal["preemptible", "any"] = "preemptible"
    reclaimable: bool = True
    resources: tuple[ResourceLimit, ...] = ()
    priority: Priority = 0
    """Among its siblings, for what lies beyond their quotas."""
    preemption: PreemptionPolicy | None = None

    @property
    def is_limited(self) -> bool:
        return self.limit is not None or any(one.limit is not None for one in self.resources)

    @model_validator(mode="after")
    def _each_once(self) -> Self:
        names = (f"{one.resource}{f' of {one.flavor}' if one.flavor else ''}" for one in self.resources)
        require_unique("limit on", names, ("resources",), ("resource",))
        return self


def check_tree(queues: tuple[Queue, ...]) -> tuple[Queue, ...]:
    require_unique("queue", (queue.name for queue in queues))
    parents = {queue.name: queue.parent for queue in queues}
    for position, queue in enumerate(queues):
        require_known("queue", queue.parent, parents, (position, "parent"))
    for position, queue in enumerate(queues):
        line, place = [queue.name], (position, "parent")
        while (parent := parents[line[-1]]) is not None:
            if parent in line:
                raise InputError(f"the queues form a cycle: {' → '.join([*line, parent])}", place)
            if len(line) == MAX_QUEUE_DEPTH:
                raise InputError(f"queues nest more than the limit of {MAX_QUEUE_DEPTH} deep", place)
            line.append(parent)
    return queues
