"""The commands and their flags, as `--help` has them."""

import inspect
import re
from collections.abc import Iterator
from typing import Any

import typer

from closeknit.cli import app
from closeknit.cli.replay.modes import under_policies
from manual.text import SPAN, blocks, code, fenced, prose, table

_FLAG = re.compile(r"(?<![\w-])--?[a-z][a-z_-]*\b")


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


def choices(command: Any, parameter: Any) -> list[str]:
    """Of a flag that takes one of a few words."""
    spelling, _ = parameter.get_help_record(command.context_class(command)) or ("", "")
    found = re.fullmatch(r"-.* <(.+\|.+)>", spelling)
    return found[1].split("|") if found else []


def _marked(text: str) -> str:
    """Flags become code, and no `[default: 1s]` begins a link."""
    parts = SPAN.split(text)
    parts[::2] = (_FLAG.sub(r"`\g<0>`", one).replace("[", r"\[") for one in parts[::2])
    return prose("".join(parts))


def _about(command: Any) -> str:
    """A paragraph that begins with a backspace keeps its lines, as in `--help`."""
    paragraphs = inspect.cleandoc(command.help or "").split("\n\n")
    return blocks(*(fenced(one[2:]) if one.startswith("\b") else _marked(one) for one in paragraphs))


def _rows(command: Any) -> Iterator[tuple[str, str]]:
    for parameter in command.params:
        if record := parameter.get_help_record(command.context_class(command)):
            spelling, meaning = record[0], _marked(record[1].removesuffix(f"[0<=x<={2**62}]"))
            if not parameter.opts[0].startswith("-"):
                spelling = parameter.metavar
            elif words := choices(command, parameter):
                spelling, meaning = spelling.partition(" <")[0], f"{code(words)}. {meaning}"
            yield f"`{spelling}`", meaning


def page() -> str:
    intro = "`closeknit COMMAND --help` prints the same."
    parts = ["# Commands and flags", intro, _about(_main()), table(("flag", "meaning"), _rows(_main()))]
    for name, command in commands().items():
        parts += [f"## {name}", _about(command), table((f"`closeknit {name}`", "meaning"), _rows(command))]
    return blocks(*parts)
