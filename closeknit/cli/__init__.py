"""The command line. A command imports what it needs when it runs, so `--help` is quick."""

from collections.abc import Callable
from typing import Annotated

import typer

from closeknit.cli import streams
from closeknit.cli.capacity import ask, forecast, question  # noqa: F401  the first two add their commands
from closeknit.cli.capacity.whatif import whatif
from closeknit.cli.cluster.bind import bind
from closeknit.cli.cluster.discover import discover, discovery_controller
from closeknit.cli.cluster.release import release
from closeknit.cli.cluster.shadow import shadow
from closeknit.cli.cluster.snapshot import snapshot
from closeknit.cli.formats.documents import convert, generate, schema
from closeknit.cli.formats.examples import examples
from closeknit.cli.formats.topology import topology
from closeknit.cli.placement.explain import explain
from closeknit.cli.placement.solve import solve
from closeknit.cli.placement.verify import verify
from closeknit.cli.replay.allocate import allocate
from closeknit.cli.replay.modes import Simulate
from closeknit.cli.replay.placers import simulate
from closeknit.cli.serve import serve

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(question.app, name="ask")
_COMMANDS: list[Callable[..., None]] = [
    *(solve, explain, whatif, simulate, allocate, verify, topology, convert, generate),
    *(serve, discover, discovery_controller, bind, release, shadow, snapshot, schema, examples),
]
for _command in _COMMANDS:
    app.command(cls=Simulate if _command is simulate else None)(streams.reporting(_command))


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        streams.emit(f"closeknit {version('closeknit')}\n")
        raise typer.Exit


@app.callback()
def _closeknit(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Place the waiting gangs of a GPU cluster, all in one solve.

    Exit status: 0 for a plan, even if gangs wait; 1 for a plan that fails verify; 2 for bad input, a bad flag
    or output that cannot be written; 3 if a hostfile, node list or manifests would start nothing; 130 after
    Ctrl-C. During a solve, Ctrl-C prints the best plan so far and exits 0. whatif and ask print what is
    finished. In a pipe, the rows of a table are not wrapped unless COLUMNS is set.
    """


def main() -> None:
    app(prog_name="closeknit")
