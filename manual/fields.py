"""The fields of a round and of a plan, from their JSON Schemas."""

import re
from collections.abc import Iterator

from closeknit.api.schemas import schema_of
from closeknit.models import Plan, Round
from closeknit.models.words import duration
from manual.schemas import MEANINGS, Schema, codes, default, forms, named
from manual.text import blocks, code, prose, table


def _title(name: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.lstrip("_")).capitalize()
    return re.sub(r"(?i)\b(gpu|nic)(?=s?\b)", lambda word: word[0].upper(), words)


def _anchor(name: str) -> str:
    return "#" + _title(name).lower().replace(" ", "-")


def _row(model: Schema, name: str, definitions: Schema) -> tuple[str, str, str]:
    """A field that holds a model links to it."""
    field, shown = model["properties"][name], default(model, name)
    meaning = field.get("description", "")
    held = [definitions[one] | {"name": one} for one in named(field)]
    inner = [one["name"] for one in held if "properties" in one or MEANINGS in one]
    choices = [one for form in (*forms(field), *held) for one in form.get("enum", ()) if one and not inner]
    if any(f"`{one}`" not in meaning for one in choices):
        meaning += f" One of {code(choices)}."
    if field.get("default") and any(form.get("title") == "duration" for form in forms(field)):
        shown = f"`{duration(field['default'])}`"
    return f"[`{name}`]({_anchor(inner[0])})" if inner else f"`{name}`", shown, meaning


def _sections(name: str, definitions: Schema, listed: dict[str, Schema]) -> Iterator[str]:
    """The model, then those that it holds. Fields that it shares with an earlier model are not repeated."""
    model = definitions[name]
    if MEANINGS in model and name not in listed:
        listed[name] = {}
        yield from (f"## {_title(name)}", model["description"], codes(model))
    if name in listed or not (fields := model.get("properties")):
        return
    yield from (f"## {_title(name)}", prose(" ".join(model.get("description", "").split())))
    alike = ((other, [key for key in fields if own.get(key) == fields[key]]) for other, own in listed.items())
    other, shared = max(alike, key=lambda pair: len(pair[1]), default=("", []))
    listed[name] = fields
    rows = [_row(model, key, definitions) for key in fields if len(shared) < 3 or key not in shared]
    if len(shared) >= 3:
        rows.append((code(shared), "", f"As under {_title(other)}."))
    yield table(("field", "default", "meaning"), rows)
    for field in fields.values():
        for inner in named(field):
            yield from _sections(inner, definitions, listed)


def page() -> str:
    parts = [
        "# Every field of a round and a plan",
        "Start at [Round](#round) or [Plan](#plan). A field with no default may be left out."
        " [The reference](../reference.md#the-format) says how values are written.",
    ]
    listed: dict[str, Schema] = {}
    for model in Round, Plan:
        schema = schema_of(model)
        parts += _sections(model.__name__, schema["$defs"] | {model.__name__: schema}, listed)
    return blocks(*parts)
