"""What the sweeps of placers and of policies share on the command line."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer

from closeknit.cli import flags, streams
from closeknit.cli.flags import Number, Text, option, refusal, writing

FLAGS = {"--sweep-dir", "--processes", "--dask", "--jobs-csv"}
SweepDir = Annotated[Text, option("DIR", "Keep finished runs here, and resume from it.")]
Processes = Annotated[Number, option("N", "For a sweep. [default: one a core]", min=1, max=1024)]
Dask = Annotated[Text, option("ADDRESS", "Run on this Dask cluster.")]
Output = Annotated[Literal["table", "json", "csv"], writing("the figures")]
JobsCsv = Annotated[Path | None, option("F.csv", "Also write a row for each job.")]


def check_folders(*paths: str | Path | None) -> None:
    """Before the runs, which may be long."""
    from closeknit.models import InputError

    for path in map(Path, filter(None, paths)):
        if path.is_dir() or not path.parent.is_dir():
            raise InputError("is a folder" if path.is_dir() else "there is no such folder", file=str(path))


def check_workers(processes: Number, dask: Text) -> None:
    if processes and dask is not None:
        raise refusal("are local ones, and --dask is given", "--processes")


def exit_if_interrupted(left: int, runs: int, sweep_dir: Text) -> None:
    if left:
        advice = (
            "The same command goes on from here." if sweep_dir else "With --sweep-dir, a sweep can resume."
        )
        streams.warn(f"interrupted, with {left} of {runs} runs not finished. {advice}")
        raise typer.Exit(streams.INTERRUPTED)


@contextmanager
def errors_at_flags() -> Iterator[None]:
    """The library names a keyword, where the user wrote a flag."""
    from closeknit.models import InputError

    try:
        yield
    except InputError as error:
        if error.file or len(error.place) != 1 or str(error.place[0]).startswith("-"):
            raise
        raise refusal(error.cause, flags.dashed(str(error.place[0]))) from None
