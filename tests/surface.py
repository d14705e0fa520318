"""The public surface, one promise to a line. `python -m tests.surface` freezes what is new.

It is what the manual shows. Each part yields its lines, and with each the word that the site must have.
The Python names are listed in manual/python.py.
"""

import inspect
from dataclasses import fields
from importlib import import_module
from typing import get_type_hints

from pydantic.alias_generators import to_camel

import closeknit
from closeknit.adapters.fabric import attach
from closeknit.adapters.fabric.stored import Stored
from closeknit.adapters.kubernetes.nodes.network import configmap
from closeknit.adapters.kubernetes.objects.vocabulary.marks import MARKS
from closeknit.adapters.kubernetes.workloads.dialects import own
from closeknit.adapters.writers import node_labels
from closeknit.binder.shadow.once import ShadowComparison
from closeknit.binder.shadow.record import ShadowReport
from closeknit.discovery.publish import ACCEPT
from closeknit.planning.replay.simulation import PlacerComparison
from closeknit.planning.replay.study import PlacerStudy
from closeknit.policies.replay.study import Study
from closeknit.report.placer_results import PlacerResults
from closeknit.report.policy_results import ComparedFigures, PolicyResults
from manual import ROOT
from manual.chart import values
from manual.commands import choices, commands
from manual.metrics import families, instruments
from manual.python import MEMBERS, NAMES, OWN_ARGUMENTS
from manual.rest import openapi

FROZEN = ROOT / "fixtures" / "surface.txt"
_WRITTEN_ON_PODS = ("gang", "role", "rank", "gpus", "nics", "gpu-choice")
_OPENAPI = openapi()
_SCHEMAS = _OPENAPI["components"]["schemas"]


def _signature(path, function, hidden=()):
    """One line for each argument, and one for those that a caller must give."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    is_placed = True
    for position, parameter in enumerate(parameters):
        is_placed = is_placed and parameter.name not in hidden and parameter.kind != parameter.KEYWORD_ONLY
        if parameter.kind == parameter.VAR_POSITIONAL:
            yield f"{path} takes any number of arguments from position {position}", None
        elif parameter.kind != parameter.VAR_KEYWORD and parameter.name not in hidden:
            yield f"{path} takes {parameter.name} ({position if is_placed else 'keyword'})", parameter.name
    needed = (p.name for p in parameters if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD)
    yield f"{path} needs ({', '.join(needed)})", None


def _members(path, owner, names):
    instance = closeknit.InputError("") if owner is closeknit.InputError else owner
    for name in names.split():
        if name != "__init__" and (hasattr(instance, name) or name in inspect.get_annotations(owner)):
            yield f"{path}.{name}", name
        member = getattr(owner, name, None)
        if inspect.isroutine(member) and member.__module__.startswith("closeknit"):
            called = path if name == "__init__" else f"{path}.{name}"
            yield from _signature(called, member, OWN_ARGUMENTS.get(owner.__name__, ()))


def python_names():
    for module, names in NAMES.items():
        for name in names:
            thing, path = getattr(import_module(module), name), f"{module}.{name}"
            yield path, name
            if inspect.isfunction(thing):
                yield from _signature(path, thing)
            else:
                yield from _members(path, thing, MEMBERS.get(name, ""))
    for field in fields(Study):
        yield f"closeknit.compare_policies takes {field.name} (keyword)", field.name.replace("_", "-")
    yield from _members("closeknit.compare_policies()", PolicyResults, "figures jobs json html save")
    for field in fields(PlacerStudy)[1:]:
        yield f"closeknit.simulate takes {field.name} (keyword)", field.name.replace("_", "-")
    yield from _members("closeknit.simulate()", PlacerResults, "figures spread jobs json html save")


def flags():
    for name, command in commands().items():
        arguments = [p for p in command.params if not p.opts[0].startswith("-")]
        needed = (p.metavar if p in arguments else p.opts[0] for p in command.params if p.required)
        yield f"closeknit {name} needs ({', '.join(needed)})", name.split()[-1]
        for parameter in command.params:
            spellings = () if parameter in arguments else (*parameter.opts, *parameter.secondary_opts)
            yield from ((f"closeknit {name} {flag}", flag) for flag in spellings)
            for choice in choices(command, parameter):
                yield " ".join(["closeknit", name, *spellings[:1], choice]), choice


def routes():
    for path, methods in _OPENAPI["paths"].items():
        for method, operation in methods.items():
            yield f"{method.upper()} {path}", path
            for parameter in operation.get("parameters", ()):
                yield f"{method.upper()} {path} takes {parameter['name']}", parameter["name"]


def marks():
    """Labels and annotations: our own, and those of other projects that are read."""
    for key in (*own._KNOWN, *_WRITTEN_ON_PODS):
        yield f"annotation {own._PREFIX}{key}", key
    yield f"annotation {ACCEPT}", ACCEPT
    levels = (f"{prefix}LEVEL" for prefix in (node_labels.PREFIX, node_labels.SIDE_PREFIX))
    yield from ((f"label {key}", key) for key in (attach.LABEL, configmap.LABEL, *levels))
    yield from ((f"reads {one.prefix}{key}", key) for one in MARKS for key in one.read.split())


def helm_values():
    yield from ((f"value {name}", name) for name, default, _ in values() if default)


def metrics():
    for owner, made in instruments().items():
        yield from ((f"metric of {owner} {name}", name) for name, *_ in families(made))


def _paths(path, schema, definitions):
    """Down to the types that the OpenAPI schema names. No other class's name is promised."""
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        if name not in _SCHEMAS:
            yield from _paths(path, definitions[name], definitions)
    for field, inner in schema.get("properties", {}).items():
        yield f"{path}.{field}"
        yield from _paths(f"{path}.{field}", inner, definitions)
    inside = (schema.get("items"), schema.get("additionalProperties"), *schema.get("anyOf", ()))
    for inner in inside:
        if isinstance(inner, dict):
            yield from _paths(path, inner, definitions)


def json_fields():
    for name, schema in _SCHEMAS.items():
        yield from (f"field {name}.{field}" for field in schema.get("properties", ()))
        if "properties" in schema:
            yield f"fields of {name} needed: ({', '.join(sorted(schema.get('required', ())))})"
    documents = {"fabric": Stored, "simulate": PlacerComparison, "simulate --policy": ComparedFigures}
    documents["shadow"] = ShadowReport
    for name in closeknit.ask.__all__:
        documents[f"ask.{name}"] = get_type_hints(getattr(closeknit.ask, name))["return"]
    for name, model in documents.items():
        schema = model.model_json_schema()
        for path in _paths("", schema, schema.get("$defs", {})):
            if not path.startswith(".compared."):  # each has the fields of the first
                yield f"field of {name}: {path[1:]}"
    yield from (f"field of bind --shadow: gangs.{to_camel(one.name)}" for one in fields(ShadowComparison))


SHOWN = (python_names, flags, routes, marks, helm_values, metrics)


def surface():
    return {*(line for part in SHOWN for line, _ in part()), *json_fields()}


def frozen():
    return set(FROZEN.read_text().splitlines()) if FROZEN.exists() else set()


if __name__ == "__main__":
    FROZEN.write_text("".join(f"{line}\n" for line in sorted(frozen() | surface())))
