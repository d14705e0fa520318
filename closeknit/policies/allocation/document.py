"""The jobs that ask for GPUs, and the shares that they get."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from closeknit import defaults
from closeknit.adapters.traces.counts import MAX_GPUS, MAX_TYPES, parse_counts
from closeknit.models.document import Count, Document, Name, require_unique
from closeknit.models.errors import InputError, unknown
from closeknit.models.role import Replicas
from closeknit.models.round import Version
from closeknit.models.throughputs import MAX_RATE, MIN_RATE
from closeknit.models.units import Duration

MAX_JOBS = 100_000


def _rate(rate: float) -> float:
    if 0 < rate < MIN_RATE:
        raise ValueError(f"must be 0, or at least {MIN_RATE:g}")
    return rate


def _lowered(by_type: dict[str, Any]) -> dict[str, Any]:
    lowered = {name.lower(): value for name, value in by_type.items()}
    if len(lowered) < len(by_type):
        raise ValueError("names a GPU type twice")
    return lowered


Rate = Annotated[float, Field(ge=0, le=MAX_RATE), AfterValidator(_rate)]
Weight = Annotated[float, Field(ge=1e-3, le=1e3)]
Steps = Annotated[float, Field(ge=1, le=1e15)]
_Price = Annotated[float, Field(ge=1e-6, le=1e9)]
_Counts = dict[Name, Annotated[Count, Field(le=MAX_GPUS)]]
_OR_TEXT = BeforeValidator(
    lambda raw: parse_counts(raw) if isinstance(raw, str) else raw, json_schema_input_type=_Counts | str
)


class Asking(Document):
    """A job that asks for GPUs."""

    name: Name | None = None
    """By default, its position from 0."""
    type: Name | None = None
    """Its job type in `throughputs`, which has the rates of pairs."""
    throughput: Annotated[dict[Name, Rate], AfterValidator(_lowered)] | None = None
    """Steps a second on each GPU type, in place of its type's."""
    gpus: Replicas = 1
    """How many it runs on."""
    weight: Weight = 1
    """Its part of the time, against other jobs."""
    steps: Steps | None = None
    """Its whole work."""
    steps_left: Steps | None = None
    """By default, all of its steps."""
    age: Duration = 0
    """How long ago it came."""
    deadline: Duration | None = None
    """From now."""
    slo: Annotated[float, Field(gt=0, le=1e9)] | None = None
    """In place of a deadline: it is due so many times its run time at its reference speed after it came."""
    entity: Name | None = None
    """The team that it belongs to, among `entities`."""


class Team(Document):
    """An entity, among whose jobs its part is divided."""

    weight: Weight = 1
    """Its part of the time, against other entities."""
    policy: Literal["fairness", "fifo"] = "fairness"
    """How its own jobs divide that."""


class Demand(Document):
    """The jobs that ask for GPUs, and the GPUs that there are."""

    version: Version = 1
    """Of this format."""
    policy: Name = defaults.ALLOCATION_POLICY
    """The name of the policy that divides the time."""
    cluster: Annotated[_Counts, Field(max_length=MAX_TYPES), AfterValidator(_lowered), _OR_TEXT]
    """The number of GPUs of each type."""
    jobs: tuple[Asking, ...] = Field(max_length=MAX_JOBS)
    """Oldest first."""
    prices: Annotated[dict[Name, _Price], AfterValidator(_lowered)] = Field(default_factory=dict)
    """What an hour of each GPU type costs."""
    entities: dict[Name, Team] = Field(default_factory=dict)
    """The teams, by name."""
    throughputs: dict[str, Any] | None = None
    """A table in Gavel's layout."""
    seed: Count = 0
    """For the policies that draw lots."""

    @property
    def names(self) -> list[str]:
        return [job.name or str(position) for position, job in enumerate(self.jobs)]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not any(self.cluster.values()):
            raise InputError("has no GPUs", ("cluster",))
        require_unique("job", self.names, ("jobs",))
        for position, job in enumerate(self.jobs):
            if job.entity is not None and job.entity not in self.entities:
                cause = unknown("entity", job.entity, self.entities, "entities")
                raise InputError(cause, ("jobs", position, "entity"), code="unknownName")
        return self


class Row(Document):
    """The time that one job, or one pair, gets."""

    jobs: tuple[str, ...]
    """One job, or two that share the same GPUs."""
    shares: dict[str, float]
    """Of the time, on each GPU type."""


class Served(Document):
    """What one job gets."""

    name: str
    """The job's."""
    time: float
    """The share in which it runs."""
    throughput: float
    """Steps a second, at its true rates."""
    normalized_throughput: float
    """Over its rate on a mean GPU, both as the policy sees them."""


class Allocation(Document):
    """Each job's share of the time on each type of GPU."""

    version: Version = 1
    """Of this format."""
    policy: str
    """The policy that made it."""
    objective: float | None = None
    """The value of what the policy optimises, with the rates as it sees them."""
    allocation: tuple[Row, ...]
    """The shares."""
    jobs: tuple[Served, ...]
    """What each job gets in all."""
    gpus_used: dict[str, float]
    """Of each type, on average."""
    warnings: tuple[str, ...] = ()
    """Sentences for people."""
