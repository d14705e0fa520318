"""What `simulate --policy` does with its flags. It is imported only when the command runs."""

from pathlib import Path

from closeknit.adapters.core.files import save
from closeknit.cli import progress, streams
from closeknit.cli.flags import Number, Text, refusal
from closeknit.policies.replay.result import RunResult
from closeknit.policies.replay.run import Checkpointing, run
from closeknit.policies.replay.study import Runs
from closeknit.policies.replay.sweep import sweep
from closeknit.report.policy_results import PolicyResults
from closeknit.report.spreadsheet import rows_csv
from closeknit.solver.search.cores import cores


def checkpointing(runs: Runs, file: Text, threshold: Number, swept: Text) -> Checkpointing | None:
    jobs = len(runs.setups[0].jobs)
    if threshold is not None and file is None:
        raise refusal("needs a --checkpoint-file to write", "checkpoint_threshold")
    if threshold is not None and not 0 <= threshold < jobs:
        raise refusal(f"the trace's jobs are 0 to {jobs - 1}, not {threshold}", "checkpoint_threshold")
    if file is not None and (len(runs.setups) > 1 or swept):
        raise refusal("is for a single run. A sweep resumes from its --sweep-dir.", "checkpoint_file")
    return None if file is None else Checkpointing(file, threshold)


def run_all(
    runs: Runs, saving: Checkpointing | None, processes: Number, dask: Text, folder: Text
) -> list[RunResult]:
    with progress.bar() as show:
        if len(runs.setups) == 1 and dask is None and folder is None:
            return [run(runs.setups[0], saving, show)]
        return list(filter(None, sweep(runs.setups, processes or cores(), dask, folder, show)))


def write(
    runs: Runs, outcomes: list[RunResult], output: str, jobs_csv: Path | None, report: Path | None
) -> None:
    whole = PolicyResults(runs, outcomes)
    streams.warn(*dict.fromkeys(warning for outcome in outcomes for warning in outcome.warnings))
    if output == "table":
        streams.emit(repr(whole), for_a_person=True)
    else:
        streams.emit(whole.json() if output == "json" else rows_csv(whole.figures()))
    if jobs_csv:
        save(jobs_csv, rows_csv(whole.jobs()).encode())
    if report:
        whole.save(report)
