from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from closeknit import defaults
from closeknit.cli import progress, streams
from closeknit.cli.flags import (
    Everything,
    Levels,
    Number,
    ReportFile,
    TableOrJson,
    Text,
    Texts,
    count,
    durations,
    option,
    span,
    writing,
)

if TYPE_CHECKING:
    from closeknit.models import Round
    from closeknit.models.trace import Job
    from closeknit.planning.replay.simulation import Conditions


_PLACERS = "solver,best-fit"
_SLOWDOWN = "Time lost at a level with excess hops, or leaf=5%,spine=20%."


def simulate(
    cluster: Annotated[list[str], option("FILE", "The cluster. Several files merge.", "--cluster", "-c")],
    trace: Annotated[
        Text, option("FILE", "A plain CSV, sacct's output, or Philly's or Alibaba's list.", "--trace", "-t")
    ] = None,
    synthetic: Annotated[Text, option("MIX", "In place of a trace: llm, seren or kalos.")] = None,
    jobs: Annotated[
        Number,
        option(
            "N",
            "Only the first N jobs.",
            default=f"all, or {defaults.PLACER_JOBS} synthetic",
            min=1,
            max=2_000_000,
        ),
    ] = None,
    load: Annotated[
        Text,
        option(
            "SHARE",
            "Scale arrivals to this share of the GPUs.",
            default=f"none, or {defaults.PLACER_LOAD:.0%} synthetic",
        ),
    ] = None,
    placer: Annotated[
        Texts,
        option("NAME", "solver, best-fit, slurm, ip-sort, node-score, a list, or all.", default=_PLACERS),
    ] = None,
    estimates: Annotated[
        Literal["exact", "wrong", "none"] | None, typer.Option(help="In place of the trace's estimates.")
    ] = None,
    movable: Annotated[
        Literal["all", "none"] | None, typer.Option(help="In place of what the trace says.")
    ] = None,
    slowdown: Annotated[Text, option("SHARE", _SLOWDOWN, default=f"{defaults.SLOWDOWN:.0%}")] = None,
    checkpoint_time: Annotated[Text, span("To save a job that moves.", defaults.CHECKPOINT_TIME)] = None,
    startup_time: Annotated[Text, span("To start a job again.", defaults.STARTUP_TIME)] = None,
    checkpoint_every: Annotated[
        Text, span("The most that a failure loses.", defaults.CHECKPOINT_EVERY)
    ] = None,
    fail_every: Annotated[Text, option("S", "Mean time until a node fails.", default="never")] = None,
    repair_time: Annotated[Text, span("Until a failed node returns.", defaults.REPAIR_TIME)] = None,
    patience: Annotated[Text, span("The solver's options.patience.")] = None,
    starvation_after: Annotated[Text, span("The solver's options.starvationAfter.")] = None,
    min_runtime: Annotated[Text, span("The solver's options.minRuntime.")] = None,
    move_budget: Annotated[Number, count("The solver's options.moveBudget.")] = None,
    effort: Annotated[
        Number, count("The work of each solve. 0 is greedy alone.", defaults.REPLAY_EFFORT)
    ] = None,
    seed: Annotated[Number, count("Of the search, and of all that is drawn.", 0)] = None,
    levels: Levels = None,
    output: Annotated[TableOrJson, writing("it")] = "table",
    everything: Everything = False,
    report: ReportFile = None,
) -> None:
    """Replay a trace of jobs, under the solver and under other schedulers."""
    from closeknit.cli.replay import placer_inputs as inputs
    from closeknit.planning.replay.assumptions import with_estimates, with_movable

    placers = inputs.placers(placer or [_PLACERS])
    stated = durations(patience=patience, starvation_after=starvation_after, min_runtime=min_runtime)
    round = inputs.cluster(
        cluster, levels, stated | {"move_budget": move_budget, "effort": effort, "seed": seed}
    )
    times = durations(
        checkpoint_time=checkpoint_time,
        startup_time=startup_time,
        checkpoint_every=checkpoint_every,
        fail_every=fail_every,
        repair_time=repair_time,
    )
    conditions = inputs.conditions(round, slowdown, times)
    listed = inputs.jobs(round, trace, synthetic, jobs, load)
    listed = with_estimates(listed, estimates, round.options.seed) if estimates else listed
    listed = with_movable(listed, movable == "all") if movable else listed
    _compare(round, listed, conditions, placers, output, everything, report)


def _compare(
    round: "Round",
    jobs: "list[Job]",
    conditions: "Conditions",
    placers: list[str],
    output: TableOrJson,
    everything: bool,
    report: Path | None,
) -> None:
    from closeknit.models.words import counted, some
    from closeknit.planning.replay.assumptions import node_gpus, offered_gpus
    from closeknit.planning.replay.simulation import PlacerComparison, Simulation

    simulation = Simulation(round, jobs, conditions)
    with progress.bar() as show:
        outcomes = [simulation.run(name, show) for name in placers]
    runs = [outcome.figures for outcome in outcomes]
    streams.warn(*dict.fromkeys(warning for outcome in outcomes for warning in outcome.warnings))
    if report:
        from closeknit.report.html.replays import save_placers

        save_placers(report, outcomes, sum(node_gpus(round)), conditions)
    if output == "json":
        if refused := list(dict.fromkeys(refusal.job for run in runs for refusal in run.refused)):
            streams.warn(f"{counted(len(refused), 'job')} never finished: {some(refused)}")
        streams.emit(
            PlacerComparison(**dict(runs[0]), compared=tuple(runs[1:])).model_dump_json(indent=2) + "\n"
        )
        return
    from closeknit.report.terminal.replay import replay_view

    gpus, offered = sum(node_gpus(round)), offered_gpus(jobs)
    view = replay_view(runs, gpus, offered and offered / gpus, conditions, everything)
    streams.show(view)
