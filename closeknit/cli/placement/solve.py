import re
import time
from collections.abc import Callable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from closeknit.cli import streams
from closeknit.cli.flags import Everything, Files, Levels, ReportFile, TimeLimit, seconds

if TYPE_CHECKING:
    from closeknit.adapters.core.source import Part
    from closeknit.models import Plan, Round

_ZERO = re.compile(r"[0.]+[a-z]*")
_MAX_COUNT = 2**62


class Output(StrEnum):
    table = "table"
    json = "json"
    yaml = "yaml"
    hostfile = "hostfile"
    nodelist = "nodelist"
    manifests = "manifests"


_PLACES = (Output.hostfile, Output.nodelist, Output.manifests)


def solve(
    files: Files,
    time_limit: TimeLimit = None,
    effort: Annotated[
        int | None,
        typer.Option(metavar="N", help="Count work in place of time, so that one input gives one plan."),
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Seed of the search. [default: 0]")] = None,
    output: Annotated[Output, typer.Option("--output", "-o", help="How to write the plan.")] = Output.table,
    gang: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="In a hostfile, node list or manifests, only this gang."),
    ] = None,
    after_evictions: Annotated[
        bool, typer.Option("--after-evictions", help="In those, also the places that a victim still holds.")
    ] = False,
    everything: Everything = False,
    report: ReportFile = None,
    export_model: Annotated[
        Path | None, typer.Option(metavar="F.mps|F.lp", help="Also write the MILP, for another solver.")
    ] = None,
    solver: Annotated[
        str | None, typer.Option(metavar="NAME", help="Run the MILP on this solver, through PuLP.")
    ] = None,
    levels: Levels = None,
) -> None:
    """Decide which waiting gangs start, where, and what makes room for them."""
    in_process = effort is not None if time_limit is None else _ZERO.fullmatch(time_limit)
    if not in_process:
        from closeknit.solver.process.supervisor import warm_up

        warm_up()  # the child process loads the solvers while this one reads

    from closeknit.adapters.read import faults_in
    from closeknit.cli.loading import load_with_parts, with_search
    from closeknit.models import InputError
    from closeknit.models.errors import unknown

    limit = _check_flags(time_limit, effort, seed)
    if (gang is not None or after_evictions) and output not in _PLACES:
        flag = "--after-evictions" if gang is None else "--gang"
        raise InputError("goes with -o hostfile, -o nodelist or -o manifests", (flag,))
    round, parts = load_with_parts(files, levels)
    if gang is not None and gang not in (names := [one.name for one in round.gangs]):
        raise InputError(unknown("gang", gang, names), ("--gang",))
    round = with_search(round, effort, seed)

    from closeknit.solver.api import Solver

    began = time.perf_counter()
    prepared = Solver(round)
    with faults_in(lambda: parts):
        if export_model is not None:
            paused = time.perf_counter()
            prepared.export_model(export_model)
            began += time.perf_counter() - paused
        plan = prepared.solve(time_limit=limit, milp_solver=solver)
    took = time.perf_counter() - began

    for warning in plan.warnings:
        streams.warn(warning)
    starts = True
    if output is Output.table:
        from closeknit.report.terminal.plan import plan_view
        from closeknit.report.terminal.screen import render

        streams.emit(render(plan_view(round, plan, took, everything)), for_a_person=True)
    elif output in _PLACES:
        from closeknit.cli.placement.launch import emit_places

        starts = emit_places(round, plan, gang, after_evictions, _writer(round, parts, gang, output))
    else:
        from closeknit.adapters.writers.documents import write_plan

        streams.emit(write_plan(plan, "json" if output is Output.json else "yaml"))
    if report is not None:
        from closeknit.report.html.report import Report

        Report(round, plan).save(report)
    if not starts:
        raise typer.Exit(streams.NOT_STARTED)


def _check_flags(time_limit: str | None, effort: int | None, seed: int | None) -> float | None:
    """The time limit in seconds, if the flags are sound."""
    from closeknit.models import InputError

    for flag, count in [("--effort", effort), ("--seed", seed)]:
        if count is not None and not 0 <= count <= _MAX_COUNT:
            raise InputError(f"must be between 0 and 2^62, not {count}", (flag,))
    limit = seconds(time_limit)
    if limit is not None and effort is not None:
        streams.warn("--time-limit overrides --effort")
    return limit


def _writer(
    round: "Round", parts: "Sequence[Part]", gang: str | None, output: Output
) -> "Callable[[Plan], str]":
    if output is Output.manifests:
        from closeknit.adapters.kubernetes.files.placed import write_manifests

        return lambda plan: write_manifests(round, plan, parts, gang)

    from closeknit.adapters.writers.hostfile import write_hostfile
    from closeknit.adapters.writers.slurm import write_node_lists

    write = write_hostfile if output is Output.hostfile else write_node_lists
    return lambda plan: write(round, plan, gang)
