"""From the placers that a user states to a name for each."""

import inspect
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

from closeknit.adapters.core.user_code import load_named
from closeknit.models.errors import InputError, quoted, unknown
from closeknit.placers import Placer
from closeknit.planning.sweep.axes import split

_PLACE = ("placer",)


@dataclass(frozen=True)
class OwnPlacer:
    name: str
    function: Placer


def named_placers(stated: object, built_in: Collection[str]) -> dict[str, str | OwnPlacer]:
    """By the name that the results show. A string that is left names one of `built_in`."""
    if isinstance(stated, Mapping):
        return {name: _found(name, one, built_in) for name, one in stated.items()}
    items = [stated] if callable(stated) else split(stated)
    each = [one for item in items for one in (built_in if item == "all" else [item])]
    strings, placers = {one for one in each if isinstance(one, str)}, dict[str, str | OwnPlacer]()
    for one in (one for at, one in enumerate(each) if one not in each[:at]):
        free = (name for name in _names(one) if name not in placers and name not in strings)
        name = one if isinstance(one, str) else next(free)
        placers[name] = _found(name, one, built_in)
    return placers


def _names(function: Any) -> Iterator[str]:
    inner = getattr(function, "func", function)  # of a partial
    name = str(getattr(inner, "__name__", type(inner).__name__)).strip("<>")
    yield name
    yield from (f"{name} {number}" for number in count(2))


def _found(name: str, stated: object, built_in: Collection[str]) -> str | OwnPlacer:
    if isinstance(stated, str) and ":" not in stated:
        if stated not in built_in:
            raise InputError(
                f"{unknown('placer', stated, built_in)} Your own is module:function.",
                _PLACE,
                code="unknownName",
            )
        return stated
    function = load_named(stated, _PLACE) if isinstance(stated, str) else stated
    if not callable(function) or not _takes_two(function):
        raise InputError(f"{quoted(name)} must be a function of two arguments, the job and the room", _PLACE)
    return OwnPlacer(name, function)


def _takes_two(function: Any) -> bool:
    try:
        inspect.signature(function).bind("job", "room")
    except TypeError:
        return False
    except ValueError:  # compiled code may state no signature
        pass
    return True
