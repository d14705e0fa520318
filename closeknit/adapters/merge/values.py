"""What several parts say of one thing, and how that becomes one value."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

from pydantic.alias_generators import to_camel

from closeknit.adapters.core.source import Part, SourceLocation
from closeknit.models import Taint
from closeknit.models.document import Document
from closeknit.models.errors import InputError, Place, quoted
from closeknit.models.units import format_quantity

_wire_name = cache(to_camel)


@dataclass(frozen=True, slots=True)
class SourcedValue:
    """A validated value, so that `1Ti` equals `1024Gi`, and its place in the part that states it."""

    value: Any
    part: Part
    place: Place = ()

    @property
    def location(self) -> SourceLocation:
        return self.part.locate(self.place)

    def members(self) -> dict[str, Self]:
        """The fields or keys that are stated, by their names on the wire. A default states nothing."""
        found = self.value
        if isinstance(found, Document):
            stated = found.model_fields_set
            found = {_wire_name(name): value for name, value in found if name in stated}
        elif not isinstance(found, dict):
            return {}
        return {key: type(self)(value, self.part, (*self.place, key)) for key, value in found.items()}


def by_member(sources: Sequence[SourcedValue]) -> dict[str, list[SourcedValue]]:
    members: dict[str, list[SourcedValue]] = {}
    for source in sources:
        for key, member in source.members().items():
            members.setdefault(key, []).append(member)
    return members


def combine(sources: Sequence[SourcedValue], subject: str = "") -> Any:
    """Mappings and documents merge member by member. Anything else must be equal."""
    first, *others = sources
    if not others:
        return first.value
    if all(isinstance(source.value, Document | dict) for source in sources):
        members = {key: combine(stated, subject) for key, stated in by_member(sources).items()}
        return members if isinstance(first.value, dict) else _rebuilt(first.value, members)
    for other in others:
        if _comparable(other.value) != _comparable(first.value):
            raise contradiction(first, other, subject)
    return first.value


def _rebuilt(like: Document, members: dict[str, Any]) -> Document:
    fields = type(like).model_fields
    return like.model_copy(update={n: members[f.alias] for n, f in fields.items() if f.alias in members})


def _comparable(value: Any) -> Any:
    return set(value) if isinstance(value, tuple) and value and isinstance(value[0], Taint) else value


def contradiction(first: SourcedValue, second: SourcedValue, subject: str = "") -> InputError:
    here, there = _shown(second.value), _shown(first.value)
    about = f" for {subject}" if subject else ""
    if here is None or there is None:
        return second.location.error(f"contradicts what {first.location} says{about}", "conflict")
    return second.location.error(
        f"{here} contradicts {first.location}, which says {there}{about}", "conflict"
    )


def _shown(value: Any) -> str | None:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return str(format_quantity(value) if value >= 2**20 else value).removesuffix(".0")
    if isinstance(value, str):
        return quoted(value)
    if isinstance(value, tuple) and value and all(isinstance(item, str) for item in value):
        return f"[{', '.join(value)}]"
    return None


def origin(sources: Sequence[SourcedValue], place: Place) -> SourceLocation:
    """Where a place inside the combined value was stated."""
    for depth, step in enumerate(place):
        stated = by_member(sources).get(str(step))
        if not stated:
            return sources[0].part.locate((*sources[0].place, *place[depth:]))
        sources = stated
    return sources[0].location
