from enum import StrEnum
from typing import Annotated

import typer

from closeknit.cli import streams


class Kind(StrEnum):
    round = "round"
    plan = "plan"


def schema(
    kind: Annotated[
        Kind | None, typer.Argument(metavar="[round|plan]", help="By default both, under these names.")
    ] = None,
) -> None:
    """Print the JSON Schema of a round or a plan, for an editor."""
    from closeknit.adapters.writers.serial import serialise
    from closeknit.api.schemas import schema_of
    from closeknit.models import Plan, Round

    schemas = {"round": schema_of(Round), "plan": schema_of(Plan)}
    streams.emit(serialise(schemas[kind] if kind else schemas, "json"))
