from typing import Annotated

import typer

from closeknit.cli import streams
from closeknit.cli.flags import RoundSyntax


def generate(
    family: Annotated[
        str, typer.Argument(metavar="FAMILY", help="busy, planted, nvl72, islands or tenants.")
    ],
    size: Annotated[str, typer.Argument(metavar="SIZE", help="GPUs: tiny, 1k, 10k or 100k.")],
    seed: Annotated[int, typer.Argument(metavar="SEED", help="The same arguments give the same round.")],
    output: RoundSyntax = "json",
) -> None:
    """Print a benchmark round."""
    from closeknit.adapters.writers.documents import write_round
    from closeknit.planning import generated

    streams.emit(write_round(generated.generate(family, size, seed), output))
