"""The commands that print one document: a round, or a schema."""

from typing import Annotated, Literal

from closeknit.cli import streams
from closeknit.cli.flags import Files, InvalidGangs, Levels, RoundSyntax, argument


def convert(
    files: Files, output: RoundSyntax = "json", levels: Levels = None, invalid_gangs: InvalidGangs = None
) -> None:
    """Print the merged round, with node ranges and counts of GPUs written out.

    Most defaults are left out. The output reads back as the same round.
    """
    from closeknit.adapters.writers.documents import write_round
    from closeknit.cli.loading import load_round

    streams.emit(write_round(load_round(files, levels, invalid_gangs), output))


def generate(
    family: Annotated[str, argument("FAMILY", "busy, planted, nvl72, islands or tenants.")],
    size: Annotated[str, argument("SIZE", "GPUs: tiny, 1k, 10k or 100k.")],
    seed: Annotated[int, argument("SEED", "The same arguments give the same round.")],
    output: RoundSyntax = "json",
) -> None:
    """Print a benchmark round."""
    from closeknit.adapters.writers.documents import write_round
    from closeknit.planning import generated

    streams.emit(write_round(generated.generate(family, size, seed), output))


def schema(
    kind: Annotated[
        Literal["round", "plan"] | None, argument("[round|plan]", "By default both, under these names.")
    ] = None,
) -> None:
    """Print the JSON Schema of a round or a plan, for an editor."""
    from closeknit.adapters.writers.serial import serialise
    from closeknit.api.schemas import schema_of
    from closeknit.models import Plan, Round

    schemas = {"round": schema_of(Round), "plan": schema_of(Plan)}
    streams.emit(serialise(schemas[kind] if kind else schemas, "json"))
