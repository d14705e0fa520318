from typing import Annotated, Literal

import typer

from closeknit import defaults
from closeknit.cli import flags
from closeknit.cli.flags import Number, Text, Texts, count, option, span
from closeknit.cli.replay import sweeps

_CHOICES = "solver, best-fit, slurm, ip-sort, node-score, your own as module:function, a list, or all."
_PLACERS = f"{defaults.PLACERS}, or for sacct {defaults.PLACERS_BESIDE_A_RECORD}"
_JOBS = f"all, or {defaults.PLACER_JOBS} synthetic"
_LOAD = f"none, or {defaults.PLACER_LOAD:.0%} synthetic"


def simulate(
    cluster: Annotated[list[str], option("FILE", "The cluster. Several files merge.", "--cluster", "-c")],
    trace: Annotated[
        Text, option("FILE", "A plain CSV, sacct's output, or Philly's or Alibaba's list.", "--trace", "-t")
    ] = None,
    synthetic: Annotated[Text, option("MIX", "In place of a trace: llm, seren or kalos.")] = None,
    jobs: Annotated[
        Number, option("N", "Only the first N jobs.", default=_JOBS, min=1, max=2_000_000)
    ] = None,
    load: Annotated[
        Texts, option("LIST", "Scale arrivals to these shares of the GPUs: 60%,90%.", default=_LOAD)
    ] = None,
    placer: Annotated[Texts, option("NAME", _CHOICES, default=_PLACERS)] = None,
    estimates: Annotated[
        Literal["exact", "wrong", "none"] | None, typer.Option(help="In place of the trace's estimates.")
    ] = None,
    movable: Annotated[
        Literal["all", "none"] | None, typer.Option(help="In place of what the trace says.")
    ] = None,
    slowdown: flags.Slowdown = None,
    actual_slowdown: Annotated[
        Text, option("SHARE", "What jobs lose, where the solver is told otherwise.")
    ] = None,
    checkpoint_time: Annotated[Text, span("To save a job that moves. Without it, a move loses work.")] = None,
    startup_time: Annotated[Text, span("To start a job again.", defaults.STARTUP_TIME)] = None,
    checkpoint_every: Annotated[
        Text, span("The most that a failure loses.", defaults.CHECKPOINT_EVERY)
    ] = None,
    fail_every: Annotated[Text, option("S", "Mean time until a node fails.", default="never")] = None,
    repair_time: Annotated[Text, span("Until a failed node returns.", defaults.REPAIR_TIME)] = None,
    faults: Annotated[Text, option("FILE", "Outages to replay: node,start,end, or InfiniteHBD's.")] = None,
    restart_hold: flags.RestartHold = None,
    spares: flags.SpareNodes = None,
    patience: Annotated[Text, span("The solver's options.patience.")] = None,
    starvation_after: Annotated[Text, span("The solver's options.starvationAfter.")] = None,
    min_runtime: Annotated[Text, span("The solver's options.minRuntime.")] = None,
    move_budget: Annotated[Number, count("The solver's options.moveBudget.")] = None,
    effort: Annotated[
        Number, count("The work of each solve. 0 is greedy alone.", defaults.REPLAY_EFFORT)
    ] = None,
    seed: Annotated[
        Texts, option("LIST", "Of the search, and of all that is drawn: 7, 1,5,9 or 0-9.", default=0)
    ] = None,
    levels: flags.Levels = None,
    sweep_dir: sweeps.SweepDir = None,
    processes: sweeps.Processes = None,
    dask: sweeps.Dask = None,
    output: sweeps.Output = "table",
    jobs_csv: sweeps.JobsCsv = None,
    everything: flags.Everything = False,
    report: flags.ReportFile = None,
) -> None:
    """Replay a trace of jobs, under the solver and under other schedulers."""
    given = locals().copy()
    from closeknit.cli.replay import placer_run

    flags.check_standard_input(*cluster, trace, faults)
    sweeps.check_folders(jobs_csv)
    sweeps.check_workers(processes, dask)
    with sweeps.errors_at_flags():
        sweep, swept = placer_run.replay(given, processes, dask, sweep_dir)
    if swept.results:
        placer_run.write(sweep, swept, output, everything, jobs_csv, report)
    sweeps.exit_if_interrupted(swept.unfinished, sweep.size, sweep_dir)
