"""The OpenAPI description. FastAPI cannot derive it, because bodies are parsed in the workers."""

import inspect
from collections.abc import Collection, Mapping
from importlib.metadata import version
from typing import Any, get_args

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from closeknit.adapters.writers.serial import Syntax
from closeknit.api.problems import MEDIA_TYPE, Problem
from closeknit.api.request.endpoint import OTHER_OUTPUTS, Endpoint
from closeknit.api.schemas import AsWritten

_Json = dict[str, Any]
_Schemas = Mapping[Any, _Json]

_ABOUT = """A round (nodes, GPUs, switches and gangs) goes in, and a verified plan comes out.

Wherever a round goes, so does any file that the command line reads, such as a Kubernetes dump, or a form of
several files. Bodies and files may be gzipped."""
_REFUSALS = {
    400: "The gzip stream or the form is broken.",
    401: "The token is missing or wrong.",
    403: "The Host or the Origin is foreign.",
    408: "The body came too slowly.",
    413: "The body is past a limit, or needs too much memory.",
    415: "The Content-Encoding is not gzip.",
    422: "The input cannot be used. `path` names the field.",
    429: "The queue is full. Try again after `Retry-After` seconds.",
    503: "No worker is free, or the service is shutting down. Try again after `Retry-After` seconds.",
}
_FILE = {"type": "string", "format": "binary"}


def description(routes: Collection[Endpoint[Any]], guarded: bool) -> _Json:
    models: list[type[BaseModel]] = [Problem]
    models += (model for route in routes for model in (route.answer, *route.members.values()))
    references, definitions = models_json_schema(
        [(model, "validation") for model in dict.fromkeys(models)],
        ref_template="#/components/schemas/{model}",
        schema_generator=AsWritten,
    )
    schemas = {model: reference for (model, _), reference in references.items()}
    problems = {
        str(status): {"description": meaning, "content": {MEDIA_TYPE: {"schema": schemas[Problem]}}}
        for status, meaning in _REFUSALS.items()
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
            "schemas": definitions["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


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
        parameter |= {"description": field.pop("description", ""), "schema": forms[-1]}
        parameters.append(parameter | ({"example": field["examples"][0]} if "examples" in field else {}))
    return parameters


def _bodies(route: Endpoint[Any], schemas: _Schemas) -> _Json:
    first, *others = route.members
    whole = schemas[route.members[first]]
    if others:
        members = {name: schemas[model] for name, model in route.members.items()}
        whole = {"type": "object", "properties": members, "required": [first], "additionalProperties": False}
    files = {first: {"type": "array", "items": _FILE}} | dict.fromkeys(others, _FILE)
    return {
        "application/json": {"schema": whole, "example": route.example},
        "application/yaml": {"schema": whole, "example": route.example},
        "multipart/form-data": {"schema": {"type": "object", "properties": files, "required": [first]}},
    }


def _probe(name: str, summary: str, problems: _Json, media_type: str = "application/json") -> _Json:
    responses = {"200": {"description": "Success.", "content": {media_type: {}}}} | problems
    operation = {"operationId": name, "tags": ["operation"], "summary": summary, "responses": responses}
    return {"get": operation | {"security": []}}
