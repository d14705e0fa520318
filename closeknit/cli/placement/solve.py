import gc
import re
import time
from pathlib import Path
from typing import Annotated, Literal

import typer

import closeknit
from closeknit.cli import flags, streams
from closeknit.cli.flags import Number, Text, option, refusal, switch, writing

_ZERO = re.compile(r"[0.]+[a-z]*")
_PLACES = ("hostfile", "nodelist", "slurm-hostfile", "manifests")
_Output = Literal["table", "json", "yaml", "hostfile", "nodelist", "slurm-hostfile", "manifests"]


def solve(
    context: typer.Context,
    files: flags.Files,
    time_limit: flags.TimeLimit = None,
    effort: Annotated[
        Number, option("N", "Count work in place of time, so that one input gives one plan.")
    ] = None,
    seed: Annotated[Number, option("N", "Seed of the search.", default=0)] = None,
    output: Annotated[_Output, writing("the plan")] = "table",
    gang: Annotated[Text, option("NAME", "In a hostfile, node list or manifests, only this gang.")] = None,
    after_evictions: Annotated[
        bool, switch("--after-evictions", "In those, also the places that a victim still holds.")
    ] = False,
    everything: flags.Everything = False,
    report: flags.ReportFile = None,
    export_model: Annotated[
        Path | None, option("F.mps|F.lp", "Also write the round as one MILP, for another solver.")
    ] = None,
    read_solution: Annotated[
        Path | None, option("F.sol", "In place of a search, verify another solver's solution of that MILP.")
    ] = None,
    solver: Annotated[Text, option("NAME", "Run the arc-flow model on this solver, through PuLP.")] = None,
    rule: flags.Rules = None,
    levels: flags.Levels = None,
    invalid_gangs: flags.InvalidGangs = None,
) -> None:
    """Decide which waiting gangs start, where, and what makes room for them.

    --time-limit, --effort and --seed override the round's options, and the limit runs from when the input has
    been read. -o json and -o yaml print the plan, as verify reads it.

    -o hostfile has the MPI hosts, in rank order, of each gang that the plan changes, or of the one of --gang.
    If a node comes up twice, give mpirun --map-by seq. -o nodelist has each gang's nodes as a Slurm host
    list, -o slurm-hostfile one gang's tasks for SLURM_HOSTFILE, and -o manifests the placed pods for
    Kubernetes. These four leave out a gang whose room a victim still holds. If the gang of --gang does not
    start, or gangs wait and none starts, they write nothing, and the exit status is 3.
    """
    gc.disable()  # the imports make many objects and no garbage
    context.call_on_close(gc.enable)
    in_process = effort is not None if time_limit is None else _ZERO.fullmatch(time_limit)
    if not in_process and read_solution is None:
        from closeknit.solver.process.supervisor import warm_up

        warm_up()  # the child process loads the solvers while this one reads

    from closeknit.adapters.read import faults_in
    from closeknit.cli.loading import check_gang, load_with_parts
    from closeknit.cli.placement.user_rules import load_rules
    from closeknit.models.defaults import with_options

    for flag, number in [("--effort", effort), ("--seed", seed)]:
        if number is not None and not 0 <= number <= 2**62:
            raise refusal(f"must be between 0 and 2^62, not {number}", flag)
    limit = flags.durations(time_limit=time_limit).get("time_limit")
    if limit is not None and effort is not None:
        streams.warn("--time-limit overrides --effort")
    if (gang is not None or after_evictions) and output not in _PLACES:
        flag = "--after-evictions" if gang is None else "--gang"
        raise refusal("goes with -o hostfile, nodelist, slurm-hostfile or manifests", flag)
    if output == "slurm-hostfile" and gang is None:
        raise refusal("is needed with -o slurm-hostfile, which is for one job", "--gang")
    if read_solution is not None and solver is not None:
        raise refusal("does not go with --read-solution, which runs no search", "--solver")
    rules = load_rules(rule)
    round, parts = load_with_parts(files, levels, invalid_gangs)
    check_gang(round, gang)
    if output in ("nodelist", "slurm-hostfile"):
        from closeknit.cli.placement.launch import check_running_jobs_are_known

        check_running_jobs_are_known(round, parts, output)
    round = with_options(round, effort=effort, seed=seed)

    read_at = time.perf_counter()

    from closeknit.solver.api import Solver

    began = time.perf_counter()
    if limit is None and round.options.effort is None:
        limit = round.options.time_limit
    if limit:  # loading the solver counts, but may not crowd out the search
        limit -= min(began - read_at, limit / 5)
    with faults_in(lambda: parts):
        if export_model is not None:
            paused = time.perf_counter()
            left_out = closeknit.export_model(round, export_model, rules=rules)
            streams.warn(*(f"the exported model leaves out {one}" for one in left_out))
            began += time.perf_counter() - paused
        if read_solution is None:
            plan = Solver(round, rules).solve(time_limit=limit, milp_solver=solver)
        else:
            plan = closeknit.read_solution(round, read_solution, rules=rules)
    took = time.perf_counter() - began

    streams.warn(*plan.warnings)
    starts = True
    if output == "table":
        from closeknit.report.terminal.plan import plan_view

        streams.show(plan_view(round, plan, took, everything))
    elif output in _PLACES:
        from closeknit.cli.placement.launch import emit_places, writer

        starts = emit_places(round, plan, gang, after_evictions, writer(round, parts, gang, output))
    else:
        from closeknit.adapters.writers.documents import write_plan

        streams.emit(write_plan(plan, "json" if output == "json" else "yaml"))
    if report is not None:
        from closeknit.report.html.report import Report

        Report(round, plan).save(report)
    if not starts:
        raise typer.Exit(streams.NOT_STARTED)
