"""A run or a checkpoint in a file: JSON that states its `kind` and its `version`."""

from pathlib import Path
from typing import TypeVar

import orjson
from pydantic import TypeAdapter, ValidationError

from closeknit.adapters.core import files
from closeknit.adapters.core.decode import decode
from closeknit.models.errors import InputError, quoted, spell

VERSION = 1
Stored = TypeVar("Stored")


def store(path: str | Path, value: object) -> None:
    files.save(path, TypeAdapter(type(value)).dump_json(value) + b"\n")


def restore(path: str | Path, model: type[Stored], kind: str) -> Stored:
    name, data = files.load(path)
    if data.startswith(b"\x80"):
        raise InputError(f"is a pickle, as Gavel writes them. A {kind} of closeknit is JSON.", file=name)
    text = decode(name, data).content
    try:
        raw = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise InputError(f"is not a whole {kind}: {error.msg}", file=name, line=error.lineno) from None
    if not isinstance(raw, dict) or raw.get("kind") != kind:
        raise InputError(f"is not a {kind}", file=name)
    if raw.get("version") != VERSION:
        cause = f"this closeknit reads version {VERSION}, not {quoted(raw.get('version'))}"
        raise InputError(cause, ("version",), name)
    try:
        return TypeAdapter(model).validate_json(text)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"is damaged: {spell(fault['loc'])}: {fault['msg']}", file=name) from None
