"""A progress bar on standard error. A log gets a line now and then."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_LINE_EVERY = 30
"""Seconds."""


@contextmanager
def bar() -> Iterator[Callable[[int, int, str], None]]:
    """Yields a function of how many steps are done, of how many, and what comes next."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    from closeknit.report.terminal.screen import printable

    console = Console(stderr=True)
    if not console.is_terminal:
        last = time.monotonic()

        def log(done: int, total: int, what: str) -> None:
            nonlocal last
            if time.monotonic() - last >= _LINE_EVERY:
                last = time.monotonic()
                print(f"{done:,} of {total:,}: {printable(what)}", file=sys.stderr, flush=True)

        yield log
        return
    columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(
        *columns,
        TextColumn("{task.description}", markup=False),
        console=console,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
    ) as shown:
        task = shown.add_task("", total=None)
        yield lambda done, total, what: shown.update(
            task, completed=done, total=total, description=printable(what)
        )
