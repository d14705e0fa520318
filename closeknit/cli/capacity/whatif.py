from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from closeknit.cli import progress, streams
from closeknit.cli.flags import Effort, Everything, Files, Levels, ReportFile, Seed

if TYPE_CHECKING:
    from closeknit.planning.whatif import Comparison


class Output(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"


def _repeated(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


Texts = list[str] | None


def whatif(
    files: Files,
    scenario: Annotated[Texts, _repeated("FILE", "Scenarios, in YAML or JSON.")] = None,
    drain: Annotated[Texts, _repeated("NODES", "Empty these nodes, or a switch's: n[01-04], s0/l3.")] = None,
    fail: Annotated[Texts, _repeated("NODES", "Lose these nodes, or a switch's, without warning.")] = None,
    add: Annotated[
        Texts, _repeated("RACKS", "Such as 2, racks=2,machine=hgx,in=s0 or nodes=4,in=l3.")
    ] = None,
    submit: Annotated[Texts, _repeated("[NAME=]PODSxGPUS[:LEVEL]", "One more gang: big=16x8:leaf.")] = None,
    finish: Annotated[Texts, _repeated("GANG", "This gang ends.")] = None,
    quota: Annotated[Texts, _repeated("QUEUE=GPUS", "Change a queue's quota.")] = None,
    priority: Annotated[Texts, _repeated("GANG=N", "Change a gang's priority.")] = None,
    each: Annotated[
        bool, typer.Option("--each", help="Make each of these flags a scenario of its own.")
    ] = False,
    effort: Effort = None,
    seed: Seed = None,
    output: Annotated[
        Output, typer.Option("--output", "-o", help="How to write the comparison.")
    ] = Output.table,
    everything: Everything = False,
    report: ReportFile = None,
    levels: Levels = None,
) -> None:
    """Compare changes to the cluster or its work with today, side by side.

    The flags may be repeated, and together make one scenario. Ctrl-C prints those that are finished.
    """
    from closeknit.adapters.core import files as loading
    from closeknit.cli.capacity.changes import scenarios_of
    from closeknit.cli.loading import loaded, with_search
    from closeknit.models import InputError
    from closeknit.planning import whatif as planning
    from closeknit.planning.whatif.reading import located, scenarios_from

    if [*files, *(scenario or ())].count("-") > 1:
        raise InputError("standard input (-) can be read only once")
    flags = {"drain": drain, "fail": fail, "add": add, "submit": submit, "finish": finish}
    stated = [one for path in scenario or () for one in scenarios_from(*loading.load(path))]
    stated += scenarios_of(flags | {"quota": quota, "priority": priority}, each)
    with loaded(files, levels) as round:
        if not stated:
            streams.warn("no scenario is given, so this is today alone. Try --drain or --scenario.")
        with located(stated), progress.bar() as advance:
            today = with_search(round, effort, seed)
            comparison = planning.whatif(today, [one.scenario for one in stated], progress=advance)
    _warn(comparison)
    _emit(comparison, output, everything)
    if report is not None:
        from closeknit.report.html.report import Report

        Report.of_scenarios(comparison).save(report)
    if comparison.unfinished:
        raise typer.Exit(progress.INTERRUPTED)


def _warn(comparison: "Comparison") -> None:
    today, *others = comparison.scenarios
    for warning in today.plan.warnings:
        streams.warn(warning)
    for other in others:
        for warning in other.plan.warnings:
            if warning not in today.plan.warnings:
                streams.warn(f"{other.name}: {warning}")
    if left := len(comparison.unfinished):
        streams.warn(f"interrupted, with {left} of {left + len(others)} scenarios not solved")


def _emit(comparison: "Comparison", output: Output, everything: bool) -> None:
    if output is Output.table:
        from closeknit.report.terminal.comparison import comparison_view
        from closeknit.report.terminal.screen import render

        streams.emit(render(comparison_view(comparison, everything)), for_a_person=True)
    elif output is Output.csv:
        from closeknit.report.spreadsheet import comparison_csv

        streams.emit(comparison_csv(comparison))
    else:
        from closeknit.adapters.writers.serial import serialise

        streams.emit(serialise(comparison.model_dump(mode="json", exclude_none=True), "json"))
