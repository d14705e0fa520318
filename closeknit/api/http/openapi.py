"""The OpenAPI description. FastAPI cannot derive it, because bodies are parsed in the workers."""

import inspect
from collections.abc import Collection, Mapping
from http import HTTPStatus
from importlib.metadata import version
from typing import Any, get_args

from pydantic import BaseModel

from closeknit.adapters.writers.serial import Syntax
from closeknit.api.problems import CODES, MEDIA_TYPE, Problem
from closeknit.api.request.endpoint import OTHER_OUTPUTS, Endpoint
from closeknit.api.schemas import typed_schemas
from closeknit.models import Eviction, Placement, Plan, Round
from closeknit.models.codes import ERRORS

_Json = dict[str, Any]
_Schemas = Mapping[Any, _Json]

_ABOUT = """A round (nodes, GPUs, switches and gangs) goes in, and a verified plan comes out.

Wherever a round goes, so does any file that the command line reads, such as a Kubernetes dump, or a form of
several files. A body may be YAML too, whatever its `Content-Type`, and bodies and files may be gzipped.

The schemas give each field one type, for generated clients. The service also reads what people write by hand:
a number for a name, `true` for a label, and `null` for a field that is left out. Later releases may add
fields and codes."""
_REFUSALS = {
    status: ERRORS.meanings[code].removeprefix(f"Status {status}. ")
    for status, code in CODES.items()
    if status not in (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED)
} | {422: "The input cannot be used. `faults` lists what is wrong, and where."}
_FILE = {"type": "string", "format": "binary"}
_REFERENCE = "#/components/schemas/{model}"
_PLAN_IN_A_REQUEST = {
    "description": "A plan that closeknit made, or your own.",
    "anyOf": [{"$ref": _REFERENCE.format(model=name)} for name in ("Plan", "OwnPlan")],
}


def description(routes: Collection[Endpoint[Any]], guarded: bool) -> _Json:
    schemas, definitions = _schemas(routes)
    problems = {
        str(status): {"description": meaning, "content": {MEDIA_TYPE: {"schema": schemas[Problem]}}}
        for status, meaning in sorted(_REFUSALS.items())
    }
    paths = {route.path: {"post": _operation(route, schemas, problems)} for route in routes}
    paths["/healthz"] = _probe("healthz", "Whether the server answers.", {})
    paths["/readyz"] = _probe("readyz", "Whether it takes work.", {"503": problems["503"]})
    paths["/metrics"] = _probe("metrics", "Metrics for Prometheus.", {"401": problems["401"]}, "text/plain")
    del paths["/metrics"]["get"]["security"]
    return {
        "openapi": "3.1.0",
        "info": {"title": "closeknit", "version": version("closeknit"), "description": _ABOUT},
        "paths": paths,
        "security": [{"token": []}] if guarded else [],
        "components": {
            "schemas": definitions,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _schemas(routes: Collection[Endpoint[Any]]) -> tuple[_Schemas, _Json]:
    """A document has one schema in both directions, so that what one call returns can go into the next.

    What a plan shares with a round, such as a pod, is typed as it is written, and demands only what is read.
    """
    members: list[type[BaseModel]] = [Placement, Eviction]
    members += (model for route in routes for model in route.members.values() if model is not Plan)
    answers: list[type[BaseModel]] = [
        Problem,
        *(route.answer for route in routes if route.answer is not Round),
    ]
    asked, read = typed_schemas(members, "validation", _REFERENCE)
    answered, written = typed_schemas(answers, "serialization", _REFERENCE)
    for name in read.keys() & written.keys():
        if "required" in written[name]:
            written[name]["required"] = read[name].get("required", [])
    decisions = {
        name: written["Plan"]["properties"][name] for name in ("placements", "evictions", "reservations")
    }
    own = {"title": "OwnPlan", "description": "A plan that another tool made.", "type": "object"}
    own_plan: _Json = {
        **own,
        "properties": decisions,
        "required": ["placements"],
        "additionalProperties": False,
    }
    definitions = read | written | {"OwnPlan": own_plan}
    for schema in definitions.values():
        if meanings := schema.get("x-enum-descriptions"):  # few tools show those
            lines = (f"- `{code}`: {meaning}" for code, meaning in zip(schema["enum"], meanings, strict=True))
            schema["description"] = "\n".join([schema["description"], "", *lines])
    return asked | answered, dict(sorted(definitions.items()))


def _operation(route: Endpoint[Any], schemas: _Schemas, problems: _Json) -> _Json:
    summary, _, rest = (inspect.getdoc(route.work) or "").partition("\n")
    return {
        "operationId": route.path.rpartition("/")[2],
        "tags": ["placement"],
        "summary": summary,
        "description": rest.strip(),
        "parameters": _parameters(route.query),
        "requestBody": {"required": True, "content": _bodies(route, schemas)},
        "responses": {"200": _success(route, schemas)} | problems,
    }


def _success(route: Endpoint[Any], schemas: _Schemas) -> _Json:
    field = route.query.model_fields.get("output")
    content: _Json = {}
    for output in get_args(field.annotation) if field else ["json"]:
        if output in get_args(Syntax):
            content[f"application/{output}"] = {"schema": schemas[route.answer]}
        else:
            content[OTHER_OUTPUTS[output]] = {}
    warnings = {"description": "What the readers warn of, as a JSON list.", "schema": {"type": "string"}}
    meaning = f"The {schemas[route.answer]['$ref'].rpartition('/')[2].lower()}."
    return {"description": meaning, "headers": {"X-Warnings": warnings}, "content": content}


def _parameters(query: type[BaseModel]) -> list[_Json]:
    schema, parameters = query.model_json_schema(), []
    for name, field in schema["properties"].items():
        forms = [form for form in field.get("anyOf", [field]) if form.get("type") != "null"]
        parameter = {"name": name, "in": "query", "required": name in schema.get("required", ())}
        of_any_form = forms[0] if len(forms) == 1 else {"anyOf": forms}
        parameter |= {"description": field.pop("description", ""), "schema": of_any_form}
        parameters.append(parameter | ({"example": field["examples"][0]} if "examples" in field else {}))
    return parameters


def _bodies(route: Endpoint[Any], schemas: _Schemas) -> _Json:
    """YAML is not listed, since generators warn of a media type that they cannot send."""
    first, *others = route.members
    whole, required = schemas[route.members[first]], [first, *route.also_required]
    if others:
        members = {
            name: _PLAN_IN_A_REQUEST if model is Plan else schemas[model] | {"description": _summary(model)}
            for name, model in route.members.items()
        }
        whole = {"type": "object", "properties": members, "required": required, "additionalProperties": False}
    files = {name: _FILE | {"description": f"A file with the {name}."} for name in others}
    several = {"type": "array", "items": _FILE, "description": f"The files that make up the {first}."}
    form = {"type": "object", "properties": {first: several} | files, "required": required}
    return {
        "application/json": {"schema": whole, "example": route.example},
        "multipart/form-data": {"schema": form},
    }


def _summary(model: type[BaseModel]) -> str:
    return (inspect.getdoc(model) or "").partition("\n")[0]


def _probe(name: str, summary: str, problems: _Json, media_type: str = "application/json") -> _Json:
    responses = {"200": {"description": "Success.", "content": {media_type: {}}}} | problems
    operation = {"operationId": name, "tags": ["operation"], "summary": summary, "responses": responses}
    return {"get": operation | {"security": []}}
