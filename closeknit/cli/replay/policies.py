"""`simulate --policy`. Gavel's flags keep their spellings, beside ours."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from closeknit import defaults
from closeknit.cli import progress, streams
from closeknit.cli.flags import (
    Number,
    ReportFile,
    Text,
    Texts,
    dashed,
    durations,
    option,
    refusal,
    span,
    spelt,
    switch,
    writing,
)

if TYPE_CHECKING:
    from closeknit.policies.replay.result import RunResult
    from closeknit.policies.replay.run import Checkpointing
    from closeknit.policies.replay.study import Runs


def flag(names: str, metavar: str, help: str, **more: Any) -> Any:
    return option(metavar, help, *names.split(), **more)


TRACE = "--trace --trace_file --trace-file -t"
CLUSTER = "--cluster --cluster_spec --cluster-spec -c"
THROUGHPUTS = flag("--throughputs-file --throughputs_file", "FILE", "Steps a second, in Gavel's layout.")
PRICES = option("LIST", "Of a GPU-hour: h100=3,a100=1.5.")


def simulate_policies(
    policy: Annotated[
        Texts, flag("--policy -p", "NAME", "A policy, a list, or all.", default=defaults.REPLAY_POLICY)
    ] = None,
    cluster: Annotated[Texts, flag(CLUSTER, "C", "4:0:0, h100=64,a100=128, or files, which merge.")] = None,
    trace: Annotated[Text, flag(TRACE, "FILE", "Gavel's, or any other. [default: synthetic]")] = None,
    throughputs_file: Annotated[Text, THROUGHPUTS] = None,
    synthetic: Annotated[Text, option("MIX", "single, multi or full. [default: single]")] = None,
    jobs: Annotated[
        Number, option("N", "Only the first N.", default=f"all, or {defaults.POLICY_JOBS} synthetic")
    ] = None,
    load: Annotated[Texts, option("LIST", "Scale arrivals to these: 60%,90%, or 6/h.")] = None,
    seed: Annotated[Texts, option("LIST", "Such as 123, 1,5,9 or 0-9. [default: 0]")] = None,
    placer: Annotated[Texts, option("LIST", "What places each round on nodes. [default: solver]")] = None,
    effort: Annotated[
        Number, option("N", "The solver's work in a round.", default=defaults.REPLAY_EFFORT)
    ] = None,
    num_gpus_per_server: Annotated[
        Text, flag("--num-gpus-per-server --num_gpus_per_server", "C", "Make nodes of counts: 8, or 8:4:4.")
    ] = None,
    prices: Annotated[Text, PRICES] = None,
    slo: Annotated[float | None, option("X", "A deadline of X run times for jobs with none.")] = None,
    time_per_iteration: Annotated[
        Text,
        flag(
            "--time-per-iteration --time_per_iteration",
            "S",
            "The length of a round.",
            default=spelt(defaults.ROUND),
        ),
    ] = None,
    solve_every: Annotated[Text, span("Least time between solves.", defaults.SOLVE_EVERY)] = None,
    window_start: Annotated[
        Number, flag("--window-start --window_start -s", "JOB", "The first job that is measured.")
    ] = None,
    window_end: Annotated[
        Number, flag("--window-end --window_end -e", "JOB", "The first that is not.")
    ] = None,
    gavel_compatible: Annotated[
        bool, switch("--gavel-compatible", "Reproduce Gavel's defects, and so its figures.")
    ] = False,
    checkpoint_threshold: Annotated[
        Number,
        flag("--checkpoint-threshold --checkpoint_threshold", "JOB", "Save the run when this job comes."),
    ] = None,
    checkpoint_file: Annotated[
        Text,
        flag("--checkpoint-file --checkpoint_file", "FILE", "Where to. With no threshold, resume from it."),
    ] = None,
    sweep_dir: Annotated[Text, option("DIR", "Keep finished runs here, and resume from it.")] = None,
    processes: Annotated[Number, option("N", "For a sweep. [default: one a core]", min=1, max=1024)] = None,
    dask: Annotated[Text, option("ADDRESS", "Run on this Dask cluster.")] = None,
    output: Annotated[Literal["table", "json", "csv"], writing("the figures")] = "table",
    jobs_csv: Annotated[Path | None, option("F.csv", "Also write a row for each job.")] = None,
    report: ReportFile = None,
) -> None:
    """Replay a trace in rounds, under policies that decide who runs on which type of GPU."""
    from closeknit.policies.replay.study import Study, runs_of

    _check_folders(jobs_csv, checkpoint_file)
    with errors_at_flags():
        stated: dict[str, Any] = durations(time_per_iteration=time_per_iteration, solve_every=solve_every)
        study = Study(
            **stated,
            policy=_split(policy) or Study.policy,
            cluster=cluster or Study.cluster,
            trace=trace,
            throughputs_file=throughputs_file,
            synthetic=synthetic,
            jobs=jobs,
            load=_split(load),
            seed=_seeds(_split(seed)),
            placer=_split(placer),
            num_gpus_per_server=num_gpus_per_server,
            effort=effort,
            prices=prices,
            slo=slo,
            window_start=window_start,
            window_end=window_end,
            gavel_compatible=gavel_compatible,
        )
        runs = runs_of(study)
        checkpointing = _checkpointing(runs, checkpoint_file, checkpoint_threshold, sweep_dir or dask)
        outcomes = _outcomes(runs, checkpointing, processes, dask, sweep_dir)
    if outcomes:
        _write(runs, outcomes, output, jobs_csv, report)
    if left := len(runs.setups) - len(outcomes):
        advice = (
            "The same command goes on from here." if sweep_dir else "With --sweep-dir, a sweep can resume."
        )
        streams.warn(f"interrupted, with {left} of {len(runs.setups)} runs not finished. {advice}")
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
        raise refusal(error.cause, dashed(str(error.place[0]))) from None


def _split(lists: Texts) -> list[str]:
    return [name.strip() for text in lists or () for name in text.strip(", ").split(",")]


def _seeds(texts: list[str]) -> list[int]:
    from closeknit.models.errors import quoted
    from closeknit.policies.replay.study import MAX_RUNS

    seeds: list[int] = []
    for text in texts:
        match = re.fullmatch(r"([0-9]{1,18})(?:-([0-9]{1,18}))?", text)
        named = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if not named:
            raise refusal(f"must be a whole number, or a range such as 0-9, not {quoted(text)}", "seed")
        seeds += named[: MAX_RUNS + 1 - min(len(seeds), MAX_RUNS)]
    return seeds


def _check_folders(*paths: str | Path | None) -> None:
    """Before the runs, which may be long."""
    from closeknit.models import InputError

    for path in map(Path, filter(None, paths)):
        if path.is_dir() or not path.parent.is_dir():
            raise InputError("is a folder" if path.is_dir() else "there is no such folder", file=str(path))


def _checkpointing(runs: "Runs", file: Text, threshold: Number, swept: Text) -> "Checkpointing | None":
    from closeknit.policies.replay.run import Checkpointing

    jobs = len(runs.setups[0].jobs)
    if threshold is not None and file is None:
        raise refusal("needs a --checkpoint-file to write", "checkpoint_threshold")
    if threshold is not None and not 0 <= threshold < jobs:
        raise refusal(f"the trace's jobs are 0 to {jobs - 1}, not {threshold}", "checkpoint_threshold")
    if file is not None and (len(runs.setups) > 1 or swept):
        raise refusal("is for a single run. A sweep resumes from its --sweep-dir.", "checkpoint_file")
    return None if file is None else Checkpointing(file, threshold)


def _outcomes(
    runs: "Runs", checkpointing: "Checkpointing | None", processes: Number, dask: Text, folder: Text
) -> "list[RunResult]":
    from closeknit.policies.replay.run import run
    from closeknit.policies.replay.sweep import sweep
    from closeknit.solver.search.cores import cores

    if processes and dask is not None:
        raise refusal("are local ones, and --dask is given", "processes")
    with progress.bar() as show:
        if len(runs.setups) == 1 and dask is None and folder is None:
            return [run(runs.setups[0], checkpointing, show)]
        return [
            outcome for outcome in sweep(runs.setups, processes or cores(), dask, folder, show) if outcome
        ]


def _write(
    runs: "Runs", outcomes: "list[RunResult]", output: str, jobs_csv: Path | None, report: Path | None
) -> None:
    from closeknit.adapters.core.files import save
    from closeknit.report.policy_results import PolicyResults
    from closeknit.report.spreadsheet import rows_csv

    results = PolicyResults(runs, outcomes)
    streams.warn(*dict.fromkeys(warning for outcome in outcomes for warning in outcome.warnings))
    if output == "table":
        streams.emit(repr(results), for_a_person=True)
    else:
        streams.emit(results.json() if output == "json" else rows_csv(results.figures()))
    if jobs_csv:
        save(jobs_csv, rows_csv(results.jobs()).encode())
    if report:
        results.save(report)
