"""How a flag is declared and checked, and the flags that several commands take."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from closeknit import defaults

if TYPE_CHECKING:
    from closeknit.models import ClusterSpares

Text = str | None
Texts = list[str] | None
Number = int | None


def option(metavar: str, help: str, *names: str, default: object = None, **limits: Any) -> Any:
    """`default` is only shown: it is what the library does when the flag is left out."""
    shown = help if default is None else f"{help} [default: {default}]".lstrip()
    return typer.Option(*names, metavar=metavar, help=shown, **limits)


def argument(metavar: str, help: str) -> Any:
    return typer.Argument(metavar=metavar, help=help)


def switch(name: str, help: str, *names: str) -> Any:
    return typer.Option(name, *names, help=help)


def count(help: str, default: int | None = None) -> Any:
    return option("N", help, default=default, min=0, max=2**62)


def span(help: str, default: float | None = None) -> Any:
    return option("S", help, default=default and spelt(default))


def spelt(seconds: float) -> str:
    size, unit = next(one for one in [(3600, "h"), (60, "m"), (1, "s")] if seconds % one[0] == 0)
    return f"{seconds / size:g}{unit}"


def writing(what: str) -> Any:
    return typer.Option("--output", "-o", help=f"How to write {what}.")


def refusal(cause: str, *flag: str) -> ValueError:
    """An `InputError`, which is imported only now because that builds the models."""
    from closeknit.models import InputError

    return InputError(cause, flag)


def dashed(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def durations(**flags: Text) -> dict[str, float]:
    """Those that are given, in seconds."""
    from closeknit.models.units import parse_duration

    seconds: dict[str, float] = {}
    for name, text in flags.items():
        try:
            seconds |= {} if text is None else {name: parse_duration(text)}
        except ValueError as error:
            raise refusal(str(error), dashed(name)) from None
    return seconds


def slowdown(flag: str, text: Text) -> float | Mapping[str, float] | None:
    from closeknit.models.slowdown import parse_slowdown

    try:
        return None if text is None else parse_slowdown(text)
    except ValueError as error:
        raise refusal(str(error), flag) from None


def spares(texts: Texts) -> tuple["ClusterSpares", ...]:
    from closeknit.models import ClusterSpares, InputError

    try:
        return tuple(map(ClusterSpares.spelled, texts or ()))
    except InputError as error:
        raise refusal(error.cause, "--spares") from None


def check_standard_input(*files: Text) -> None:
    if files.count("-") > 1:
        raise refusal("standard input (-) can be read only once")


def _place_for_a_report(path: Path | None) -> Path | None:
    """Checked before the solve. In `--report a.yaml b.yaml`, the report's own name was forgotten."""
    with suppress(OSError):  # saving reports whatever else is wrong
        if path and not path.parent.is_dir():
            raise typer.BadParameter(f"no such folder: {path.parent}")
        if path and path.suffix.lower() not in (".html", ".htm") and path.is_file() and path.stat().st_size:
            raise typer.BadParameter(f"{path} exists and is no HTML file, so it is not replaced")
    return path


_FILES = "Rounds, Kubernetes objects and fabric files, which merge into one round. - is standard input."
Files = Annotated[list[str], argument("FILE", _FILES)]
Levels = Annotated[
    Text, option("LABEL,...", "Labels of Kubernetes nodes, widest first, to use as the network.")
]
InvalidGangs = Annotated[
    Literal["refuse", "wait"] | None,
    typer.Option(help="With wait, a waiting gang that has faults waits with them, and the rest go on."),
]
_LOST = "Time lost at a level with excess hops, or leaf=5%,spine=20%."
Slowdown = Annotated[Text, option("SHARE", _LOST, default="3% at leaves, else 6%")]
Everything = Annotated[bool, switch("--all", "In a table, cut no list short.")]
ReportFile = Annotated[
    Path | None,
    option("F.html", "Also write a report: one page that needs no network.", callback=_place_for_a_report),
]
RoundSyntax = Annotated[Literal["json", "yaml"], writing("the round")]
TableOrJson = Literal["table", "json"]
TimeLimit = Annotated[Text, span("Seconds, or such as 500ms or 2m. 0 is greedy alone.", defaults.TIME_LIMIT)]
RestartHold = Annotated[
    Text, span("How long a gang that restarts keeps its nodes. 0 is never.", defaults.RESTART_HOLD)
]
SpareNodes = Annotated[
    Texts, option("[LEVEL=]N", "Keep so many spare nodes, in each domain of the level.", "--spares")
]
Rules = Annotated[
    Texts, option("MODULE:NAME", "A hard rule of your own: a DomainCap or a GangRule. May be repeated.")
]
