"""The file and line of a fault that shows only once the round is solved."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from closeknit.adapters.source import Part
from closeknit.models import Gang, Round
from closeknit.models.errors import GangError


@contextmanager
def faults_in(parts: Callable[[], Sequence[Part]]) -> Iterator[None]:
    """`parts` may read the files again. A gang that is in none of them keeps its error as it is."""
    try:
        yield
    except GangError as error:
        for part in parts():
            if error.gang in (names := _gang_names(part)):
                place = ("gangs", names.index(error.gang), *error.place[2:])
                raise part.locate(place).error(error.cause) from None
        raise


def _gang_names(part: Part) -> list[str]:
    value = part.value
    gangs = value.gangs if isinstance(value, Round) else value.get("gangs") if isinstance(value, dict) else ()
    return [gang.name if isinstance(gang, Gang) else str(gang["name"]) for gang in gangs or ()]
