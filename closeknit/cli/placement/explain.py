from typing import Annotated

from closeknit.cli import flags, streams
from closeknit.cli.flags import Text, option, refusal, writing


def explain(
    files: flags.Files,
    gang: Annotated[str, option("NAME", "The gang to explain.")],
    plan: Annotated[Text, option("FILE", "Explain this plan, in place of solving the round.")] = None,
    time_limit: flags.TimeLimit = None,
    output: Annotated[flags.TableOrJson, writing("the explanation")] = "table",
    everything: flags.Everything = False,
    levels: flags.Levels = None,
    invalid_gangs: flags.InvalidGangs = None,
) -> None:
    """Say why a gang waits, is evicted or gets its place, and what would change that."""
    from closeknit.adapters.read import read_plan
    from closeknit.cli.loading import check_gang, loaded

    limit = flags.durations(time_limit=time_limit).get("time_limit")
    if plan is not None and limit is not None:
        raise refusal("is for solving the round, which --plan replaces", "--time-limit")
    flags.check_standard_input(plan, *files)
    with loaded(files, levels, invalid_gangs) as round:
        check_gang(round, gang)
        given = None if plan is None else read_plan(plan)

        from closeknit.planning import explain as planning

        explanation = planning.explain(round, gang, given, limit)
    if output == "table":
        from closeknit.report.terminal.explanation import explanation_view

        streams.show(explanation_view(explanation, everything))
    else:
        streams.emit_json(explanation)
