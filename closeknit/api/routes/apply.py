from pydantic import BaseModel, Field, RootModel

from closeknit.adapters.writers.documents import write_round
from closeknit.adapters.writers.serial import Syntax
from closeknit.api import examples
from closeknit.api.messages import Reply
from closeknit.api.request.call import Call
from closeknit.api.request.endpoint import ROUND_AND_PLAN, Endpoint, RoundQuery, document
from closeknit.api.request.uploads import BODY
from closeknit.models import InputError, Round
from closeknit.models.units import Duration
from closeknit.planning import next_round


class Elapsed(RootModel[Duration]):
    """The time that passes once the plan is carried out: seconds, or such as `5m`. By default 0."""


class ApplyQuery(RoundQuery):
    output: Syntax = Field(default="json", description="How to write the next round.")


def apply(call: Call, query: ApplyQuery) -> Reply:
    """Carry out a plan, let `elapsed` pass, and answer with the next round.

    Every clock of the round advances. No gang arrives or ends: add and remove those yourself. A plan that
    breaks a rule is refused with status 422.
    """
    round, plan = call.round_and_plan(query.levels, query.invalid_gangs)
    if plan is None:
        raise InputError("is required, as a field beside round", ("plan",), BODY, code="missingField")
    stated = [data.decode(errors="replace") for _, data in call.files("elapsed")]
    if len(stated) > 1:
        raise InputError(f"is one duration, not {len(stated)}", ("elapsed",), BODY)
    return document(write_round(next_round.apply(round, plan, *stated), query.output), query.output)


_MEMBERS: dict[str, type[BaseModel]] = {**ROUND_AND_PLAN, "elapsed": Elapsed}
_EXAMPLE = {"round": examples.ROUND, "plan": examples.PLAN, "elapsed": 300}
ROUTE = Endpoint("/v1/apply", apply, ApplyQuery, Round, _EXAMPLE, _MEMBERS, ("plan",), load="reads")
