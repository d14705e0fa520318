"""The flags of `whatif`, as a scenario file would state them."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from closeknit.adapters.core.source import Decoded, SourceLocation
from closeknit.models import InputError
from closeknit.models.errors import quoted, under
from closeknit.planning.whatif import Scenario
from closeknit.planning.whatif.reading import SourcedScenario

_SHAPE = re.compile(r"(?:(.+)=)?\s*([0-9]{1,18})\s*[xX×]\s*([0-9]{1,18})\s*(?::(.+))?")
_FLAGS = {"priorities": "priority", "queues": "quota"}


def gang_of(text: str, default_name: str = "new") -> dict[str, Any]:
    """From such as `16x8`, `llama=16x8:leaf` or `16x8,queue=research,priority=100`."""
    shape, *more = text.split(",")
    match = _SHAPE.fullmatch(shape.strip())
    if not match:
        raise InputError(f"{quoted(text)} is not [NAME=]PODSxGPUS[:LEVEL], such as 16x8 or big=16x8:leaf")
    name, replicas, gpus, level = match.groups()
    role = {"name": "worker", "replicas": replicas, "gpus": gpus}
    fields: dict[str, Any] = dict(map(_pair, more))
    if "model" in fields:
        role["gpuModels"] = [fields.pop("model")]
    return {"name": name or default_name, "topology": {"required": level}, "roles": [role], **fields}


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = (part.strip() for part in text.rpartition("="))
    if not (name and equals and value):
        raise InputError(f"{quoted(text)} is not NAME=VALUE")
    return name, value


def _addition(text: str) -> dict[str, str]:
    parts = [part.strip() for part in text.split(",")]
    pairs = (("racks", part) if part.isdigit() else part.partition("=")[::2] for part in parts)
    fields = {name.strip(): value.strip() for name, value in pairs}
    if not all(fields.values()):
        raise InputError(f"{quoted(text)} is not such as 2, racks=2,machine=hgx or nodes=4,in=leaf0")
    return fields


_FIELDS: dict[str, Callable[[Sequence[str]], dict[str, Any]]] = {
    "drain": lambda texts: {"drain": texts},
    "fail": lambda texts: {"fail": texts},
    "add": lambda texts: {"add": list(map(_addition, texts))},
    "submit": lambda texts: {
        "submit": [gang_of(text, f"new-{n}" if len(texts) > 1 else "new") for n, text in enumerate(texts, 1)]
    },
    "finish": lambda texts: {"finish": texts},
    "quota": lambda texts: {"queues": [{"name": name, "quota": gpus} for name, gpus in map(_pair, texts)]},
    "priority": lambda texts: {"priorities": dict(map(_pair, texts))},
}


def scenarios_of(flags: Mapping[str, Sequence[str] | None], each: bool) -> Iterator[SourcedScenario]:
    """All the flags together, or each by itself."""
    given = {flag: texts for flag, texts in flags.items() if texts}
    for group in [{flag: [text]} for flag, texts in given.items() for text in texts] if each else [given]:
        fields: dict[str, Any] = {}
        for flag, texts in group.items():
            with under(f"--{flag}"):
                fields |= _FIELDS[flag](texts)
        if fields:
            yield SourcedScenario(Decoded(fields, _locate).parse(Scenario), _locate)


def _locate(place: tuple[str | int, ...]) -> SourceLocation:
    field = str(place[0])
    inner = tuple(step for step in place[2:][-1:] if isinstance(step, str))
    return SourceLocation(f"--{_FLAGS.get(field, field)}", place=inner)
