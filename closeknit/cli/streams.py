"""Results go to standard output; warnings and errors go to standard error, one plain line each."""

import os
import sys
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import wraps
from typing import TYPE_CHECKING, Any, ParamSpec

import typer

if TYPE_CHECKING:
    from pydantic import BaseModel

INVALID_PLAN = 1
BAD_INPUT = 2
NOT_STARTED = 3
INTERRUPTED = 130
"""After Ctrl-C, as shells have it."""

Arguments = ParamSpec("Arguments")


def emit(text: str, for_a_person: bool = False) -> None:
    """Documents are UTF-8 whatever the locale. A reader that stops early, such as `head`, is no error."""
    encoding = sys.stdout.encoding if for_a_person else "utf-8"
    try:
        sys.stdout.buffer.write(text.encode(encoding, "replace"))
        sys.stdout.buffer.flush()
    except OSError as error:
        # Python flushes once more on the way out, and would report the same fault with a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            _say("error", f"cannot write the output: {error.strerror}")
            raise typer.Exit(BAD_INPUT) from None


def show(view: Iterable[Any]) -> None:
    from closeknit.report.terminal.screen import render

    emit(render(view), for_a_person=True)


def emit_json(document: "BaseModel") -> None:
    from closeknit.adapters.writers.serial import serialise

    emit(serialise(document.model_dump(mode="json", exclude_none=True), "json"))


def warn(*messages: object) -> None:
    for message in messages:
        _say("warning", message)


def error(message: object) -> None:
    _say("error", message)


def _say(kind: str, message: object) -> None:
    line = "".join(sign if sign.isprintable() else repr(sign)[1:-1] for sign in str(message))
    with suppress(BrokenPipeError):
        print(f"{kind}: {line}", file=sys.stderr, flush=True)


def reporting(command: Callable[Arguments, None]) -> Callable[Arguments, None]:
    """Turn a command's warnings into lines, and its bad input into a line a fault and an exit status."""

    @wraps(command)
    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        with warnings.catch_warnings():
            # By module, because importing the category would build the models ahead of the solver's start.
            warnings.filterwarnings("always", category=UserWarning, module=r"closeknit\.")
            warnings.showwarning = lambda message, *_, **__: warn(message)
            try:
                command(*args, **kwargs)
            except ValueError as error:
                from closeknit.models import InputError

                if not isinstance(error, InputError):
                    raise
                for fault in error.faults:
                    _say("error", fault)
                if error.truncated:
                    _say("error", f"there are more faults than these {len(error.faults)}")
                raise typer.Exit(BAD_INPUT) from None

    return run
