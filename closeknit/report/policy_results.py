"""What the runs of a study came to, in each form that it can be had in."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from closeknit.models.arguments import checked
from closeknit.policies.replay.result import ComparedFigures, RunResult
from closeknit.policies.replay.study import Runs, Study, runs_of
from closeknit.policies.replay.sweep import sweep
from closeknit.report.content.policies import account_of
from closeknit.report.html.savable import SavablePage
from closeknit.report.terminal.replay import outcome_view
from closeknit.report.terminal.screen import Blocks, heading, render, table

_KEYS = ("policy", "placer", "load", "seed")
_SIDE_BY_SIDE = 3
"""More lines than these go down the screen."""


@checked
def compare_policies(
    *, processes: int = 1, dask: str | None = None, sweep_dir: str | Path | None = None, **study: Any
) -> "PolicyResults":
    """`closeknit simulate --policy`, with its flags as keywords. After Ctrl-C, the runs that are finished.

    A keyword has `_` for a flag's `-`, and takes a list where the flag does. It uses one process unless
    `processes` or `dask` is given, and takes `sweep_dir` but no checkpoints. The result prints as the table,
    and has `figures()` and `jobs()` as rows, `json()`, `html()` and `save(path)`. A notebook displays it.
    """
    runs = runs_of(Study(**study))
    results = [result for result in sweep(runs.setups, processes, dask, sweep_dir) if result]
    if not results:
        raise KeyboardInterrupt
    return PolicyResults(runs, results)


class PolicyResults(SavablePage):
    def __init__(self, runs: Runs, results: Sequence[RunResult]) -> None:
        self._runs, self._results = runs, results
        self._account = account_of(runs, results)

    def figures(self) -> list[dict[str, Any]]:
        """A row for each run."""
        rows = (result.figures.model_dump(exclude={"refused"}) for result in self._results)
        return [{name: row[name] for name in _KEYS} | row for row in rows]

    def jobs(self) -> list[dict[str, Any]]:
        """A row for each measured job of each run. Times are seconds."""
        return [
            {name: getattr(result.figures, name) for name in _KEYS}
            | {"job": record.name, "type": job.job_type, "gpus": record.gpus, "arrival": record.arrival}
            | {"start": record.start, "end": record.end, "jct": (record.end or 0) - record.arrival}
            | {"waited": record.waited, "ran": record.ran, "rho": job.rho, "cost": job.cost}
            | {"deadline": job.deadline, "missedDeadline": None if job.deadline is None else int(job.late)}
            for result in self._results
            for record, job in zip(result.records, result.fates, strict=True)
        ]

    def json(self) -> str:
        first, *others = (result.figures for result in self._results)
        whole = ComparedFigures(**dict(first), synthetic=self._runs.synthetic, compared=tuple(others))
        return whole.model_dump_json(indent=2) + "\n"

    def html(self) -> str:
        """One page that needs no network."""
        from closeknit.report.html.replays import replay_page

        return replay_page(self._account)

    def __repr__(self) -> str:
        return render(self._view())

    def _view(self) -> Blocks:
        groups, metrics = self._account.groups, self._account.metrics
        yield heading(self._account.subject)
        cells = [["", *(metric.label for metric in metrics)]]
        cells += [[one.label, *map(one.spelled, metrics)] for one in groups]
        if len(groups) <= _SIDE_BY_SIDE:
            cells = [list(line) for line in zip(*cells, strict=True)]
        yield table(*cells[0], numbers=cells[0][1:], rows=cells[1:])
        yield from outcome_view(self._account)
