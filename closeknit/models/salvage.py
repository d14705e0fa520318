"""What is sound of a faulty document, so that the names in it can still be looked up."""

from contextlib import suppress
from difflib import get_close_matches
from functools import cache
from types import UnionType
from typing import Any, TypeVar, Union, cast, get_args, get_origin

from pydantic import ConfigDict, TypeAdapter, ValidationError

from closeknit.models.document import Document
from closeknit.models.errors import Place

Model = TypeVar("Model", bound=Document)


def salvaged(model: type[Model], raw: object, lost: set[Place], place: Place = ()) -> Model:
    """A field that is faulty has its default, or else is empty or `None`, and its place is added to `lost`.

    Entries keep their positions. No check across fields is run, so the result is only for finding faults.
    """
    stated = raw if isinstance(raw, dict) else {}
    if stated is not raw:
        lost.add(place)
    names = {field.alias or name: name for name, field in model.model_fields.items()}
    for stray in stated.keys() - names.keys() - model.model_fields.keys():
        meant = get_close_matches(str(stray)[:200], names, n=1)
        lost.add((*place, *(meant or [str(stray)])))
    fields: dict[str, Any] = {}
    for key, name in names.items():
        field, value = model.model_fields[name], stated.get(key, stated.get(name))
        try:
            if value is not None or field.is_required():
                fields[name] = _field(model, name, value, lost, (*place, key))
        except ValidationError:
            lost.add((*place, key))
            if field.is_required():
                fields[name] = () if get_origin(field.annotation) is tuple else None
    return cast(Model, model.model_construct(**fields))


def _field(model: type[Document], name: str, value: Any, lost: set[Place], place: Place) -> object:
    holder, inner = _documents_in(model.model_fields[name].annotation)
    if inner and holder is tuple and isinstance(value, list | tuple):
        return tuple(_part(inner, one, lost, (*place, at)) for at, one in enumerate(value))
    if inner and holder is dict and isinstance(value, dict):
        return {str(key): _part(inner, one, lost, (*place, str(key))) for key, one in value.items()}
    if inner and holder is None and value is not None:
        return _part(inner, value, lost, place)
    return _adapter(model, name).validate_python([value])[0]


def _part(model: type[Model], raw: object, lost: set[Place], place: Place) -> Model:
    with suppress(ValidationError):
        return model.model_validate(raw)
    return salvaged(model, raw, lost, place)


def _documents_in(annotation: Any) -> tuple[object, type[Document] | None]:
    """`tuple`, `dict` or `None` for one alone, and the kind of document that a field holds so."""
    if get_origin(annotation) in (Union, UnionType):  # with None
        annotation = get_args(annotation)[0]
    for one in (annotation, *get_args(annotation)):
        if get_origin(one) is None and isinstance(one, type) and issubclass(one, Document):
            return get_origin(annotation), one
    return None, None


@cache
def _adapter(model: type[Document], name: str) -> TypeAdapter[Any]:
    """For the value in a tuple, since an adapter of a document takes no settings."""
    annotation = model.model_fields[name].rebuild_annotation()
    return TypeAdapter(tuple[annotation], config=ConfigDict(coerce_numbers_to_str=True))  # type: ignore[valid-type]
