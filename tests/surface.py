"""The public surface, one promise to a line. `python -m tests.surface` freezes what is new.

It is what the manual shows. Each part yields its lines, and with each the words that the manual must have.
"""

import inspect
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from typing import get_type_hints

import typer
import yaml
from pydantic.alias_generators import to_camel

import closeknit
from closeknit.adapters.fabric import attach
from closeknit.adapters.fabric.stored import Stored
from closeknit.adapters.kubernetes.nodes.network import configmap
from closeknit.adapters.kubernetes.objects.vocabulary.marks import MARKS
from closeknit.adapters.kubernetes.workloads.dialects import own
from closeknit.adapters.writers import node_labels
from closeknit.api.http.metrics import ServiceMetrics
from closeknit.api.http.openapi import description
from closeknit.api.pool.dispatch import WorkerPool
from closeknit.api.routes import ROUTES
from closeknit.api.settings import RequestLimits, ServiceSettings
from closeknit.binder.metrics import Metrics
from closeknit.binder.shadow.once import ShadowComparison
from closeknit.binder.shadow.record import ShadowReport
from closeknit.cli import app
from closeknit.cli.replay.modes import under_policies
from closeknit.discovery.controller import DiscoveryMetrics
from closeknit.discovery.publish import ACCEPT
from closeknit.planning.replay.simulation import PlacerComparison
from closeknit.policies.replay.study import Study
from closeknit.report.policy_results import ComparedFigures, PolicyResults

ROOT = Path(__file__).parents[1]
FROZEN = ROOT / "fixtures" / "surface.txt"
NAMES = {
    "closeknit": closeknit.__all__,
    "closeknit.ask": closeknit.ask.__all__,
    "closeknit.lease": ["LeaseIterator"],
    "closeknit.policies": ["Model", "Policy", "Program", "Shares", "View"],
    "closeknit.planning.explain": ["explain"],
    "closeknit.adapters.read": ["InputWarning"],
}
_MEMBERS = {
    "ForecastReport": "__init__ html save",
    "InputError": "file line place cause",
    "LeaseIterator": "__init__",
    "Model": """jobs types capacity now rates usable gpus weights steps_left mean_rates best_rates random
        memory notes""",
    "Plan": "parse model_dump_json",
    "Policy": "__init__",
    "Program": "__init__ raise_level maximise shares",
    "Report": "__init__ of_scenarios html save",
    "Round": "parse model_dump_json",
    "Verdict": "ok violations score warnings",
    "View": "EQUAL REFERENCE PERF PACKED",
}
"""Of a public class, only these are public."""
_OWN_ARGUMENTS = {"Policy": ("single_gpu", "reads_steps", "heeds"), "Program": ("central",)}
"""They are for the built-in policies."""
_WRITTEN_ON_PODS = ("gang", "role", "rank", "gpus", "nics", "gpu-choice")
_OPENAPI = description(ROUTES.values(), guarded=False)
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
            yield from _signature(called, member, _OWN_ARGUMENTS.get(owner.__name__, ()))


def python_names():
    for module, names in NAMES.items():
        for name in names:
            thing, path = getattr(import_module(module), name), f"{module}.{name}"
            yield path, name
            if inspect.isfunction(thing):
                yield from _signature(path, thing)
            else:
                yield from _members(path, thing, _MEMBERS.get(name, ""))
    for field in fields(Study):
        yield f"closeknit.compare_policies takes {field.name} (keyword)", field.name.replace("_", "-")
    yield from _members("closeknit.compare_policies()", PolicyResults, "figures jobs json html save")


def commands():
    found = dict(typer.main.get_command(app).commands)
    found |= {f"ask {name}": command for name, command in found.pop("ask").commands.items()}
    return found | {"simulate --policy": under_policies()}


def flags():
    for name, command in commands().items():
        arguments = [p for p in command.params if not p.opts[0].startswith("-")]
        needed = (p.metavar if p in arguments else p.opts[0] for p in command.params if p.required)
        yield f"closeknit {name} needs ({', '.join(needed)})", name.split()[-1]
        for parameter in command.params:
            spellings = () if parameter in arguments else (*parameter.opts, *parameter.secondary_opts)
            yield from ((f"closeknit {name} {flag}", flag) for flag in spellings)
            for choice in getattr(getattr(parameter, "type", None), "choices", ()):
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
    for name, value in yaml.safe_load((ROOT / "deploy/helm/closeknit/values.yaml").read_text()).items():
        for key in [f"{name}.{key}" for key in value] if isinstance(value, dict) else [name]:
            yield f"value {key}", key


def metrics():
    """The binder's page gives the prefix once for all."""
    service = ServiceMetrics(WorkerPool(ServiceSettings(1, 1, RequestLimits(1, 1, 1))))
    for owner, made in {"serve": service, "bind": Metrics(), "discovery": DiscoveryMetrics()}.items():
        for collector in made.registry._collector_to_names:
            labels = ",".join(getattr(collector, "_labelnames", ()))
            for family in collector.collect():
                if family.name.startswith("closeknit_"):
                    name = family.name + "_total" * (family.type == "counter")
                    name += f"{{{labels}}}" * bool(labels)
                    yield f"metric of {owner} {name}", name.removeprefix("closeknit_")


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
