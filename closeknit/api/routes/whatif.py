from collections.abc import Sequence
from typing import Literal

from pydantic import Field, RootModel

from closeknit.adapters.writers.serial import serialise
from closeknit.api import examples
from closeknit.api.messages import Reply
from closeknit.api.request.call import Call
from closeknit.api.request.endpoint import OTHER_OUTPUTS, Endpoint, RoundQuery, document
from closeknit.api.settings import EFFORT_PER_SECOND, MAX_PODS
from closeknit.defaults import PLANNING_EFFORT
from closeknit.models import InputError, Round
from closeknit.models.defaults import with_options
from closeknit.models.document import Count
from closeknit.models.words import counted
from closeknit.planning import whatif as planning
from closeknit.planning.whatif import Comparison, Scenario, ScenarioFile
from closeknit.planning.whatif.reading import SourcedScenario, levels_of, located, scenarios_from
from closeknit.report.html.page import page_answer
from closeknit.report.html.report import Report


class Scenarios(RootModel[list[Scenario] | ScenarioFile]):
    """A scenario file, or only its list."""


class WhatIfQuery(RoundQuery):
    effort: Count | None = Field(
        default=None,
        description=f"The work of each solve, in about ms. By default the round's, or {PLANNING_EFFORT}, "
        "or as much as the service's time limit leaves for each.",
    )
    seed: Count | None = Field(default=None, description="Seed of the search.")
    output: Literal["json", "yaml", "html", "page"] = Field(
        default="json",
        description="How to write the comparison. `html` is the report. `page` is only for the page at `/`, "
        "and may change with any release.",
    )


def whatif(call: Call, query: WhatIfQuery) -> Reply:
    """Compare changes to the cluster or its work with today, side by side.

    The answer lists today first, and each scenario with its figures and its verified plan.
    """
    comparison = compared(call, query)
    if query.output == "html":
        return Reply(Report.of_scenarios(comparison).html().encode(), OTHER_OUTPUTS["html"])
    if query.output == "page":
        return Reply(page_answer(comparison), OTHER_OUTPUTS["page"])
    fields = comparison.model_dump(mode="json", exclude_none=True)
    return document(serialise(fields, query.output), query.output)


def compared(call: Call, query: WhatIfQuery) -> Comparison:
    stated = [one for file in call.files("scenarios") for one in scenarios_from(*file)]
    round = call.round(query.levels or levels_of(stated), query.invalid_gangs)
    round = with_options(round, effort=_effort(call, query, round, len(stated) + 1), seed=query.seed)
    check_size(stated)
    with located(stated):
        comparison = planning.whatif(round, [one.scenario for one in stated])
    if comparison.unfinished:  # the caller has left
        raise KeyboardInterrupt
    return comparison


def check_size(stated: Sequence[SourcedScenario]) -> None:
    for one in stated:
        if sum(role.replicas for gang in one.scenario.submit for role in gang.roles) > MAX_PODS:
            raise one.locate(("submit",)).error(
                f"is past this service's limit of {MAX_PODS:,} pods", "pastLimit"
            )


def _effort(call: Call, query: WhatIfQuery, round: Round, solves: int) -> int:
    """All the solves together get no more than one solve may."""
    most = int(call.limits.seconds * EFFORT_PER_SECOND / solves)
    effort = round.options.effort if query.effort is None else query.effort
    if effort is None:
        return min(PLANNING_EFFORT, most)
    if effort > most:
        cause = f"is above this service's limit of {most:,} for each of {counted(solves, 'solve')}"
        raise InputError(
            cause, ("options", "effort") if query.effort is None else ("effort",), code="pastLimit"
        )
    return effort


_EXAMPLE = {"round": examples.ROUND, "scenarios": [{"drain": ["a[1-2]"]}, {"add": [{"racks": 1}]}]}
ROUTE = Endpoint(
    "/v1/whatif", whatif, WhatIfQuery, Comparison, _EXAMPLE, {"round": Round, "scenarios": Scenarios}
)
