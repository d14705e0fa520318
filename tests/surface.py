"""The public surface, one promise to a line. `python -m tests.surface` freezes what is new."""

import inspect
from importlib import import_module
from pathlib import Path

import typer

import closeknit
from closeknit.api.http.openapi import description
from closeknit.api.routes import ROUTES
from closeknit.cli import app
from closeknit.cli.replay.modes import _under_policies
from closeknit.planning.whatif.document import ScenarioFile

FROZEN = Path(__file__).parents[1] / "fixtures" / "surface.txt"
NAMES = {
    "closeknit": closeknit.__all__,
    "closeknit.ask": closeknit.ask.__all__,
    "closeknit.lease": ["LeaseIterator"],
    "closeknit.policies": ["Model", "Policy", "Program", "Shares", "View"],
    "closeknit.planning.explain": ["explain"],
    "closeknit.adapters.read": ["InputWarning"],
}
ONLY_RECEIVED = ("Model", "Verdict")


def _signature(name, function):
    """One line for each argument, and one for those that a caller must give."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for position, parameter in enumerate(parameters):
        place = position if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD else parameter.kind.name.lower()
        yield f"{name} takes {parameter.name} ({place})"
    needed = (p.name for p in parameters if p.default is p.empty and p.kind != p.VAR_KEYWORD)
    yield f"{name} needs ({', '.join(needed)})"


def _python():
    for module, names in NAMES.items():
        for name in names:
            thing, path = getattr(import_module(module), name), f"{module}.{name}"
            yield path
            if inspect.isfunction(thing):
                yield from _signature(path, thing)
            elif inspect.isclass(thing) and not hasattr(thing, "model_fields"):  # those are formats
                yield from _members(path, thing)


def _members(path, owner):
    for name, member in (inspect.get_annotations(owner) | vars(owner)).items():
        if not name.startswith("_"):
            yield f"{path}.{name}"
        made_by_users = name == "__init__" and owner.__name__ not in ONLY_RECEIVED
        if inspect.isfunction(member) and (made_by_users or not name.startswith("_")):
            yield from _signature(f"{path}.{name}", member)


def commands():
    found = dict(typer.main.get_command(app).commands)
    found |= {f"ask {name}": command for name, command in found.pop("ask").commands.items()}
    return found | {"simulate --policy": _under_policies()}


def _flags():
    for name, command in commands().items():
        yield f"closeknit {name} needs ({', '.join(p.name for p in command.params if p.required)})"
        for parameter in command.params:
            for flag in (*parameter.opts, *parameter.secondary_opts):
                yield f"closeknit {name} {flag}"
            for choice in getattr(getattr(parameter, "type", None), "choices", ()):
                yield f"closeknit {name} {parameter.opts[0]} {getattr(choice, 'value', choice)}"


def _routes():
    for path, methods in description(ROUTES.values(), guarded=False)["paths"].items():
        for method, operation in methods.items():
            yield f"{method.upper()} {path}"
            for parameter in operation.get("parameters", ()):
                yield f"{method.upper()} {path} takes {parameter['name']}"


def _formats():
    for model in (closeknit.Round, closeknit.Plan, ScenarioFile):
        schema = model.model_json_schema()
        for name, part in (schema.get("$defs", {}) | {model.__name__: schema}).items():
            yield from (f"field {name}.{field}" for field in part.get("properties", ()))
            if "properties" in part:
                yield f"fields of {name} needed: ({', '.join(sorted(part.get('required', ())))})"


def surface():
    return {*_python(), *_flags(), *_routes(), *_formats()}


def frozen():
    return set(FROZEN.read_text().splitlines()) if FROZEN.exists() else set()


if __name__ == "__main__":
    FROZEN.write_text("".join(f"{line}\n" for line in sorted(frozen() | surface())))
