"""What every part of a round or a plan shares: its spelling, its basic types, and how it is validated."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Annotated, Any, ClassVar, Self, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel
from pydantic_core import ErrorDetails

from closeknit.models.errors import InputError, Place, quoted, unknown
from closeknit.models.limits import MAX_NAME


def no_bool(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"must be a whole number, not {str(value).lower()}")
    return value


def unstated(value: object) -> bool:
    """For `exclude_if`."""
    return value is None


def as_text(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else value


PRINTABLE = r"^[^\x00-\x1f\x7f-\x9f]*$"
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME, pattern=PRINTABLE)]
Text = Annotated[str, BeforeValidator(as_text)]
Count = Annotated[int, Field(ge=0, le=2**62), BeforeValidator(no_bool)]

_CAUSES = {
    "missing": "is required",
    "model_type": "must be a mapping of fields",
    "dict_type": "must be a mapping",
    "tuple_type": "must be a list",
    "too_short": "must not be empty",
    "string_too_short": "must not be empty",
    "string_pattern_mismatch": "must not hold control characters",
}


class Document(BaseModel):
    """Immutable; camelCase on the wire and snake_case in Python. No field is ever ignored."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        coerce_numbers_to_str=True,
        extra="forbid",
        frozen=True,
    )

    _known: ClassVar[frozenset[str]] = frozenset()

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        cls._known = frozenset([*cls.model_fields, *cls._wire_names()])

    @classmethod
    def _wire_names(cls) -> list[str]:
        return [field.alias or to_camel(name) for name, field in cls.model_fields.items()]

    @classmethod
    def _homes_of(cls, name: str) -> list[str]:
        """The fields whose own fields have this name, for one that is indented too little."""
        return [
            wire
            for wire, field in zip(cls._wire_names(), cls.model_fields.values(), strict=True)
            for held in (field.annotation, *get_args(field.annotation))
            if get_origin(held) is None
            and isinstance(held, type)
            and issubclass(held, Document)
            and name in held._known
        ]

    @model_validator(mode="before")
    @classmethod
    def _known_fields(cls, raw: Any) -> Any:
        if not isinstance(raw, dict):
            return raw
        if not cls._known.issuperset(raw):
            name = next(str(name) for name in raw if name not in cls._known)
            is_misspelt = get_close_matches(name[:200], cls._wire_names(), cutoff=0.8)
            if not is_misspelt and (homes := cls._homes_of(name)):
                raise InputError(f"no field {quoted(name)}. It belongs under {' or '.join(homes)}.", (name,))
            raise InputError(unknown("field", name, cls._wire_names()), (name,))
        if None in raw.values():  # `labels:` with nothing after it states nothing
            return {name: value for name, value in raw.items() if value is not None}
        return raw

    @classmethod
    def parse(cls, raw: object) -> Self:
        """Validate decoded JSON or YAML. Raises `InputError` for the first fault."""
        try:
            with collector_paused():
                return cls.model_validate(raw)
        except ValidationError as error:
            raise _input_error(error.errors(include_url=False)[0]) from None

    def replace(self, **fields: Any) -> Self:
        """A copy with these fields changed. It is not validated, and shares all the rest."""
        return self.model_copy(update=fields)


def _input_error(fault: ErrorDetails) -> InputError:
    place = tuple(step for step in fault["loc"] if step != "[key]")
    inner = fault.get("ctx", {}).get("error")
    if isinstance(inner, InputError):
        return InputError(inner.cause, place + inner.place)
    if inner is not None:
        return InputError(str(inner), place)
    cause = _CAUSES.get(fault["type"])
    if fault["type"] == "too_long":
        cause = f"has more than the limit of {fault['ctx']['max_length']:,} entries"
    elif cause is None:
        cause = fault["msg"].replace("Input should", "must").replace("String should", "must")
        if isinstance(fault["input"], str | int | float):
            cause = f"{cause.partition(', unable')[0].partition(', got')[0]}, not {quoted(fault['input'])}"
    return InputError(cause, place)


def require_unique(
    what: str, names: Iterable[str], within: Place = (), field: Place = ("name",), taken: Iterable[str] = ()
) -> None:
    seen = set(taken)
    for position, name in enumerate(names):
        if name in seen:
            raise InputError(f"there is already a {what} {quoted(name)}", (*within, position, *field))
        seen.add(name)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Building many small objects is several times faster with the cycle collector off."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
