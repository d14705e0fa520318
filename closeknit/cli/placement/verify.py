from typing import Annotated

import typer

from closeknit.cli import flags, streams

_FILES = "The round's files, then the plan. - is standard input."


def verify(
    files: Annotated[list[str], flags.argument("ROUND... PLAN", _FILES)],
    output: Annotated[flags.TableOrJson, flags.writing("the verdict")] = "table",
    everything: flags.Everything = False,
    rule: flags.Rules = None,
    levels: flags.Levels = None,
    invalid_gangs: flags.InvalidGangs = None,
) -> None:
    """Check a plan from anywhere against every rule, and score it.

    The plan is JSON or YAML, and needs only its placements. The exit status is 1 if it breaks a rule. The
    table shows the first 20 violations, or for a valid plan the queues' shares.
    """
    from closeknit import check
    from closeknit.adapters.read import read_plan
    from closeknit.cli.loading import load_round
    from closeknit.cli.placement.user_rules import load_rules

    if len(files) < 2:
        raise flags.refusal("name the round's files, then the plan: closeknit verify ROUND... PLAN")
    flags.check_standard_input(*files)
    round = load_round(files[:-1], levels, invalid_gangs)
    verdict = check.verify(round, read_plan(files[-1]), rules=load_rules(rule))
    streams.warn(*verdict.warnings)
    if output == "table":
        from closeknit.report.terminal.verdict import verdict_view

        streams.show(verdict_view(verdict, everything, round.queues))
    else:
        from closeknit.adapters.writers.documents import write_verdict

        streams.emit(write_verdict(verdict, "json"))
    if not verdict.ok:
        raise typer.Exit(streams.INVALID_PLAN)
