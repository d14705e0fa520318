"""The Python API's arguments, held to their annotations. A fault is an `InputError` that names the argument.

Nothing is converted or copied, so a large round costs no more than a small one. No number may be negative.
"""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, wraps
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, ParamSpec, TypeVar, Union, get_args, get_origin, get_type_hints

from closeknit.models.errors import InputError, Place, quoted

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_TYPES: dict[object, tuple[type, str]] = {
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    bool: (bool, "True or False"),
    str: (str, "a string"),
    Path: (PathLike, "a path"),
    NoneType: (NoneType, "None"),
    Sequence: (Sequence, "a list"),
    Iterable: (Iterable, "a list"),
    Mapping: (Mapping, "a mapping"),
    Callable: (Callable, "a function"),  # type: ignore[dict-item]
}

_hints: Callable[[object], dict[str, Any]] = cache(get_type_hints)


def checked(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    signature = inspect.signature(function)

    @wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        try:
            given = signature.bind(*args, **kwargs).arguments
        except TypeError as error:
            raise TypeError(f"{function.__qualname__}(): {error}") from None
        for name, value in given.items():
            hint = _hints(function).get(name, Any)
            if signature.parameters[name].kind is inspect.Parameter.VAR_POSITIONAL:
                hint = Sequence[hint]  # type: ignore[valid-type]
            _check(value, hint, (name,))
        return function(*args, **kwargs)

    return call


def check_fields(instance: object) -> None:
    """Of a dataclass that stands for a function's keywords."""
    for name, value in vars(instance).items():
        _check(value, _hints(type(instance))[name], (name,))


def _check(value: Any, hint: Any, place: Place) -> None:
    if hint is Any:
        return
    choices = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    chosen = next((choice for choice in choices if _is_a(value, choice)), None)
    if chosen is None:
        wanted = dict.fromkeys(_type_of(choice)[1] for choice in choices if choice is not NoneType)
        raise InputError(f"must be {' or '.join(wanted)}, not {_described(value)}", place)
    if chosen in (int, float) and not value >= 0:
        raise InputError(f"must be at least 0, not {value}", place)
    if get_origin(chosen) is Mapping and (inner := get_args(chosen))[1] is not Any:
        for key, item in value.items():
            _check(key, inner[0], place)
            _check(item, inner[1], (*place, key))
    elif get_origin(chosen) in (Sequence, Iterable) and isinstance(value, list | tuple):
        for position, item in enumerate(value):
            _check(item, get_args(chosen)[0], (*place, position))


def _type_of(hint: Any) -> tuple[type, str]:
    origin = get_origin(hint) or hint
    if origin is Literal:
        return str, " or ".join(map(quoted, get_args(hint)))
    return _TYPES.get(origin) or (origin, f"a {origin.__name__}")


def _is_a(value: object, hint: Any) -> bool:
    """Python counts True as a number, and a string or a mapping as a list. No caller means that."""
    if get_origin(hint) is Literal:
        return isinstance(value, str) and value in get_args(hint)
    wanted = _type_of(hint)[0]
    if wanted is bool:  # also 0, 1 and numpy's own
        return str(value) in ("True", "False", "0", "1") and not isinstance(value, str)
    if wanted in (Integral, Real) and isinstance(value, bool):
        return False
    if wanted in (Sequence, Iterable) and isinstance(value, str | bytes | Mapping):
        return False
    return isinstance(value, wanted)


def _described(value: object) -> str:
    if isinstance(value, str):
        return f"the string {quoted(value)}"
    return str(value) if isinstance(value, Real | NoneType) else f"a value of type {type(value).__name__}"
