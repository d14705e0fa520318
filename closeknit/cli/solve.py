import re
import time
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from closeknit.cli import streams
from closeknit.cli.parameters import Everything, Files, Levels, ReportFile, TimeLimit, seconds

if TYPE_CHECKING:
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
        from closeknit.solver.supervisor import warm_up

        warm_up()  # the child process loads the solvers while this one reads

    from closeknit.cli.loading import load_with_parts
    from closeknit.models import InputError
    from closeknit.models.errors import unknown

    limit = _check_flags(time_limit, effort, seed)
    if gang is not None and output not in (Output.hostfile, Output.nodelist, Output.manifests):
        raise InputError("goes with -o hostfile, -o nodelist or -o manifests", ("--gang",))
    round, parts = load_with_parts(files, levels)
    if gang is not None and gang not in (names := [one.name for one in round.gangs]):
        raise InputError(unknown("gang", gang, names), ("--gang",))
    stated = {name: value for name, value in [("effort", effort), ("seed", seed)] if value is not None}
    round = round.model_copy(update={"options": round.options.model_copy(update=stated)})

    from closeknit.solver.pipeline import Solver

    began = time.perf_counter()
    prepared = Solver(round)
    if export_model is not None:
        paused = time.perf_counter()
        prepared.export_model(export_model)
        began += time.perf_counter() - paused
    plan = prepared.solve(time_limit=limit, milp_solver=solver)
    took = time.perf_counter() - began

    for warning in plan.warnings:
        streams.warn(warning)
    if output is Output.table:
        from closeknit.report.plan_view import plan_view
        from closeknit.report.screen import render

        streams.emit(render(plan_view(round, plan, took, everything)), for_a_person=True)
    elif output in (Output.hostfile, Output.nodelist):
        _emit_hosts(round, plan, gang, output)
    elif output is Output.manifests:
        from closeknit.adapters.kubernetes.placed import write_manifests

        _warn_of_waiting(plan, gang, "manifests")
        streams.emit(write_manifests(round, plan, parts, gang))
    else:
        from closeknit.adapters.writers.documents import write_plan

        streams.emit(write_plan(plan, "json" if output is Output.json else "yaml"))
    if report is not None:
        from closeknit.report.html.report import Report

        Report(round, plan).save(report)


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


def _emit_hosts(round: "Round", plan: "Plan", gang: str | None, output: Output) -> None:
    from closeknit.adapters.writers.hostfile import write_hostfile
    from closeknit.adapters.writers.slurm import write_node_lists

    _warn_of_waiting(plan, gang, "hosts")
    hosts = (write_hostfile if output is Output.hostfile else write_node_lists)(round, plan, gang)
    for eviction in plan.evictions if not hosts else ():
        if eviction.gang == gang:
            streams.warn(f"{gang} is preempted, so it has no hosts")
    streams.emit(hosts)


def _warn_of_waiting(plan: "Plan", gang: str | None, output: str) -> None:
    waiting = [one for one in plan.unplaced if gang in (None, one.gang)]
    if waiting:
        others = f" ({len(waiting) - 1:,} more wait too)" if len(waiting) > 1 else ""
        streams.warn(f"{waiting[0].gang} waits, so it has no {output}: {waiting[0].message}{others}")
