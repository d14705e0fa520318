"""Tables of fields, from JSON Schema."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from manual.text import code, table

Schema = Mapping[str, Any]
MEANINGS = "x-enum-descriptions"


def forms(schema: Schema) -> list[Schema]:
    """What a value may be, other than null."""
    inner = [*schema.get("anyOf", ()), *schema.get("oneOf", ()), *schema.get("allOf", ())]
    return [form for one in inner for form in forms(one) if form.get("type") != "null"] or [schema]


def named(schema: Schema) -> Iterator[str]:
    """The definitions that a value is made of."""
    for form in forms(schema):
        if "$ref" in form:
            yield form["$ref"].rpartition("/")[2]
        for inner in (form.get("items"), form.get("additionalProperties")):
            if isinstance(inner, Mapping):
                yield from named(inner)


def kind(schema: Schema) -> str:
    """A definition is linked to the heading of its name."""
    return " or ".join(dict.fromkeys(map(_kind, forms(schema))))


def _kind(form: Schema) -> str:
    if "$ref" in form:
        name = next(named(form))
        return f"[{name}](#{name.lower()})"
    if "enum" in form or "const" in form:
        return code(map(str, form.get("enum", [form.get("const")])))
    for word, inner in ("list", form.get("items")), ("map", form.get("additionalProperties")):
        if isinstance(inner, Mapping):
            return f"{word} of ({held})" if " or " in (held := kind(inner)) else f"{word} of {held}"
    types = form.get("type", "any")
    return types if isinstance(types, str) else " or ".join(types)


def default(owner: Schema, name: str) -> str:
    """Empty for a field that states nothing when it is left out."""
    if name in owner.get("required", ()):
        return "required"
    value = owner["properties"][name].get("default")
    if value in (None, "", []) or isinstance(value, dict):
        return ""
    return f"`{value if isinstance(value, str) else json.dumps(value).removesuffix('.0')}`"


def codes(schema: Schema) -> str:
    return table(
        ("code", "meaning"), zip((f"`{one}`" for one in schema["enum"]), schema[MEANINGS], strict=True)
    )
