"""The questions about time."""

from functools import partial
from typing import Annotated

from closeknit.cli import flags, streams
from closeknit.cli.capacity.question import GangName, QuestionCall, Shape, add_question, exit_if_interrupted
from closeknit.cli.flags import Number, Text, count, option, refusal, writing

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
