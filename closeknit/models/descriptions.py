"""The string under a field is its description in JSON Schemas.

It is read from the source when a schema is made. Pydantic's `use_attribute_docstrings` would read it at every
import, which costs a cold command a tenth of a second or more.
"""

import ast
import inspect
import sys
from functools import cache
from itertools import pairwise

from pydantic import BaseModel, GetJsonSchemaHandler
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema


def with_descriptions(cls: type, core: CoreSchema, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
    """The `__get_pydantic_json_schema__` of a model or a dataclass."""
    reference = handler(core)
    schema, texts = handler.resolve_ref_schema(reference), descriptions(cls)
    if issubclass(cls, BaseModel):
        texts |= {
            field.alias: texts[name]
            for name, field in cls.model_fields.items()
            if name in texts and field.alias
        }
    for name, field in schema.get("properties", {}).items():
        if name in texts:
            field.setdefault("description", texts[name])
    if "description" in schema:
        schema["description"] = _unwrapped(schema["description"])
    return reference


def descriptions(cls: type) -> dict[str, str]:
    """By the attribute's name in Python, those that it inherits included."""
    texts: dict[str, str] = {}
    for base in reversed(cls.__mro__):
        if base.__module__.startswith("closeknit."):
            texts |= _in_module(base.__module__).get(base.__name__, {})
    return texts


@cache
def _in_module(module: str) -> dict[str, dict[str, str]]:
    try:
        source = inspect.getsource(sys.modules[module])
    except OSError:  # it is installed as bytecode alone
        return {}
    return {one.name: _in_class(one) for one in ast.parse(source).body if isinstance(one, ast.ClassDef)}


def _in_class(definition: ast.ClassDef) -> dict[str, str]:
    texts = {}
    for pair in pairwise(definition.body):
        match pair:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                texts[name] = _unwrapped(text)
    return texts


def _unwrapped(text: str) -> str:
    return " ".join(text.split())
