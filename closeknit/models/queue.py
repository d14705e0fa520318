"""Queues: who owns how much of the cluster."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PlainValidator, TypeAdapter, ValidationError, model_validator

from closeknit.models.document import Count, Document, Name, require_unique
from closeknit.models.errors import Faults, InputError, conflict, quoted, repeats
from closeknit.models.gang import Priority
from closeknit.models.limits import MAX_QUEUE_DEPTH
from closeknit.models.names import NameLookup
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
    """A name in roles' `resources`, or `gpus`."""
    flavor: Name | None = None
    """Only what pods hold under this flavor counts."""
    quota: Quantity | None = None
    """What the queue owns of it. It binds as the queue's own `quota` does."""
    limit: Quantity | None = None
    """The most that the queue may hold of it."""
    guarantee: Quantity = 0
    """Kept for the queue, used or not."""
    used: Quantity = 0
    """By work that the round does not list."""


class PreemptionPolicy(Document):
    """Which of the preemptions that the rules allow a queue's gangs may make."""

    within_queue: bool = True
    """They may preempt each other."""
    reclaim: Literal["any", "lowerPriority", "never"] = "any"
    """Whom a gang that reclaims may preempt in other queues."""
    while_borrowing: bool = True
    """A gang that does not reclaim may preempt in other queues."""
    max_priority: Priority | None = None
    """The highest priority that the victims of such a gang may have."""


class Queue(Document):
    """A team's part of the cluster. It counts the gangs of all queues below it."""

    name: Name
    """Unique among the queues."""
    parent: Name | None = None
    """The queue that it lies under."""
    weight: Annotated[float, Field(ge=0, le=1e9)] = 1
    """Its part of the GPUs beyond the quotas, against its siblings."""
    quota: GpuAmount | None = None
    """The GPUs that it owns, to a thousandth: a number, or numbers by model such as `{H100: 512}`."""
    limit: GpuAmount | None = None
    """The most GPUs that it may hold, written as `quota` is."""
    tier: Tier | None = None
    """Unused GPU memory costs more in a lower tier. By default its parent's, and at the top `silver`."""
    borrowing: Literal["preemptible", "any"] = "preemptible"
    """Which gangs may go above the quota."""
    reclaimable: bool = True
    """Other queues may take back what it has borrowed."""
    resources: tuple[ResourceLimit, ...] = ()
    """Limits on other resources, and by flavor."""
    priority: Priority = 0
    """Among its siblings, the higher gets its share beyond the quotas first."""
    preemption: PreemptionPolicy | None = None
    """Limits whom its own gangs preempt."""

    @property
    def is_limited(self) -> bool:
        return self.limit is not None or any(one.limit is not None for one in self.resources)

    @model_validator(mode="after")
    def _each_once(self) -> Self:
        names = (f"{one.resource}{f' of {one.flavor}' if one.flavor else ''}" for one in self.resources)
        require_unique("limit on", names, ("resources",), ("resource",))
        return self


def faults_of_tree(queues: tuple[Queue, ...], names: NameLookup) -> Faults:
    yield from repeats("queue", (queue.name for queue in queues), ("queues",))
    parents = {queue.name: queue.parent for queue in queues}
    for position, queue in enumerate(queues):
        yield from names.unknown("queue", queue.parent, parents, ("queues", position, "parent"))
    told: set[str] = set()
    for position, queue in enumerate(queues):
        line, place = [queue.name], ("queues", position, "parent")
        while (parent := parents.get(line[-1])) is not None and parent not in told:
            if parent in line:
                told.update(line)
                yield conflict(f"the queues form a cycle: {' → '.join(map(str, [*line, parent]))}", *place)
            elif len(line) == MAX_QUEUE_DEPTH:
                told.update([*line, parent])
                yield InputError(
                    f"queues nest more than the limit of {MAX_QUEUE_DEPTH} deep", place, code="pastLimit"
                )
            else:
                line.append(parent)
