"""Arguments and flags that several commands take."""

from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

Files = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE",
        help="Rounds, Kubernetes objects and fabric files, which merge into one round. - is standard input.",
    ),
]
Levels = Annotated[
    str | None,
    typer.Option(
        metavar="LABEL,...", help="Labels of Kubernetes nodes, widest first, to use as the network."
    ),
]
Everything = Annotated[bool, typer.Option("--all", help="In a table, cut no list short.")]


def _place_for_a_report(path: Path | None) -> Path | None:
    """Checked before the solve. In `--report a.yaml b.yaml`, the report's own name was forgotten."""
    with suppress(OSError):  # saving reports whatever else is wrong
        if path and not path.parent.is_dir():
            raise typer.BadParameter(f"no such folder: {path.parent}")
        if path and path.suffix.lower() not in (".html", ".htm") and path.is_file() and path.stat().st_size:
            raise typer.BadParameter(f"{path} exists and is no HTML file, so it is not replaced")
    return path


ReportFile = Annotated[
    Path | None,
    typer.Option(
        metavar="F.html",
        callback=_place_for_a_report,
        help="Also write a report: one page that needs no network.",
    ),
]


class Syntax(StrEnum):
    json = "json"
    yaml = "yaml"


SyntaxFlag = Annotated[Syntax, typer.Option("--output", "-o", help="How to write the round.")]


class TableOrJson(StrEnum):
    table = "table"
    json = "json"


TimeLimit = Annotated[
    str | None,
    typer.Option(metavar="S", help="Seconds, or such as 500ms or 2m. 0 is greedy alone. [default: 1s]"),
]


def seconds(text: str | None, flag: str = "--time-limit") -> float | None:
    return None if text is None else duration(text, flag)


def duration(text: str, flag: str) -> float:
    from closeknit.models import InputError
    from closeknit.models.units import parse_duration

    try:
        return parse_duration(text)
    except ValueError as error:
        raise InputError(str(error), (flag,)) from None


Effort = Annotated[
    int | None,
    typer.Option(metavar="N", min=0, max=2**62, help="The work of each solve, in about ms. [default: 500]"),
]
Seed = Annotated[
    int | None, typer.Option(metavar="N", min=0, max=2**62, help="Seed of the search. [default: 0]")
]
