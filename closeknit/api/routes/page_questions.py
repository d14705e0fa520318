"""For the page: any of the planner's questions, about today or one scenario, as the page draws it."""

from collections.abc import Callable
from inspect import signature
from typing import Any

from pydantic import BaseModel

from closeknit import ask
from closeknit.api.messages import Reply
from closeknit.api.request.call import Call
from closeknit.api.request.endpoint import OTHER_OUTPUTS, Endpoint, RoundQuery
from closeknit.api.routes.ask import OF_THE_LIMIT, TraceText, read_round, read_trace
from closeknit.api.routes.whatif import Scenarios, check_size
from closeknit.ask.answers import QuestionResult
from closeknit.ask.forecasts import ForecastResult
from closeknit.models import InputError, Round
from closeknit.models.document import Count, Name
from closeknit.models.errors import require_known
from closeknit.planning.whatif.cases import cases_of
from closeknit.planning.whatif.reading import scenarios_from
from closeknit.report.html.page import page_brief

_QUESTIONS: dict[str, Callable[..., QuestionResult | ForecastResult]] = {
    "when": ask.start_times,
    "moves": ask.fewest_moves,
    "nodes": ask.fewest_nodes,
    "largest": ask.largest_gang,
    "defrag": ask.defragment,
    "misplaced": ask.badly_placed,
    "failure": ask.worst_failures,
    "drain": ask.cheapest_drain,
    "maintenance": ask.maintenance_cost,
    "capacity": ask.capacity_gain,
    "savings": ask.past_savings,
}


class PageQuestion(RoundQuery):
    """A question takes those of the fields that its function has."""

    question: str
    gang: Name | None = None
    gpus: Count | None = None
    """In place of a gang: pods of so many."""
    move_any: bool | None = None
    unit: Name | None = None
    budget: Count | None = None
    count: Count | None = None
    among: str | None = None
    nodes: str | None = None
    duration: str | None = None
    at: str | None = None


def answer(call: Call, query: PageQuestion) -> Reply:
    require_known("question", query.question, _QUESTIONS, ("question",))
    question, round = _QUESTIONS[query.question], read_round(call, query)
    stated = [one for file in call.files("scenarios") for one in scenarios_from(*file)]
    check_size(stated)
    scenarios, parameters = [one.scenario for one in stated], signature(question).parameters
    name = None
    if scenarios and "scenarios" not in parameters:
        *_, (name, case) = cases_of(round, scenarios).items()
        round = case.round
    given: dict[str, Any] = dict(query) | {"round": round, "scenarios": scenarios}
    given |= {"trace": read_trace(call, round), "time_limit": OF_THE_LIMIT * call.limits.seconds}
    if query.gpus is not None:
        given["gang"] = {"name": f"1x{query.gpus}", "roles": [{"name": "worker", "gpus": query.gpus}]}
    for parameter in parameters.values():
        if parameter.default is parameter.empty and given[parameter.name] is None:
            is_of_pods = question is ask.largest_gang
            raise InputError("is required", ("gpus" if is_of_pods else parameter.name,), code="missingField")
    result = question(**{key: given[key] for key in parameters if given.get(key) is not None})
    if result.interrupted:  # the caller has left
        raise KeyboardInterrupt
    return Reply(page_brief(result, name), OTHER_OUTPUTS["page"])


_MEMBERS: dict[str, type[BaseModel]] = {"round": Round, "scenarios": Scenarios, "trace": TraceText}
ROUTE = Endpoint("/page/ask", answer, PageQuestion, QuestionResult, None, _MEMBERS)
