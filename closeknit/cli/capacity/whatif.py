from typing import TYPE_CHECKING, Annotated, Literal

import typer

from closeknit import defaults
from closeknit.cli import flags, progress, streams
from closeknit.cli.flags import Number, Texts, count, option, switch, writing

if TYPE_CHECKING:
    from closeknit.planning.whatif import Comparison


def whatif(
    files: flags.Files,
    scenario: Annotated[Texts, option("FILE", "Scenarios, in YAML or JSON.")] = None,
    drain: Annotated[Texts, option("NODES", "Empty these nodes, or a switch's: n[01-04], s0/l3.")] = None,
    fail: Annotated[Texts, option("NODES", "Lose these nodes, or a switch's, without warning.")] = None,
    add: Annotated[Texts, option("RACKS", "Such as 2, racks=2,machine=hgx,in=s0 or nodes=4,in=l3.")] = None,
    submit: Annotated[Texts, option("[NAME=]PODSxGPUS[:LEVEL]", "One more gang: big=16x8:leaf.")] = None,
    finish: Annotated[Texts, option("GANG", "This gang ends.")] = None,
    quota: Annotated[Texts, option("QUEUE=GPUS", "Change a queue's quota.")] = None,
    priority: Annotated[Texts, option("GANG=N", "Change a gang's priority.")] = None,
    each: Annotated[bool, switch("--each", "Make each of these flags a scenario of its own.")] = False,
    effort: Annotated[Number, count("The work of each solve, in about ms.", defaults.PLANNING_EFFORT)] = None,
    seed: Annotated[Number, count("Seed of the search.", 0)] = None,
    output: Annotated[Literal["table", "json", "csv"], writing("the comparison")] = "table",
    everything: flags.Everything = False,
    report: flags.ReportFile = None,
    levels: flags.Levels = None,
) -> None:
    """Compare changes to the cluster or its work with today, side by side.

    The flags may be repeated, and together make one scenario. Ctrl-C prints those that are finished.
    """
    from closeknit.adapters.core import files as loading
    from closeknit.cli.capacity.changes import scenarios_of
    from closeknit.cli.loading import loaded
    from closeknit.models.defaults import with_options
    from closeknit.planning import whatif as planning
    from closeknit.planning.whatif.reading import levels_of, located, scenarios_from

    flags.check_standard_input(*files, *scenario or ())
    changes = {"drain": drain, "fail": fail, "add": add, "submit": submit, "finish": finish}
    stated = [one for path in scenario or () for one in scenarios_from(*loading.load(path))]
    stated += scenarios_of(changes | {"quota": quota, "priority": priority}, each)
    if levels is None and (saved := levels_of(stated)):
        levels = ",".join(saved)
    with loaded(files, levels) as round:
        if not stated:
            streams.warn("no scenario is given, so this is today alone. Try --drain or --scenario.")
        with located(stated), progress.bar() as advance:
            today = with_options(round, effort=effort, seed=seed)
            comparison = planning.whatif(today, [one.scenario for one in stated], progress=advance)
    _warn(comparison)
    if output == "table":
        from closeknit.report.terminal.comparison import comparison_view

        streams.show(comparison_view(comparison, everything))
    elif output == "csv":
        from closeknit.report.spreadsheet import comparison_csv

        streams.emit(comparison_csv(comparison))
    else:
        streams.emit_json(comparison)
    if report is not None:
        from closeknit.report.html.report import Report

        Report.of_scenarios(comparison).save(report)
    if comparison.unfinished:
        raise typer.Exit(streams.INTERRUPTED)


def _warn(comparison: "Comparison") -> None:
    today, *others = comparison.scenarios
    streams.warn(*today.plan.warnings)
    for other in others:
        for warning in other.plan.warnings:
            if warning not in today.plan.warnings:
                streams.warn(f"{other.name}: {warning}")
    if left := len(comparison.unfinished):
        streams.warn(f"interrupted, with {left} of {left + len(others)} scenarios not solved")
