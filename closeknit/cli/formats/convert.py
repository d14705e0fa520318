from closeknit.cli import streams
from closeknit.cli.flags import Files, Levels, RoundSyntax


def convert(files: Files, output: RoundSyntax = "json", levels: Levels = None) -> None:
    """Print the merged round, with node ranges written out."""
    from closeknit.adapters.writers.documents import write_round
    from closeknit.cli.loading import load_round

    streams.emit(write_round(load_round(files, levels), output))
