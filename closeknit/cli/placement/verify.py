from typing import Annotated

import typer

from closeknit.cli import streams
from closeknit.cli.flags import Everything, Levels, TableOrJson


def verify(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="ROUND... PLAN", help="The round's files, then the plan. - is standard input."
        ),
    ],
    output: Annotated[
        TableOrJson, typer.Option("--output", "-o", help="How to write the verdict.")
    ] = TableOrJson.table,
    everything: Everything = False,
    levels: Levels = None,
) -> None:
    """Check a plan from anywhere against every rule, and score it."""
    from closeknit import check
    from closeknit.adapters.read import read_plan
    from closeknit.cli.loading import load_round
    from closeknit.models import InputError

    if len(files) < 2:
        raise InputError("name the round's files, then the plan: closeknit verify ROUND... PLAN")
    if files.count("-") > 1:
        raise InputError("standard input (-) can be read only once")
    round = load_round(files[:-1], levels)
    verdict = check.verify(round, read_plan(files[-1]))
    for warning in verdict.warnings:
        streams.warn(warning)
    if output is TableOrJson.table:
        from closeknit.report.terminal.screen import render
        from closeknit.report.terminal.verdict import verdict_view

        streams.emit(render(verdict_view(verdict, everything, round.queues)), for_a_person=True)
    else:
        from closeknit.adapters.writers.documents import write_verdict

        streams.emit(write_verdict(verdict, "json"))
    if not verdict.ok:
        raise typer.Exit(streams.INVALID_PLAN)
