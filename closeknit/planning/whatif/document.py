"""A scenario file: changes that might be made to a round."""

from datetime import date
from operator import not_
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from closeknit.models import Gang, InputError, Machine
from closeknit.models.document import Count, Document, Name, require_unique, unstated
from closeknit.models.gang import Priority
from closeknit.models.limits import MAX_LEVELS, MAX_NODES
from closeknit.models.queue import GpuAmount
from closeknit.models.round import Version
from closeknit.models.units import Duration

MAX_SCENARIOS = 1000
TODAY = "today"
"""The name of the round as it is."""


def _listed(raw: Any) -> Any:
    return raw if isinstance(raw, list | tuple) else [raw]


Texts = Annotated[tuple[str, ...], BeforeValidator(_listed, json_schema_input_type=tuple[str, ...] | str)]
Several = Annotated[Count, Field(ge=1, le=MAX_NODES)]


class Addition(Document):
    """New racks, each a domain of the narrowest level, or new nodes in one that exists."""

    racks: Several | None = None
    nodes: Several | None = None
    """In each rack. By default as many GPU nodes as the largest has, or the one that they are like."""
    in_: Name | None = Field(default=None, alias="in")
    """The domain that they join."""
    machine: Name | None = None
    like: Name | None = None
    """A node or a rack. They are healthy ones of its make."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.racks is None and self.nodes is None:
            raise InputError("state how many racks or nodes to add")
        if self.machine and self.like:
            raise InputError("state a machine, or a node that they are like, not both")
        return self


def _written(raw: Any) -> Any:
    return raw.isoformat() if isinstance(raw, date) else raw


class PlannedWindow(Document):
    """Of maintenance."""

    nodes: Texts = Field(min_length=1)
    """Nodes, ranges of nodes, or domains."""
    at: Annotated[Name, BeforeValidator(_written)]
    """A date and time, the next such day of the week, or a time from now."""
    duration: Annotated[Duration, Field(gt=0)]


class QueueChange(Document):
    """What it leaves out stays as it is."""

    name: Name
    quota: GpuAmount | None = None
    limit: GpuAmount | None = None
    weight: Annotated[float, Field(ge=0, le=1e9)] | None = None
    borrowing: Literal["preemptible", "any"] | None = None


class OptionChanges(Document):
    """The options that are rules. Those of the search are the same in every scenario."""

    patience: Duration | None = None
    move_budget: Count | None = None
    min_runtime: Duration | None = None
    starvation_after: Duration | None = None
    repair_timeout: Duration | None = None


class Scenario(Document):
    """Applied in the order of its fields."""

    name: Name | None = None
    """By default, its changes in words."""
    options: OptionChanges | None = None
    machines: dict[Name, Machine] = Field(default_factory=dict)
    add: Annotated[tuple[Addition, ...], BeforeValidator(_listed)] = ()
    finish: Texts = ()
    submit: Annotated[tuple[Gang, ...], BeforeValidator(_listed)] = ()
    priorities: dict[Name, Priority] = Field(default_factory=dict)
    """By gang."""
    queues: Annotated[tuple[QueueChange, ...], BeforeValidator(_listed)] = ()
    maintenance: Annotated[tuple[PlannedWindow, ...], BeforeValidator(_listed)] = Field(
        default=(), exclude_if=not_
    )
    fail: Texts = ()
    """Nodes, ranges of nodes, or domains."""
    drain: Texts = ()
    """The same."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require_unique("queue", (queue.name for queue in self.queues), ("queues",))
        require_unique("gang", (gang.name for gang in self.submit), ("submit",))
        return self


class ScenarioFile(Document):
    version: Version = 1
    levels: tuple[Name, ...] | None = Field(
        default=None, min_length=1, max_length=MAX_LEVELS, exclude_if=unstated
    )
    """The labels of Kubernetes nodes by which it names domains, as `--levels` gives them."""
    scenarios: tuple[Scenario, ...] = Field(min_length=1, max_length=MAX_SCENARIOS)
