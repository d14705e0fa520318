from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from closeknit.cli import progress, streams
from closeknit.cli.flags import Everything, Files, Levels, TableOrJson

if TYPE_CHECKING:
    from closeknit.ask.answers import QuestionResult
    from closeknit.ask.frozen_round import Asked

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Answer a planner's question, with a proof or the gap.",
)

Gang = Annotated[str | None, typer.Option(metavar="NAME", help="A gang of the round.")]
Shape = Annotated[
    str | None, typer.Option(metavar="[NAME=]PODSxGPUS[:LEVEL]", help="Or one more gang: big=16x8:leaf.")
]
MoveAny = Annotated[bool, typer.Option("--move-any", help="Take every running gang to be movable.")]
Effort = Annotated[
    int | None,
    typer.Option(metavar="N", min=0, max=2**62, help="The work of each solve, in about ms. [default: 2000]"),
]
Output = Annotated[TableOrJson, typer.Option("--output", "-o", help="How to write the answer.")]

_FLAGS = {"count": "--nodes", "unit": "--free", "rack_size": "--rack-size"}
"""For the parameters that the command calls otherwise."""


@app.command()
@streams.reporting
def largest(
    files: Files,
    gang: Gang = None,
    gpus: Annotated[int | None, typer.Option(metavar="N", min=1, help="Or pods of so many GPUs.")] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="With --gpus, of this model.")] = None,
    effort: Effort = None,
    output: Output = TableOrJson.table,
    everything: Everything = False,
    levels: Levels = None,
) -> None:
    """The largest gang of a shape that fits now, at each level."""
    from closeknit.models import InputError

    if (gang is None) == (gpus is None) or (model and gpus is None):
        raise InputError("give --gang NAME, or --gpus N with or without --model")
    role = {"name": "worker", "gpus": gpus, "gpuModels": [model] if model else []}
    asked: Asked = {"name": f"1x{gpus}", "roles": [role]} if gang is None else gang
    flags = {"gang": "--gpus" if gang is None else "--gang"}
    _answer("largest_gang", files, levels, output, everything, flags, gang=asked, effort=effort)


@app.command()
@streams.reporting
def moves(
    files: Files,
    gang: Gang = None,
    submit: Shape = None,
    move_any: MoveAny = False,
    effort: Effort = None,
    output: Output = TableOrJson.table,
    everything: Everything = False,
    levels: Levels = None,
) -> None:
    """The fewest GPUs to move so that a gang starts."""
    asked, flags = _asked(gang, submit)
    _answer(
        "fewest_moves", files, levels, output, everything, flags, gang=asked, move_any=move_any, effort=effort
    )


@app.command()
@streams.reporting
def nodes(
    files: Files,
    gang: Gang = None,
    submit: Shape = None,
    machine: Annotated[str | None, typer.Option(metavar="NAME", help="Add nodes of this machine.")] = None,
    like: Annotated[str | None, typer.Option(metavar="NODE", help="Or nodes like this one.")] = None,
    rack_size: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="The most nodes in a rack. [default: as the largest has]"),
    ] = None,
    effort: Effort = None,
    output: Output = TableOrJson.table,
    everything: Everything = False,
    levels: Levels = None,
) -> None:
    """The fewest nodes to add, and where, so that a gang starts."""
    asked, flags = _asked(gang, submit)
    kind = {"machine": machine, "like": like, "rack_size": rack_size}
    _answer("fewest_nodes", files, levels, output, everything, flags, gang=asked, effort=effort, **kind)


@app.command()
@streams.reporting
def defrag(
    files: Files,
    free: Annotated[str, typer.Option(metavar="UNIT", help="island, node or a level.")] = "node",
    budget: Annotated[
        int | None,
        typer.Option(metavar="GPUS", min=0, help="The most to move. [default: options.moveBudget]"),
    ] = None,
    move_any: MoveAny = False,
    effort: Effort = None,
    output: Output = TableOrJson.table,
    everything: Everything = False,
    levels: Levels = None,
) -> None:
    """The moves that free the most whole islands, nodes or domains."""
    _answer(
        "defragment",
        files,
        levels,
        output,
        everything,
        {},
        unit=free,
        budget=budget,
        move_any=move_any,
        effort=effort,
    )


@app.command()
@streams.reporting
def failure(
    files: Files,
    effort: Effort = None,
    output: Output = TableOrJson.table,
    everything: Everything = False,
    levels: Levels = None,
) -> None:
    """The switch or node whose failure leaves the most GPUs unable to restart."""
    _answer("worst_failures", files, levels, output, everything, {}, effort=effort)


@app.command()
@streams.reporting
def drain(
    files: Files,
    nodes: Annotated[int, typer.Option(metavar="N", min=1, help="How many to drain.")],
    among: Annotated[
        str | None, typer.Option(metavar="NODES", help="Choose among these: n[01-64], s0/l3.")
    ] = None,
    effort: Effort = None,
    output: Output = TableOrJson.table,
    everything: Everything = False,
    levels: Levels = None,
) -> None:
    """The nodes whose draining disturbs the fewest GPUs."""
    _answer("cheapest_drain", files, levels, output, everything, {}, count=nodes, among=among, effort=effort)


def _asked(gang: str | None, submit: str | None) -> tuple["Asked", dict[str, str]]:
    from closeknit.cli.capacity.changes import gang_of
    from closeknit.models import InputError

    if gang is not None and submit is None:
        return gang, {}
    if gang is not None or submit is None:
        raise InputError("give --gang NAME or --submit PODSxGPUS, and not both")
    try:
        return gang_of(submit), {"gang": "--submit"}
    except InputError as error:
        raise InputError(error.cause, ("--submit",)) from None


def _answer(
    question: str,
    files: list[str],
    levels: str | None,
    output: TableOrJson,
    everything: bool,
    flags: dict[str, str],
    **given: Any,
) -> None:
    from closeknit.cli.loading import loaded
    from closeknit.models.errors import GangError, InputError

    with loaded(files, levels) as round:
        from closeknit import ask

        put: Callable[..., QuestionResult] = getattr(ask, question)
        try:
            with progress.bar() as advance:
                answer = put(round, progress=advance, **given)
        except GangError:
            raise
        except InputError as error:
            name, *rest = map(str, error.place or [""])
            place = ((_FLAGS | flags).get(name, f"--{name}"), *rest[-1:]) if name else ()
            raise InputError(error.cause, place) from None
    if output is TableOrJson.table:
        from closeknit.report.terminal.answer import answer_view
        from closeknit.report.terminal.screen import render

        streams.emit(render(answer_view(answer, round, everything)), for_a_person=True)
    else:
        from closeknit.adapters.writers.serial import serialise

        streams.emit(serialise(answer.model_dump(mode="json", exclude_none=True), "json"))
    if answer.interrupted:
        streams.warn("interrupted, so this is what was found so far")
        raise typer.Exit(progress.INTERRUPTED)
