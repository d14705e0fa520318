"""JSON Schemas that accept what the reader accepts, so that an editor marks no good file as wrong."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from closeknit.models.document import as_text


class AsWritten(GenerateJsonSchema):
    """People write `nvlink: 0` for a name, `true` for a label, and `labels:` with nothing after it."""

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        text = super().str_schema(schema)
        return text | {"type": ["string", "number"]} if self.mode == "validation" else text

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        if self.mode == "validation" and schema["function"]["function"] is as_text:
            return {"type": ["string", "number", "boolean"]}
        return super().function_before_schema(schema)

    def dict_schema(self, schema: core_schema.DictSchema) -> JsonSchemaValue:
        values = self.generate_inner(schema["values_schema"]) if "values_schema" in schema else True
        return {"type": "object", "additionalProperties": values}

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        field = super().default_schema(schema)
        if self.mode != "validation" or schema["schema"]["type"] == "nullable":
            return field
        default = {"default": field.pop("default")} if "default" in field else {}
        return {"anyOf": [*field.get("anyOf", [field]), {"type": "null"}]} | default

    def normalize_name(self, name: str) -> str:
        return super().normalize_name(name).removesuffix("Body")

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def schema_of(model: type[BaseModel]) -> dict[str, Any]:
    return {"$schema": AsWritten.schema_dialect} | model.model_json_schema(schema_generator=AsWritten)
