"""The questions about time."""

from functools import partial
from typing import Annotated

from closeknit.cli import flags, streams
from closeknit.cli.capacity.question import (
    GangName,
    MoveAny,
    QuestionCall,
    Shape,
    add_question,
    exit_if_interrupted,
)
from closeknit.cli.flags import Number, Text, Texts, count, option, refusal, span, switch, writing

Placer = Annotated[
    Text,
    option("NAME", "solver, slurm, best-fit, ip-sort or node-score.", default="slurm for Slurm, or solver"),
]


def _answer(
    call: QuestionCall,
    files: flags.Files,
    effort: Annotated[Number, count("The work of a solve, in about ms.")] = None,
    output: Annotated[flags.TableOrJson, writing("the answer")] = "table",
    everything: flags.Everything = False,
    report: flags.ReportFile = None,
    levels: flags.Levels = None,
) -> None:
    from closeknit.adapters.writers.serial import serialise

    flags.check_standard_input(*files, call.arguments.get("trace"))
    _, answer = call.answered(files, levels, effort)
    if output == "table":
        from closeknit.report.content.forecasts import brief
        from closeknit.report.terminal.brief import brief_view

        streams.show(brief_view(brief(answer), everything))
    else:
        streams.emit(serialise(answer.model_dump(mode="json"), "json"))
    if report:
        from closeknit.report.html.forecast import ForecastReport

        ForecastReport(answer).save(report)
    exit_if_interrupted(answer)


_question = partial(add_question, _answer)


def _trace(help: str) -> object:
    return option("FILE", help, "--trace", "-t")


@_question
def when(
    gang: GangName = None,
    submit: Shape = None,
    trace: Annotated[
        Text, _trace("Past jobs, such as sacct's, to learn run times and arrivals from.")
    ] = None,
    placer: Placer = None,
    futures: Annotated[Number, count("To sample for the range. [default: 9 to 39, by size]")] = None,
) -> QuestionCall:
    """When each waiting gang starts, and what it waits for."""
    from closeknit.cli.capacity.changes import gang_of
    from closeknit.models.errors import under

    if gang is not None and submit is not None:
        raise refusal("give --gang NAME or --submit PODSxGPUS, and not both")
    with under("--submit"):
        asked, flag = (gang, "--gang") if submit is None else (gang_of(submit), "--submit")
    return QuestionCall("start_times", flag, gang=asked, trace=trace, placer=placer, futures=futures)


ToCome = Annotated[Text, _trace("Jobs, such as last month's from sacct, that arrive again from now on.")]


@_question
def maintenance(
    nodes: Annotated[
        Text, option("NODES", "A range, a switch or a window's name.", default="the snapshot's next window")
    ] = None,
    length: Annotated[Text, option("S", "How long they are down.", "--for")] = None,
    at: Annotated[Text, option("TIME", "Such as 2027-01-05T08:00, 'Tuesday 08:00' or 36h.")] = None,
    within: Annotated[Text, span("The latest start to consider. [default: 7d]")] = None,
    trace: ToCome = None,
    placer: Placer = None,
) -> QuestionCall:
    """What a window of maintenance costs, and when it is cheapest."""
    window = {"nodes": nodes, "duration": length, "at": at, "within": within}
    return QuestionCall("maintenance_cost", "--gang", **window, trace=trace, placer=placer)


@_question
def capacity(
    add: Annotated[Texts, option("RACKS", "Such as 2, racks=2,machine=hgx,in=s0 or nodes=4,in=l3.")] = None,
    drain: Annotated[Texts, option("NODES", "Do without these nodes, or a switch's.")] = None,
    quota: Annotated[Texts, option("QUEUE=GPUS", "Change a queue's quota.")] = None,
    each: Annotated[bool, switch("--each", "Make each of these flags a scenario of its own.")] = False,
    scenario: Annotated[Texts, option("FILE", "Scenarios, as for whatif.")] = None,
    trace: ToCome = None,
    placer: Placer = None,
) -> QuestionCall:
    """What more racks, or any scenario, would buy over a trace: waits and GPU-hours, by account."""
    from closeknit.adapters.core.files import load
    from closeknit.cli.capacity.changes import scenarios_of
    from closeknit.planning.whatif.reading import located, scenarios_from

    flags.check_standard_input(trace, *scenario or ())
    stated = [one for path in scenario or () for one in scenarios_from(*load(path))]
    stated += scenarios_of({"add": add, "drain": drain, "quota": quota}, each)
    if not stated:
        streams.warn("no scenario is given, so this is today alone. Try --add 2.")
    call = QuestionCall(
        "capacity_gain", scenarios=[one.scenario for one in stated], trace=trace, placer=placer
    )
    call.locating = located(stated)
    return call


@_question
def misplaced(move_any: MoveAny = False, placer: Placer = None) -> QuestionCall:
    """Running gangs by what their excess hops cost, each with its cheapest mend."""
    return QuestionCall("badly_placed", move_any=move_any, placer=placer)


@_question
def savings(
    trace: Annotated[str, _trace("Past jobs with their starts and node lists, such as sacct's.")],
    placer: Annotated[Text, option("NAME", "The model of today's scheduler.", default="slurm")] = None,
) -> QuestionCall:
    """What the solver would have saved, beside what happened and the model of Slurm."""
    return QuestionCall("past_savings", trace=trace, placer=placer)
