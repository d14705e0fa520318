from typing import Annotated

import typer

from closeknit.cli import streams
from closeknit.cli.flags import Everything, Files, Levels, TableOrJson, TimeLimit, seconds


def explain(
    files: Files,
    gang: Annotated[str, typer.Option(metavar="NAME", help="The gang to explain.")],
    plan: Annotated[
        str | None, typer.Option(metavar="FILE", help="Explain this plan, in place of solving the round.")
    ] = None,
    time_limit: TimeLimit = None,
    output: Annotated[
        TableOrJson, typer.Option("--output", "-o", help="How to write the explanation.")
    ] = TableOrJson.table,
    everything: Everything = False,
    levels: Levels = None,
) -> None:
    """Say why a gang waits, is evicted or gets its place, and what would change that."""
    from closeknit.adapters.read import read_plan
    from closeknit.cli.loading import loaded
    from closeknit.models import InputError
    from closeknit.models.errors import unknown

    limit = seconds(time_limit)
    if plan is not None and limit is not None:
        raise InputError("is for solving the round, which --plan replaces", ("--time-limit",))
    if plan == "-" and "-" in files:
        raise InputError("standard input (-) can be read only once")
    with loaded(files, levels) as round:
        if gang not in (names := [one.name for one in round.gangs]):
            raise InputError(unknown("gang", gang, names), ("--gang",))
        given = None if plan is None else read_plan(plan)

        from closeknit.planning import explain as planning

        explanation = planning.explain(round, gang, given, limit)
    if output is TableOrJson.table:
        from closeknit.report.terminal.explanation import explanation_view
        from closeknit.report.terminal.screen import render

        streams.emit(render(explanation_view(explanation, everything)), for_a_person=True)
    else:
        from closeknit.adapters.writers.serial import serialise

        streams.emit(serialise(explanation.model_dump(mode="json", exclude_none=True), "json"))
