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
    """How many. By default none if `in` is a rack, and otherwise one."""
    nodes: Several | None = None
    """In each rack. By default as many GPU nodes as the largest has, or the one that they are like."""
    in_: Name | None = Field(default=None, alias="in")
    """The domain that they join. By default they lie beside the rack that they are `like`, or else in new
    domains under any that holds every node.
    """
    machine: Name | None = None
    """Their machine. By default, that of the commonest GPU node there."""
    like: Name | None = None
    """A node or a rack, in place of `machine`. They are healthy ones of its make."""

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
    """A dated window of maintenance."""

    nodes: Texts = Field(min_length=1)
    """Nodes, ranges of nodes, or domains."""
    at: Annotated[Name, BeforeValidator(_written)]
    """A date and time, the next such day of the week, or a time from now."""
    duration: Annotated[Duration, Field(gt=0)]
    """How long the nodes are down."""


class QueueChange(Document):
    """New settings of a queue. What it leaves out stays as it is."""

    name: Name
    """The queue."""
    quota: GpuAmount | None = None
    """The GPUs that it owns."""
    limit: GpuAmount | None = None
    """The most GPUs that it may hold."""
    weight: Annotated[float, Field(ge=0, le=1e9)] | None = None
    """Its part of the GPUs beyond the quotas."""
    borrowing: Literal["preemptible", "any"] | None = None
    """Which gangs may go above the quota."""


class OptionChanges(Document):
    """The options that are rules. Those of the search are the same in every scenario."""

    patience: Duration | None = None
    """In place of the round's `options.patience`."""
    move_budget: Count | None = None
    """In place of the round's `options.moveBudget`."""
    min_runtime: Duration | None = None
    """In place of the round's `options.minRuntime`."""
    starvation_after: Duration | None = None
    """In place of the round's `options.starvationAfter`."""
    repair_timeout: Duration | None = None
    """In place of the round's `options.repairTimeout`."""


class Scenario(Document):
    """Changes to a round, applied in the order of these fields. A list of one needs no brackets."""

    name: Name | None = None
    """By default, its changes in words."""
    options: OptionChanges | None = None
    """Options that change."""
    machines: dict[Name, Machine] = Field(default_factory=dict)
    """More machines, by name."""
    add: Annotated[tuple[Addition, ...], BeforeValidator(_listed)] = ()
    """New racks or nodes, called `new-1` and so on."""
    finish: Texts = ()
    """Gangs that end, whether they run or wait."""
    submit: Annotated[tuple[Gang, ...], BeforeValidator(_listed)] = ()
    """More gangs."""
    priorities: dict[Name, Priority] = Field(default_factory=dict)
    """New priorities, by gang."""
    queues: Annotated[tuple[QueueChange, ...], BeforeValidator(_listed)] = ()
    """Queues that change."""
    maintenance: Annotated[tuple[PlannedWindow, ...], BeforeValidator(_listed)] = Field(
        default=(), exclude_if=not_
    )
    """More windows of maintenance."""
    fail: Texts = ()
    """Nodes, ranges of nodes, or domains that go down unplanned."""
    drain: Texts = ()
    """Those that go down as planned, so that a `movable` gang may at once restart elsewhere."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require_unique("queue", (queue.name for queue in self.queues), ("queues",))
        require_unique("gang", (gang.name for gang in self.submit), ("submit",))
        return self


class ScenarioFile(Document):
    """Scenarios to compare with today."""

    version: Version = 1
    """Of this format."""
    levels: tuple[Name, ...] | None = Field(
        default=None, min_length=1, max_length=MAX_LEVELS, exclude_if=unstated
    )
    """The labels of Kubernetes nodes by which it names domains, as `--levels` gives them."""
    scenarios: tuple[Scenario, ...] = Field(min_length=1, max_length=MAX_SCENARIOS)
    """Up to 1,000."""
