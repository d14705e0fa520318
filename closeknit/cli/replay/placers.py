from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from closeknit.cli import progress, streams
from closeknit.cli.flags import Everything, Levels, ReportFile, TableOrJson

if TYPE_CHECKING:
    from closeknit.models import Round
    from closeknit.models.trace import Job
    from closeknit.planning.replay.simulation import Conditions


class Estimates(StrEnum):
    exact = "exact"
    wrong = "wrong"
    none = "none"


class Movable(StrEnum):
    all = "all"
    none = "none"


def _flag(metavar: str, help: str, *names: str, **limits: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False, **limits)


def _count(help: str) -> Any:
    return _flag("N", help, min=0, max=2**62)


def simulate(
    cluster: Annotated[list[str], _flag("FILE", "The cluster. Several files merge.", "--cluster", "-c")],
    trace: Annotated[
        str | None,
        _flag("FILE", "A plain CSV, sacct's output, or Philly's or Alibaba's list.", "--trace", "-t"),
    ] = None,
    synthetic: Annotated[str | None, _flag("MIX", "In place of a trace: llm, seren or kalos.")] = None,
    jobs: Annotated[
        int | None,
        _flag("N", "Only the first N jobs. [default: all, or 1000 synthetic]", min=1, max=2_000_000),
    ] = None,
    load: Annotated[
        str | None,
        _flag("SHARE", "Scale arrivals to this share of the GPUs. [default: none, or 85% synthetic]"),
    ] = None,
    placer: Annotated[
        list[str] | None,
        _flag(
            "NAME", "solver, best-fit, slurm, ip-sort, node-score, a list, or all. [default: solver,best-fit]"
        ),
    ] = None,
    estimates: Annotated[Estimates | None, typer.Option(help="In place of the trace's estimates.")] = None,
    movable: Annotated[Movable | None, typer.Option(help="In place of what the trace says.")] = None,
    slowdown: Annotated[
        str | None,
        _flag("SHARE", "Time lost at a level with excess hops, or leaf=5%,spine=20%. [default: 10%]"),
    ] = None,
    checkpoint_time: Annotated[str | None, _flag("S", "To save a job that moves. [default: 1m]")] = None,
    startup_time: Annotated[str | None, _flag("S", "To start a job again. [default: 2m]")] = None,
    checkpoint_every: Annotated[
        str | None, _flag("S", "The most that a failure loses. [default: 30m]")
    ] = None,
    fail_every: Annotated[str | None, _flag("S", "Mean time until a node fails. [default: never]")] = None,
    repair_time: Annotated[str | None, _flag("S", "Until a failed node returns. [default: 1h]")] = None,
    patience: Annotated[str | None, _flag("S", "The solver's options.patience.")] = None,
    starvation_after: Annotated[str | None, _flag("S", "The solver's options.starvationAfter.")] = None,
    min_runtime: Annotated[str | None, _flag("S", "The solver's options.minRuntime.")] = None,
    move_budget: Annotated[int | None, _count("The solver's options.moveBudget.")] = None,
    effort: Annotated[int | None, _count("The work of each solve. 0 is greedy alone. [default: 5]")] = None,
    seed: Annotated[int | None, _count("Of the search, and of all that is drawn. [default: 0]")] = None,
    levels: Levels = None,
    output: Annotated[
        TableOrJson, typer.Option("--output", "-o", help="How to write it.")
    ] = TableOrJson.table,
    everything: Everything = False,
    report: ReportFile = None,
) -> None:
    """Replay a trace of jobs, under the solver and under other schedulers."""
    from closeknit.cli.replay import placer_inputs as flags

    placers = flags.placers(placer)
    stated = flags.durations(patience=patience, starvation_after=starvation_after, min_runtime=min_runtime)
    round = flags.cluster(
        cluster, levels, stated | {"move_budget": move_budget, "effort": effort, "seed": seed}
    )
    times = flags.durations(
        checkpoint_time=checkpoint_time,
        startup_time=startup_time,
        checkpoint_every=checkpoint_every,
        fail_every=fail_every,
        repair_time=repair_time,
    )
    conditions = flags.conditions(round, slowdown, times)
    listed = _assuming(
        flags.jobs(round, trace, synthetic, jobs, load), estimates, movable, round.options.seed
    )
    _compare(round, listed, conditions, placers, output, everything, report)


def _assuming(
    jobs: "list[Job]", estimates: Estimates | None, movable: Movable | None, seed: int
) -> "list[Job]":
    from closeknit.planning.replay.assumptions import with_estimates, with_movable

    jobs = with_estimates(jobs, estimates.value, seed) if estimates else jobs
    return with_movable(jobs, movable is Movable.all) if movable else jobs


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
    for warning in dict.fromkeys(warning for outcome in outcomes for warning in outcome.warnings):
        streams.warn(warning)
    if report:
        from closeknit.report.html.replays import save_placers

        save_placers(report, outcomes, sum(node_gpus(round)), conditions)
    if output is TableOrJson.json:
        if refused := list(dict.fromkeys(refusal.job for run in runs for refusal in run.refused)):
            streams.warn(f"{counted(len(refused), 'job')} never finished: {some(refused)}")
        streams.emit(
            PlacerComparison(**dict(runs[0]), compared=tuple(runs[1:])).model_dump_json(indent=2) + "\n"
        )
        return
    from closeknit.report.terminal.replay import replay_view
    from closeknit.report.terminal.screen import render

    gpus, offered = sum(node_gpus(round)), offered_gpus(jobs)
    view = replay_view(runs, gpus, offered and offered / gpus, conditions, everything)
    streams.emit(render(view), for_a_person=True)
