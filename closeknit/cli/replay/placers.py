from pathlib import PurePath
from typing import Annotated, Literal

import typer

from closeknit import defaults
from closeknit.cli import flags
from closeknit.cli.flags import Number, Text, Texts, count, option, span, writing

_PLACERS, _BESIDE_A_RECORD = "solver,best-fit", "solver,slurm"
_CHOICES = "solver, best-fit, slurm, ip-sort, node-score, a list, or all."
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
    load: Annotated[Text, option("SHARE", "Scale arrivals to this share of the GPUs.", default=_LOAD)] = None,
    placer: Annotated[
        Texts, option("NAME", _CHOICES, default=f"{_PLACERS}, or for sacct {_BESIDE_A_RECORD}")
    ] = None,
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
    seed: Annotated[Number, count("Of the search, and of all that is drawn.", 0)] = None,
    levels: flags.Levels = None,
    output: Annotated[flags.TableOrJson, writing("it")] = "table",
    everything: flags.Everything = False,
    report: flags.ReportFile = None,
) -> None:
    """Replay a trace of jobs, under the solver and under other schedulers."""
    from closeknit.cli.replay import placer_run
    from closeknit.planning.replay.assumptions import with_estimates, with_movable
    from closeknit.planning.replay.recorded import has_starts
    from closeknit.report.content.placers import Workload

    flags.check_standard_input(*cluster, trace, faults)
    placers = placer_run.placers(placer or ())
    stated = flags.durations(patience=patience, starvation_after=starvation_after, min_runtime=min_runtime)
    stated |= flags.durations(restart_hold=restart_hold)
    options = stated | {"move_budget": move_budget, "effort": effort, "seed": seed}
    round = placer_run.with_spares(placer_run.cluster(cluster, levels, options), flags.spares(spares))
    times = flags.durations(
        checkpoint_time=checkpoint_time,
        startup_time=startup_time,
        checkpoint_every=checkpoint_every,
        fail_every=fail_every,
        repair_time=repair_time,
    )
    if slowdown is not None:
        round = round.with_options(slowdown=placer_run.slowdown(round, "--slowdown", slowdown))
    conditions = placer_run.conditions(round, actual_slowdown, times)
    listed, first_date = placer_run.jobs(round, trace, synthetic, jobs, load)
    conditions = placer_run.with_faults(conditions, round, faults, first_date)
    listed = with_estimates(listed, estimates, round.options.seed) if estimates else listed
    listed = with_movable(listed, movable == "all") if movable else listed
    workload = Workload(listed, trace and PurePath(trace).name, synthetic, scaled=bool(load or synthetic))
    placers = placers or placer_run.placers([_BESIDE_A_RECORD if has_starts(listed) else _PLACERS])
    placer_run.compare(round, workload, conditions, placers, output, everything, report)
