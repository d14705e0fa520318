"""The questions about time."""

from collections.abc import Callable
from typing import Any, Literal

from pydantic import BaseModel, Field, RootModel

from closeknit import ask
from closeknit.adapters.core.decode import decode
from closeknit.adapters.traces.read import trace_from
from closeknit.adapters.writers.serial import serialise
from closeknit.api import examples
from closeknit.api.messages import Reply
from closeknit.api.request.call import Call
from closeknit.api.request.endpoint import OTHER_OUTPUTS, Endpoint, RoundQuery, document
from closeknit.api.request.uploads import BODY
from closeknit.api.routes.whatif import Scenarios, check_size
from closeknit.ask import forecasts
from closeknit.models import InputError, Round
from closeknit.models.document import Count, Name
from closeknit.models.trace import Job
from closeknit.models.units import Duration
from closeknit.planning.whatif.reading import levels_of, located, scenarios_from
from closeknit.report.html.forecast import ForecastReport

OF_THE_LIMIT = 0.5
"""The share of the service's time limit after which no future is begun."""


class TraceText(RootModel[str]):
    """The text of a trace: a plain CSV, or the output of sacct."""


class ForecastQuery(RoundQuery):
    placer: Name | None = Field(
        default=None, description="The scheduler to replay. By default `slurm` for Slurm, or else `solver`."
    )
    output: Literal["json", "yaml", "html"] = Field(
        default="json", description="How to write the answer. `html` is the report."
    )


class WhenQuery(ForecastQuery):
    gang: Name | None = Field(default=None, description="By default, all that wait.")
    futures: Count | None = Field(default=None, description="To sample for the range. By default 9 to 39.")


class MaintenanceQuery(ForecastQuery):
    nodes: str | None = Field(
        default=None, description="A range, a switch or a window's name. By default the round's next window."
    )
    duration: Duration | None = Field(default=None, description="How long they are down.")
    at: str | None = Field(default=None, description="Such as `2027-01-05T08:00`, `Tuesday 08:00` or `36h`.")
    within: Duration | None = Field(default=None, description="The latest start to consider. By default 7d.")


class MisplacedQuery(ForecastQuery):
    move_any: bool = Field(default=False, description="Take every running gang to be movable.")


def when(call: Call, query: WhenQuery) -> Reply:
    """Say when each waiting gang starts, and what it waits for.

    A `trace` of the past tells how long jobs run, and which arrive.
    """
    round = read_round(call, query)
    seconds = OF_THE_LIMIT * call.limits.seconds
    return _answered(ask.start_times, round, query, trace=read_trace(call, round), time_limit=seconds)


def maintenance(call: Call, query: MaintenanceQuery) -> Reply:
    """Say what a window of maintenance costs, and when it is cheapest."""
    round = read_round(call, query)
    return _answered(ask.maintenance_cost, round, query, trace=read_trace(call, round))


def capacity(call: Call, query: ForecastQuery) -> Reply:
    """Replay a trace from the round on, as it is and under each scenario."""
    stated = [one for file in call.files("scenarios") for one in scenarios_from(*file)]
    check_size(stated)
    round = read_round(call, query.replace(levels=query.levels or levels_of(stated)))
    with located(stated):
        scenarios = [one.scenario for one in stated]
        return _answered(ask.capacity_gain, round, query, scenarios=scenarios, trace=read_trace(call, round))


def misplaced(call: Call, query: MisplacedQuery) -> Reply:
    """Rank the running gangs by what their excess hops cost, each with its cheapest mend."""
    return _answered(ask.badly_placed, read_round(call, query), query)


def savings(call: Call, query: ForecastQuery) -> Reply:
    """Replay a past trace as it happened, under the model of Slurm, and under the solver."""
    round = read_round(call, query)
    if (trace := read_trace(call, round)) is None:
        raise InputError("is required", ("trace",), BODY, code="missingField")
    return _answered(ask.past_savings, round, query, trace=trace)


def read_round(call: Call, query: RoundQuery) -> Round:
    round = call.round(query.levels, query.invalid_gangs)
    call.time_left(round, None)  # it refuses an effort above the limit
    return round


def read_trace(call: Call, round: Round) -> list[Job] | None:
    files = call.files("trace")
    if len(files) > 1:
        raise InputError(f"is one file, not {len(files)}", ("trace",), BODY)
    return trace_from(decode(*files[0]), round) if files else None


def _answered(
    question: Callable[..., forecasts.ForecastResult], round: Round, query: ForecastQuery, **arguments: Any
) -> Reply:
    stated = {name: value for name, value in query if name not in (*RoundQuery.model_fields, "output")}
    try:
        answer = question(round, **stated, **arguments)
    except InputError as error:
        if error.file or not error.place or error.place[0] not in stated:
            raise
        raise error.at(error.place, "query") from None
    if answer.interrupted:  # the caller has left
        raise KeyboardInterrupt
    if query.output == "html":
        return Reply(ForecastReport(answer).html().encode(), OTHER_OUTPUTS["html"])
    return document(serialise(answer.model_dump(mode="json"), query.output), query.output)


_TRACED: dict[str, type[BaseModel]] = {"round": Round, "trace": TraceText}
_LIVE, _PAST = {"round": examples.LIVE}, {"round": examples.LIVE, "trace": examples.TRACE}
ROUTES: tuple[Endpoint[Any], ...] = (
    Endpoint("/v1/ask/when", when, WhenQuery, forecasts.StartTimes, _LIVE, _TRACED),
    Endpoint("/v1/ask/maintenance", maintenance, MaintenanceQuery, forecasts.MaintenanceCost, _LIVE, _TRACED),
    Endpoint(
        "/v1/ask/capacity",
        capacity,
        ForecastQuery,
        forecasts.CapacityGain,
        _PAST | {"scenarios": [{"add": [{"racks": 2}]}]},
        _TRACED | {"scenarios": Scenarios},
    ),
    Endpoint("/v1/ask/misplaced", misplaced, MisplacedQuery, forecasts.BadlyPlaced, examples.LIVE),
    Endpoint("/v1/ask/savings", savings, ForecastQuery, forecasts.PastSavings, _PAST, _TRACED, ("trace",)),
)
