from collections.abc import Callable
from inspect import Signature, signature
from typing import Annotated, Any

import typer

from closeknit import defaults
from closeknit.cli import flags, progress, streams
from closeknit.cli.flags import Number, Text, count, option, refusal, switch, writing

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Answer a planner's question, with a proof or the gap.",
)

GangName = Annotated[Text, option("NAME", "A gang of the round.")]
Shape = Annotated[Text, option("[NAME=]PODSxGPUS[:LEVEL]", "Or one more gang: big=16x8:leaf.")]
MoveAny = Annotated[bool, switch("--move-any", "Take every running gang to be movable.")]

_FLAGS = {"count": "--nodes", "unit": "--free", "rack_size": "--rack-size"}
"""For the parameters that the command calls otherwise."""


class _QuestionCall:
    """A function of `closeknit.ask`, with its arguments but the round."""

    def __init__(self, function: str, gang_flag: str = "--gang", **arguments: Any) -> None:
        self.function, self.flags, self.arguments = function, _FLAGS | {"gang": gang_flag}, arguments


def _answer(
    call: _QuestionCall,
    files: flags.Files,
    effort: Annotated[Number, count("The work of each solve, in about ms.", defaults.QUESTION_EFFORT)] = None,
    output: Annotated[flags.TableOrJson, writing("the answer")] = "table",
    everything: flags.Everything = False,
    levels: flags.Levels = None,
) -> None:
    from closeknit.cli.loading import loaded
    from closeknit.models.errors import GangError, InputError

    with loaded(files, levels) as round:
        from closeknit import ask

        try:
            with progress.bar() as advance:
                answer = getattr(ask, call.function)(round, effort=effort, progress=advance, **call.arguments)
        except GangError:
            raise
        except InputError as error:
            name, *rest = map(str, error.place or [""])
            place = (call.flags.get(name, f"--{name}"), *rest[-1:]) if name else ()
            raise InputError(error.cause, place) from None
    if output == "table":
        from closeknit.report.terminal.answer import answer_view

        streams.show(answer_view(answer, round, everything))
    else:
        streams.emit_json(answer)
    if answer.interrupted:
        streams.warn("interrupted, so this is what was found so far")
        raise typer.Exit(streams.INTERRUPTED)


def _question(make_call: Callable[..., _QuestionCall]) -> None:
    """A command that takes the flags of this function, and those of `_answer`."""
    own = signature(make_call).parameters
    _, files, *shared = signature(_answer).parameters.values()

    def command(**given: Any) -> None:
        _answer(make_call(**{name: given.pop(name) for name in own}), **given)

    vars(command)["__signature__"] = Signature([files, *own.values(), *shared])
    app.command(make_call.__name__, help=make_call.__doc__)(streams.reporting(command))


@_question
def largest(
    gang: GangName = None,
    gpus: Annotated[Number, option("N", "Or pods of so many GPUs.", min=1)] = None,
    model: Annotated[Text, option("NAME", "With --gpus, of this model.")] = None,
) -> _QuestionCall:
    """The largest gang of a shape that fits now, at each level."""
    if (gang is None) == (gpus is None) or (model and gpus is None):
        raise refusal("give --gang NAME, or --gpus N with or without --model")
    if gang is not None:
        return _QuestionCall("largest_gang", gang=gang)
    role = {"name": "worker", "gpus": gpus, "gpuModels": [model] if model else []}
    return _QuestionCall("largest_gang", "--gpus", gang={"name": f"1x{gpus}", "roles": [role]})


@_question
def moves(gang: GangName = None, submit: Shape = None, move_any: MoveAny = False) -> _QuestionCall:
    """The fewest GPUs to move so that a gang starts."""
    return _about_a_gang("fewest_moves", gang, submit, move_any=move_any)


@_question
def nodes(
    gang: GangName = None,
    submit: Shape = None,
    machine: Annotated[Text, option("NAME", "Add nodes of this machine.")] = None,
    like: Annotated[Text, option("NODE", "Or nodes like this one.")] = None,
    rack_size: Annotated[
        Number, option("N", "The most nodes in a rack.", default="as the largest has", min=1)
    ] = None,
) -> _QuestionCall:
    """The fewest nodes to add, and where, so that a gang starts."""
    return _about_a_gang("fewest_nodes", gang, submit, machine=machine, like=like, rack_size=rack_size)


@_question
def defrag(
    free: Annotated[str, option("UNIT", "island, node or a level.")] = "node",
    budget: Annotated[
        Number, option("GPUS", "The most to move.", default="options.moveBudget", min=0)
    ] = None,
    move_any: MoveAny = False,
) -> _QuestionCall:
    """The moves that free the most whole islands, nodes or domains."""
    return _QuestionCall("defragment", unit=free, budget=budget, move_any=move_any)


@_question
def failure() -> _QuestionCall:
    """The switch or node whose failure leaves the most GPUs unable to restart."""
    return _QuestionCall("worst_failures")


@_question
def drain(
    nodes: Annotated[int, option("N", "How many to drain.", min=1)],
    among: Annotated[Text, option("NODES", "Choose among these: n[01-64], s0/l3.")] = None,
) -> _QuestionCall:
    """The nodes whose draining disturbs the fewest GPUs."""
    return _QuestionCall("cheapest_drain", count=nodes, among=among)


def _about_a_gang(function: str, gang: Text, submit: Text, **arguments: Any) -> _QuestionCall:
    from closeknit.cli.capacity.changes import gang_of
    from closeknit.models.errors import under

    if (gang is None) == (submit is None):
        raise refusal("give --gang NAME or --submit PODSxGPUS, and not both")
    if submit is None:
        return _QuestionCall(function, gang=gang, **arguments)
    with under("--submit"):
        return _QuestionCall(function, "--submit", gang=gang_of(submit), **arguments)
