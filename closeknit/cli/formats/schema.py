from typing import Annotated, Literal

import typer

from closeknit.cli import streams


def schema(
    kind: Annotated[
        Literal["round", "plan"] | None,
        typer.Argument(metavar="[round|plan]", help="By default both, under these names."),
    ] = None,
) -> None:
    """Print the JSON Schema of a round or a plan, for an editor."""
    from closeknit.adapters.writers.serial import serialise
    from closeknit.api.schemas import schema_of
    from closeknit.models import Plan, Round

    schemas = {"round": schema_of(Round), "plan": schema_of(Plan)}
    streams.emit(serialise(schemas[kind] if kind else schemas, "json"))
