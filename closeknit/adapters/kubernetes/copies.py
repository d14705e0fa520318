"""A dump has thousands of alike nodes, gangs and pods. Each is a copy of one that has been validated."""

from typing import Any, TypeVar

from closeknit.models.document import Document

Model = TypeVar("Model", bound=Document)

_set = object.__setattr__


def altered(model: Model, fields: dict[str, Any]) -> Model:
    """As `model_copy(update=fields)`, in a quarter of the time."""
    copy = object.__new__(type(model))
    _set(copy, "__dict__", model.__dict__ | fields)
    stated = model.__pydantic_fields_set__
    _set(copy, "__pydantic_fields_set__", stated if stated.issuperset(fields) else stated.union(fields))
    _set(copy, "__pydantic_extra__", None)
    _set(copy, "__pydantic_private__", None)
    return copy
