"""The runs of a study of policies, as the tasks of a sweep."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from closeknit.planning.sweep.tasks import Progress, SweepTask, run_tasks
from closeknit.policies.replay.result import RunResult
from closeknit.policies.replay.run import run
from closeknit.policies.replay.setup import Setup


def sweep(
    setups: Sequence[Setup],
    processes: int = 1,
    dask: str | None = None,
    folder: str | Path | None = None,
    progress: Progress = lambda *_: None,
) -> list[RunResult | None]:
    """In the order of `setups`. After Ctrl-C, those that are not finished are `None`."""
    tasks = [SweepTask(partial(run, one), partial(_inputs, one), one.is_built_in) for one in setups]
    return run_tasks(tasks, RunResult, processes, dask, folder, progress)


def _inputs(setup: Setup) -> tuple[object, ...]:
    return setup.fingerprints(), setup.policy_name, setup.window, setup.load
