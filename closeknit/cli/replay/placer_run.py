"""What `simulate` does with its flags under placers. It is imported only when the command runs."""

import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from dataclasses import fields
from pathlib import Path
from typing import Any

from closeknit.adapters.core.files import save
from closeknit.cli import progress, streams
from closeknit.cli.flags import Number, Text
from closeknit.cli.loading import load_round
from closeknit.models.words import counted, some
from closeknit.planning.replay.study import PlacerStudy, sweep_of
from closeknit.planning.replay.sweep import PlacerSweep, SweptReplays
from closeknit.report.placer_results import PlacerResults
from closeknit.report.spreadsheet import rows_csv
from closeknit.solver.search.cores import cores


def replay(
    given: Mapping[str, Any], processes: Number, dask: Text, folder: Text
) -> tuple[PlacerSweep, SweptReplays]:
    """What a user's placer prints goes to standard error, and stays out of the results."""
    stated = {field.name: given[field.name] for field in fields(PlacerStudy)}
    stated |= {"cluster": load_round(given["cluster"], given["levels"]), "levels": None}
    with redirect_stdout(sys.stderr):
        sweep = sweep_of(PlacerStudy(**stated))
        with progress.bar() as show:
            return sweep, sweep.run(processes or (cores() if sweep.inputs[1:] else 1), dask, folder, show)


def write(
    sweep: PlacerSweep,
    swept: SweptReplays,
    output: str,
    everything: bool,
    jobs_csv: Path | None,
    report: Path | None,
) -> None:
    whole = PlacerResults(sweep, swept)
    if report:
        whole.save(report)
    if jobs_csv:
        save(jobs_csv, rows_csv(whole.jobs()).encode())
    if output == "table":
        streams.emit(whole.table(everything), for_a_person=True)
        return
    if refused := list(dict.fromkeys(one.job for run in swept.results for one in run.figures.refused)):
        streams.warn(f"{counted(len(refused), 'job')} never finished: {some(refused)}")
    streams.emit(whole.json() if output == "json" else rows_csv(whole.figures()))
