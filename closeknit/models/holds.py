"""What limits a round beyond its nodes and queues: budgets, maintenance and reservations."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from closeknit.models import hostlist
from closeknit.models.document import Count, Document, Name
from closeknit.models.gang import Selector
from closeknit.models.limits import MAX_NODES
from closeknit.models.units import Duration


def _listed(raw: Any) -> Any:
    return [raw] if isinstance(raw, str | int) else raw


def _written_out(ranges: tuple[str, ...]) -> tuple[str, ...]:
    names: list[str] = []
    for text in ranges:
        names += hostlist.expand(text, MAX_NODES - len(names))
    return tuple(dict.fromkeys(names))


NodeNames = Annotated[
    tuple[str, ...],
    BeforeValidator(_listed, json_schema_input_type=tuple[str, ...] | str),
    AfterValidator(_written_out),
]
"""A range or a list of ranges, kept as a list of names."""


class DisruptionBudget(Document):
    selector: Selector
    pods: Count
    """The most that one round may evict."""


class Maintenance(Document):
    nodes: NodeNames
    starts_in: Duration = 0
    duration: Duration | None = None


class Reservation(Document):
    gang: Name
    nodes: NodeNames
