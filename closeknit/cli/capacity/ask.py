"""The questions about the cluster as it is."""

from functools import partial
from typing import Annotated, Any

from closeknit import defaults
from closeknit.cli import flags, streams
from closeknit.cli.capacity.question import (
    GangName,
    MoveAny,
    QuestionCall,
    Shape,
    add_question,
    exit_if_interrupted,
)
from closeknit.cli.flags import Number, Text, count, option, refusal, writing


def _answer(
    call: QuestionCall,
    files: flags.Files,
    effort: Annotated[Number, count("The work of each solve, in about ms.", defaults.QUESTION_EFFORT)] = None,
    output: Annotated[flags.TableOrJson, writing("the answer")] = "table",
    everything: flags.Everything = False,
    levels: flags.Levels = None,
) -> None:
    round, answer = call.answered(files, levels, effort)
    if output == "table":
        from closeknit.report.terminal.answer import answer_view

        streams.show(answer_view(answer, round, everything))
    else:
        streams.emit_json(answer)
    exit_if_interrupted(answer)


_question = partial(add_question, _answer)


@_question
def largest(
    gang: GangName = None,
    gpus: Annotated[Number, option("N", "Or pods of so many GPUs.", min=1)] = None,
    model: Annotated[Text, option("NAME", "With --gpus, of this model.")] = None,
) -> QuestionCall:
    """The largest gang of a shape that fits now, at each level."""
    if (gang is None) == (gpus is None) or (model and gpus is None):
        raise refusal("give --gang NAME, or --gpus N with or without --model")
    if gang is not None:
        return QuestionCall("largest_gang", gang=gang)
    role = {"name": "worker", "gpus": gpus, "gpuModels": [model] if model else []}
    return QuestionCall("largest_gang", "--gpus", gang={"name": f"1x{gpus}", "roles": [role]})


@_question
def moves(gang: GangName = None, submit: Shape = None, move_any: MoveAny = False) -> QuestionCall:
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
) -> QuestionCall:
    """The fewest nodes to add, and where, so that a gang starts."""
    return _about_a_gang("fewest_nodes", gang, submit, machine=machine, like=like, rack_size=rack_size)


@_question
def defrag(
    free: Annotated[str, option("UNIT", "island, node or a level.")] = "node",
    budget: Annotated[
        Number, option("GPUS", "The most to move.", default="options.moveBudget", min=0)
    ] = None,
    move_any: MoveAny = False,
) -> QuestionCall:
    """The moves that free the most whole islands, nodes or domains."""
    return QuestionCall("defragment", unit=free, budget=budget, move_any=move_any)


@_question
def failure() -> QuestionCall:
    """The switch or node whose failure leaves the most GPUs unable to restart."""
    return QuestionCall("worst_failures")


@_question
def drain(
    nodes: Annotated[int, option("N", "How many to drain.", min=1)],
    among: Annotated[Text, option("NODES", "Choose among these: n[01-64], s0/l3.")] = None,
) -> QuestionCall:
    """The nodes whose draining disturbs the fewest GPUs."""
    return QuestionCall("cheapest_drain", count=nodes, among=among)


def _about_a_gang(function: str, gang: Text, submit: Text, **arguments: Any) -> QuestionCall:
    from closeknit.cli.capacity.changes import gang_of
    from closeknit.models.errors import under

    if (gang is None) == (submit is None):
        raise refusal("give --gang NAME or --submit PODSxGPUS, and not both")
    if submit is None:
        return QuestionCall(function, gang=gang, **arguments)
    with under("--submit"):
        return QuestionCall(function, "--submit", gang=gang_of(submit), **arguments)
