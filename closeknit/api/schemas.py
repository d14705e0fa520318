"""JSON Schemas in two kinds: loose ones for editors, and strict ones for generated clients."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode, JsonSchemaValue, models_json_schema
from pydantic_core import core_schema

from closeknit.models.document import as_text


class _Plain(GenerateJsonSchema):
    def dict_schema(self, schema: core_schema.DictSchema) -> JsonSchemaValue:
        values = self.generate_inner(schema["values_schema"]) if "values_schema" in schema else True
        return {"type": "object", "additionalProperties": values}

    def encode_default(self, dft: Any) -> Any:
        return super().encode_default(float(dft) if isinstance(dft, float) else dft)

    def normalize_name(self, name: str) -> str:
        return super().normalize_name(name).removesuffix("Body").removeprefix("_")

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class AsWritten(_Plain):
    """It accepts what the reader accepts, so that an editor marks no good file as wrong.

    People write `leaf: 0` for a name, `true` for a label, and `labels:` with nothing after it.
    """

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        text = super().str_schema(schema)
        return text | {"type": ["string", "number"]} if self.mode == "validation" else text

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        if self.mode == "validation" and schema["function"]["function"] is as_text:
            return {"type": ["string", "number", "boolean"]}
        return super().function_before_schema(schema)

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        field = super().default_schema(schema)
        if self.mode != "validation" or schema["schema"]["type"] == "nullable":
            return field
        default = {"default": field.pop("default")} if "default" in field else {}
        return {"anyOf": [*field.get("anyOf", [field]), {"type": "null"}]} | default


class Typed(_Plain):
    """One type for each field, and in an answer all that is always written is required.

    Defaults are told in words. With the keyword, generators would make TypeScript demand the field, and
    Python send it, although to state a default is not always the same as to leave it out.
    """

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        model = super().model_schema(schema)
        if "title" in model:  # Python's generator names the class for it
            model["title"] = self.normalize_name(model["title"])
        return model

    def field_is_required(self, field: Any, total: bool) -> bool:
        if self.mode == "validation" or field["schema"]["type"] != "default":
            return super().field_is_required(field, total)
        return "serialization_exclude_if" not in field and field["schema"].get("default", ...) is not None

    def union_schema(self, schema: core_schema.UnionSchema) -> JsonSchemaValue:
        union = super().union_schema(schema)
        if {"type": "number"} in (forms := union.get("anyOf", [])) and {"type": "integer"} in forms:
            return self.get_flattened_anyof([form for form in forms if form != {"type": "integer"}])
        return union

    def tuple_schema(self, schema: core_schema.TupleSchema) -> JsonSchemaValue:
        listed = super().tuple_schema(schema)
        if (items := listed.get("prefixItems")) and all(item == items[0] for item in items):
            listed["items"] = listed.pop("prefixItems")[0]
        return listed


def typed_schemas(
    models: Iterable[type[BaseModel]], mode: JsonSchemaMode, ref_template: str
) -> tuple[dict[type, JsonSchemaValue], dict[str, JsonSchemaValue]]:
    """How to refer to each of these, and by name all that they are made of."""
    references, whole = models_json_schema(
        [(model, mode) for model in dict.fromkeys(models)], ref_template=ref_template, schema_generator=Typed
    )
    definitions = dict(_used(list(references.values()), dict(whole["$defs"])))
    for model in definitions.values():
        for name, field in model.get("properties", {}).items():
            default = field.pop("default", None)
            is_plain = isinstance(default, str | int | float) and default != ""
            if is_plain and name not in model.get("required", ()) and "description" in field:
                spelt = default if isinstance(default, str) else json.dumps(default).removesuffix(".0")
                field["description"] += f" By default `{spelt}`."
    return {model: reference for (model, _), reference in references.items()}, definitions


def _used(value: object, unseen: dict[str, JsonSchemaValue]) -> Iterator[tuple[str, JsonSchemaValue]]:
    """Pydantic also defines the models of fields that are never written."""
    if isinstance(value, dict) and (name := str(value.get("$ref")).rpartition("/")[2]) in unseen:
        yield name, (definition := unseen.pop(name))
        yield from _used(definition, unseen)
    for member in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _used(member, unseen)


def schema_of(model: type[BaseModel]) -> dict[str, Any]:
    return {"$schema": AsWritten.schema_dialect} | model.model_json_schema(schema_generator=AsWritten)
