"""What a route is made of. It is a file in `routes/`, and a line in the table there."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, Field

from closeknit.adapters.writers.serial import Syntax
from closeknit.api.messages import PlanQuality, Reply
from closeknit.api.request.call import Call
from closeknit.models import InputError, Plan, Round
from closeknit.models.document import Document, Name
from closeknit.models.options import InvalidGangs
from closeknit.models.units import Duration

Query = TypeVar("Query", bound=Document)
ROUND_AND_PLAN: Mapping[str, type[BaseModel]] = {"round": Round, "plan": Plan}
OTHER_OUTPUTS = {"html": "text/html", "page": "application/vnd.closeknit.page+json"}
"""The media type of each `output` that is not the route's `answer` in JSON or YAML."""


@dataclass(frozen=True)
class Endpoint(Generic[Query]):
    """A POST that a worker answers. The first line of `work`'s docstring is its summary in the API docs."""

    path: str
    work: Callable[[Call, Query], Reply | None]
    """Raises `InputError` for bad input. A `greedy_only` call may return `None`, after `fall_back_on`."""
    query: type[Query]
    answer: type[BaseModel]
    example: object
    """A body that works, together with the `examples` of the query's required fields."""
    members: Mapping[str, type[BaseModel]] = field(default_factory=lambda: {"round": Round})
    """The documents of a request. With several, they come as the fields of a form or of one mapping."""
    also_required: tuple[str, ...] = ()
    """The members that it cannot do without, beside the first."""
    load: Literal["reads", "searches", "searches or falls back"] = "searches"
    """A search waits for a slot. One that can fall back is first called `greedy_only` if it has to wait."""

    def parse_query(self, query: Mapping[str, str]) -> Query:
        try:
            return self.query.parse(query)
        except InputError as error:
            raise error.moved(lambda fault: fault.at(fault.place, "query")) from None


def _split(raw: Any) -> Any:
    return [name.strip() for name in raw.split(",")] if isinstance(raw, str) else raw


class RoundQuery(Document):
    """The query of a route that reads a round."""

    levels: Annotated[tuple[Name, ...] | None, BeforeValidator(_split, json_schema_input_type=str)] = Field(
        default=None, description="The node labels that are levels, widest first, between commas."
    )
    invalid_gangs: InvalidGangs | None = Field(
        default=None,
        description="In place of the round's `options.invalidGangs`. With `wait`, a waiting gang that has "
        "faults waits with them as its reason, and the rest go on.",
    )


class TimedQuery(RoundQuery):
    time_limit: Duration | None = Field(
        default=None,
        description="Seconds, or such as `500ms`, from the request's arrival. 0 is greedy alone. "
        "By default the round's `options.timeLimit`, or 1.",
    )


def document(text: str, syntax: Syntax = "json", quality: PlanQuality | None = None) -> Reply:
    return Reply(text.encode(), f"application/{syntax}", quality=quality)
