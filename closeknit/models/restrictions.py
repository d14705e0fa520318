"""What limits a round beyond its nodes and queues: limits on evictions, maintenance and reservations."""

from contextlib import nullcontext
from operator import not_
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, ValidatorFunctionWrapHandler, WrapValidator

from closeknit.models import expansion, hostlist
from closeknit.models.document import Count, Document, Name, unstated
from closeknit.models.gang import Gang, Selector, matches
from closeknit.models.limits import MAX_LISTED_NODES, MAX_NODES
from closeknit.models.units import Duration

HOUR = 3600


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


def _within_the_limit(raw: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    with nullcontext() if expansion.is_limited() else expansion.limited_to(MAX_LISTED_NODES):
        return validate(raw)


LISTING_NODES = WrapValidator(_within_the_limit)
"""For a list whose entries have `NodeNames`: each range may be small enough, and all together too large."""


class DisruptionBudget(Document):
    """A cap on the evictions of some pods."""

    selector: Selector
    """The labels of the pods that it covers. `{}` matches every pod."""
    pods: Count
    """The most of them that this round may preempt or move."""


class EvictionAllowance(Document):
    """The pods that plans may preempt or move, from round to round."""

    per_hour: Count
    """The pods that may be preempted or moved in an hour. With 0, evictions are off."""
    left: Count | None = None
    """The most that this round may evict. By default `perHour`."""
    renews_in: Duration = HOUR
    """When `left` is `perHour` again."""

    @property
    def pods(self) -> int:
        return self.per_hour if self.left is None else self.left


class Maintenance(Document):
    """A window in which nodes are down."""

    nodes: NodeNames
    """A range, or a list of ranges. Each node must exist."""
    starts_in: Duration = 0
    """When it begins. 0 means that it is under way."""
    duration: Duration | None = None
    """How long it lasts. It has no bearing on a plan."""
    name: Name | None = Field(default=None, exclude_if=unstated)
    """For messages."""
    stops: bool = Field(default=True, exclude_if=bool)
    """What runs on its nodes when it starts is lost. Otherwise it only keeps new pods out, as a reservation
    of Slurm does.
    """
    admits: Selector | None = Field(default=None, exclude_if=unstated)
    """A selector, on gangs' own labels. The window does not bind those that it matches."""

    def is_for(self, gang: Gang) -> bool:
        return self.admits is not None and matches(self.admits, gang.labels)


class Reservation(Document):
    """Nodes that are held for a waiting gang. A plan makes it, and the next round carries it."""

    gang: Name
    """Whom the nodes are held for. It lapses once the gang is gone or runs."""
    nodes: NodeNames
    """A range, or a list of ranges. It may be empty."""
    starts_in: Duration | None = Field(default=None, exclude_if=unstated)
    """When the gang is expected to start on them. It is a forecast, and no promise."""
    tentative: bool = Field(default=False, exclude_if=not_)
    """Each plan chooses the nodes anew, and lends them to gangs that are expected to end by `startsIn`."""
    excess_hops: Count | None = Field(default=None, exclude_if=unstated)
    """The gang could start now, and waits for a place with no more excess hops than these."""
    fallback: NodeNames = Field(default=(), exclude_if=not_)
    """Nodes on which such a gang, or a patient one, could start now. Later stages are kept off them in this
    round.
    """
    evicts_after: Duration | None = Field(default=None, exclude_if=unstated)
    """A plan has stopped the gang, which evicts nobody at once, nor until it has `waited` so long."""

    @property
    def lasts(self) -> bool:
        """It keeps its nodes in the round that it is handed to."""
        return bool(self.nodes) and not self.tentative
