"""The service's routes and schemas, as `/openapi.json` has them."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from closeknit.api.http.openapi import description
from closeknit.api.routes import ROUTES
from manual.schemas import MEANINGS, Schema, codes, kind
from manual.text import blocks, prose, table


@cache
def openapi() -> dict[str, Any]:
    return description(ROUTES.values(), guarded=False)


def _document(holder: Schema) -> str:
    schema = holder.get("content", {}).get("application/json", {}).get("schema", {})
    members = (f"`{name}` ({kind(one)})" for name, one in schema.get("properties", {}).items())
    return ", ".join(members) or (kind(schema) if schema else "")


def _route(operation: Schema) -> Iterator[str]:
    yield from (prose(operation.get(key, "")) for key in ("summary", "description"))
    if body := _document(operation.get("requestBody", {})):
        yield f"It takes {body}, and answers with {_document(operation['responses']['200'])}."
    rows = [
        (f"`{one['name']}`", kind(one["schema"]), "Required. " * one["required"] + one["description"])
        for one in operation.get("parameters", ())
    ]
    if rows:
        yield table(("query", "type", "meaning"), rows)


def _definition(schema: Schema) -> Iterator[str]:
    yield prose(schema.get("description", "").partition("\n\n- ")[0])  # codes come as a table
    rows = [
        (f"`{name}`", kind(one), "Required. " * (name in schema.get("required", ())) + one["description"])
        for name, one in schema.get("properties", {}).items()
    ]
    if rows:
        yield table(("field", "type", "meaning"), rows)
    else:
        yield codes(schema) if MEANINGS in schema else kind(schema)


def page() -> str:
    api, refusals = openapi(), dict[str, str]()
    intro = "A running service has the same at `/docs`, and for programs at [`/openapi.json`](openapi.json)."
    parts = ["# REST routes", intro, prose(api["info"]["description"]), "## Routes"]
    for path, methods in api["paths"].items():
        for method, operation in methods.items():
            parts += [f"### {method.upper()} {path}", *_route(operation)]
            refusals |= {key: one["description"] for key, one in operation["responses"].items() if key > "3"}
    parts += ["## Refusals", table(("status", "cause"), sorted(refusals.items())), "## Schemas"]
    for name, schema in sorted(api["components"]["schemas"].items()):
        parts += [f"### {name}", *_definition(schema)]
    return blocks(*parts)
