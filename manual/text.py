"""Markdown from plain text."""

import re
from collections.abc import Iterable, Sequence

FENCE = re.compile(r"^(?P<indent> *)(?P<ticks>`{3,})(?P<info>.*)\n(?P<text>(?s:.*?))^ *(?P=ticks)$", re.M)
SPAN = re.compile(r"(`[^`\n]+`)")


def code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def prose(text: str) -> str:
    """Outside its code spans, a help text's `<node>` is no tag."""
    return "".join(one if SPAN.fullmatch(one) else one.replace("<", "&lt;") for one in SPAN.split(text))


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(prose(" ".join(cell.split())).replace("|", r"\|") for cell in cells) + " |"

    return "\n".join([line(header), "|" + "---|" * len(header), *map(line, rows)])


def fenced(text: str, language: str = "text") -> str:
    ticks = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{ticks}{language}\n{text.rstrip()}\n{ticks}"


def blocks(*parts: str) -> str:
    return "\n\n".join(part.strip("\n") for part in parts if part) + "\n"
