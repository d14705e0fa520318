"""The commands and their flags, as `--help` has them."""

import inspect
import re
from collections.abc import Iterator
from typing import Any

import typer

from closeknit.cli import app
from closeknit.cli.replay.modes import under_policies
from manual.text import blocks, code, fenced, prose, table


def commands() -> dict[str, Any]:
    """By the words that choose each."""
    found: dict[str, Any] = {}
    for name, command in _main().commands.items():
        inner = getattr(command, "commands", {})
        found |= {f"{name} {word}": one for word, one in inner.items()} or {name: command}
        if name == "simulate":
            found["simulate --policy"] = under_policies()
    return found


def _main() -> Any:
    return typer.main.get_command(app)


def _about(command: Any) -> str:
    """A paragraph that begins with a backspace keeps its lines, as in `--help`."""
    paragraphs = inspect.cleandoc(command.help or "").split("\n\n")
    return blocks(*(fenced(one[2:]) if one.startswith("\b") else prose(one) for one in paragraphs))


def _rows(command: Any) -> Iterator[tuple[str, str]]:
    context = command.context_class(command)
    for parameter in command.params:
        if record := parameter.get_help_record(context):
            spelling, meaning = record
            if not parameter.opts[0].startswith("-"):
                spelling = parameter.metavar
            elif choices := getattr(getattr(parameter, "type", None), "choices", ()):
                spelling, meaning = re.sub(r" <.*", "", spelling), f"{code(choices)}. {meaning}"
            yield f"`{spelling}`", meaning.replace("[", r"\[")


def page() -> str:
    intro = "`closeknit COMMAND --help` prints the same."
    parts = ["# Commands and flags", intro, _about(_main()), table(("flag", "meaning"), _rows(_main()))]
    for name, command in commands().items():
        parts += [f"## {name}", _about(command), table((f"`closeknit {name}`", "meaning"), _rows(command))]
    return blocks(*parts)
