from pydantic import Field

from closeknit.adapters.writers.serial import serialise
from closeknit.api import examples
from closeknit.api.messages import Reply
from closeknit.api.request.call import Call
from closeknit.api.request.endpoint import ROUND_AND_PLAN, Endpoint, TimedQuery, document
from closeknit.models import InputError
from closeknit.models.document import Name
from closeknit.models.errors import unknown
from closeknit.planning import explain as planning


class ExplainQuery(TimedQuery):
    gang: Name = Field(description="The gang to explain.", examples=["distill"])


def explain(call: Call, query: ExplainQuery) -> Reply:
    """Say why a gang waits, is evicted or gets its place, and what would change that.

    Without a `plan` the round is solved first, and the time limit is for that solve.
    """
    round, plan = call.round_and_plan(query.levels, query.invalid_gangs)
    if query.gang not in (names := [gang.name for gang in round.gangs]):
        raise InputError(unknown("gang", query.gang, names), ("gang",), "query", code="unknownName")
    if plan is not None and query.time_limit is not None:
        raise InputError("is for solving the round, which a plan replaces", ("timeLimit",), "query")
    seconds = call.time_left(round, query.time_limit) if plan is None else None
    explanation = planning.explain(round, query.gang, plan, seconds)
    return document(serialise(explanation.model_dump(mode="json", exclude_none=True), "json"))


_EXAMPLE = {"round": examples.ROUND}
ROUTE = Endpoint("/v1/explain", explain, ExplainQuery, planning.Explanation, _EXAMPLE, ROUND_AND_PLAN)
