"""Many runs. Those already in a folder are not run again."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Generic

from closeknit.adapters.core.source import SourceLocation
from closeknit.models.errors import InputError
from closeknit.planning.sweep.stored import restore, store
from closeknit.planning.sweep.workers import Result, finishing

Progress = Callable[[int, int, str], None]
"""Is told how much is done, of how much, and what is under way."""


@dataclass(frozen=True)
class SweepTask(Generic[Result]):
    run: Callable[[], Result]
    inputs: Callable[[], tuple[object, ...]]
    """All that the result depends on. Its file is named for them, so one folder can serve any sweeps."""
    is_built_in: bool
    """A user's code can depend on any file or variable, so no fingerprint shows that its run still holds."""


def run_tasks(
    tasks: Sequence[SweepTask[Result]],
    model: type[Result],
    processes: int,
    dask: str | None,
    folder: str | Path | None,
    progress: Progress,
) -> list[Result | None]:
    """In the order of `tasks`. After Ctrl-C, those that are not finished are `None`."""
    paths = [_path(Path(folder), task.inputs()) if folder else None for task in tasks]
    results = [
        _stored(path, model) if path and task.is_built_in else None
        for path, task in zip(paths, tasks, strict=True)
    ]
    left = {number: tasks[number].run for number, done in enumerate(results) if done is None}
    progress(len(tasks) - len(left), len(tasks), "runs")
    with suppress(KeyboardInterrupt), finishing(left, processes, dask) as finished:
        for count, (number, result) in enumerate(finished, len(tasks) - len(left) + 1):
            if path := paths[number]:
                store(path, result)
            results[number] = result
            progress(count, len(tasks), "runs")
    return results


def _path(folder: Path, inputs: tuple[object, ...]) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot be a folder: {str(error.strerror).lower()}", file=str(folder)) from None
    return folder / f"run-{sha256(repr((*inputs, version('closeknit'))).encode()).hexdigest()[:24]}.json"


def _stored(path: Path, model: type[Result]) -> Result | None:
    try:
        return restore(path, model, "run") if path.exists() else None
    except InputError as error:
        SourceLocation(str(path)).warn(f"{error.cause}. It is run again.")
        return None
