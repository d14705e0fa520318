"""What every part of a round or a plan shares: its spelling, its basic types, and how it is validated."""

import gc
import marshal
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Annotated, Any, ClassVar, Self, TypeVar, get_args, get_origin

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic.alias_generators import to_camel

from closeknit.models import expansion
from closeknit.models.descriptions import with_descriptions
from closeknit.models.errors import Faults, InputError, Place, gathered, quoted, raise_all, repeats, unknown
from closeknit.models.limits import MAX_NAME
from closeknit.models.validation import Stray, faults_of

_Part = TypeVar("_Part")
_Result = TypeVar("_Result")


def no_bool(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"must be a whole number, not {str(value).lower()}")
    return value


def unstated(value: object) -> bool:
    """For `exclude_if`."""
    return value is None


def as_text(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else value


def validated_once(raw: Any, validate: Callable[[Any], _Part], info: ValidationInfo) -> _Part:
    """A wrap validator. Within one `Document.parse`, values that are written alike become one object."""
    if info.context is None:
        return validate(raw)
    try:
        key = info.field_name, marshal.dumps(raw, 2)  # it tells 1 from true, and takes only plain data
    except ValueError:
        return validate(raw)
    known: dict[object, _Part] = info.context
    if key not in known:
        known[key] = validate(raw)
    return known[key]


def once_each(work: Callable[[_Part], _Result]) -> Callable[[_Part], _Result]:
    """For a part that many gangs share. It remembers by identity, and so keeps each part alive."""
    known: dict[int, tuple[_Result, _Part]] = {}

    def recall(part: _Part) -> _Result:
        found = known.get(id(part))
        if found is None:
            found = known[id(part)] = work(part), part
        return found[0]

    return recall


PRINTABLE = r"^[^\x00-\x1f\x7f-\x9f]*$"
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME, pattern=PRINTABLE)]
Text = Annotated[str, BeforeValidator(as_text)]
Count = Annotated[int, Field(ge=0, le=2**62), BeforeValidator(no_bool)]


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
    __get_pydantic_json_schema__: ClassVar[Any] = classmethod(with_descriptions)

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

    @classmethod
    def _no_such_field(cls, name: str) -> str:
        is_misspelt = get_close_matches(name[:200], cls._wire_names(), cutoff=0.8)
        if not is_misspelt and (homes := cls._homes_of(name)):
            return f"no field {quoted(name)}. It belongs under {' or '.join(homes)}."
        return unknown("field", name, cls._wire_names())

    @model_validator(mode="before")
    @classmethod
    def _known_fields(cls, raw: Any) -> Any:
        if not isinstance(raw, dict):
            return raw
        if not cls._known.issuperset(raw):
            stray = Stray(cls._no_such_field)
            raw = {str(name): value if name in cls._known else stray for name, value in raw.items()}
        if None in raw.values():  # `labels:` with nothing after it states nothing
            return {name: value for name, value in raw.items() if value is not None}
        return raw

    @classmethod
    def parse(cls, raw: object) -> Self:
        """Validate decoded JSON or YAML. Raises an `InputError` with all its faults."""
        return cls.parse_among(raw, {})

    @classmethod
    def parse_among(cls, raw: object, alike: dict[object, object]) -> Self:
        """Documents that are parsed with one `alike` share the parts that are written alike."""
        try:
            with collector_paused(), expansion.refunded_on_error():
                return cls.model_validate(raw, context=alike)
        except ValidationError as error:
            raise gathered(faults_of(error)) from None

    @classmethod
    def parse_each(cls, listed: Iterable[object]) -> tuple[Self, ...]:
        """The place of a fault begins at its document's position."""
        parsed: list[Self] = []

        def faults() -> Faults:
            for position, raw in enumerate(listed):
                try:
                    parsed.append(cls.parse(raw))
                except InputError as error:
                    yield error.under((position,))

        raise_all(faults())
        return tuple(parsed)

    def replace(self, **fields: Any) -> Self:
        """A copy with these fields changed. It is not validated, and shares all the rest."""
        # As `model_copy` does it, in a third of the time: a plan is made of one such copy for each pod.
        other, stated = object.__new__(type(self)), self.__pydantic_fields_set__
        _set_fields(other, self.__dict__ | fields)
        _set_stated(other, stated if stated.issuperset(fields) else stated.union(fields))
        _set_extra(other, None)
        _set_private(other, None)
        return other


_set_fields, _set_stated, _set_extra, _set_private = (
    vars(BaseModel)[slot].__set__
    for slot in ("__dict__", "__pydantic_fields_set__", "__pydantic_extra__", "__pydantic_private__")
)


def require_unique(
    what: str, names: Iterable[str], within: Place = (), field: Place = ("name",), taken: Iterable[str] = ()
) -> None:
    raise_all(repeats(what, names, within, field, taken))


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
