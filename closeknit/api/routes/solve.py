from pydantic import Field

from closeknit.adapters.writers.documents import write_plan
from closeknit.adapters.writers.serial import Syntax
from closeknit.api import examples
from closeknit.api.messages import PlanQuality, Reply
from closeknit.api.request.call import Call
from closeknit.api.request.endpoint import Endpoint, TimedQuery, document
from closeknit.models import Plan
from closeknit.models.defaults import with_options
from closeknit.models.document import Count, collector_paused
from closeknit.solver.api import Solver

_STAND_IN = "the service had no search result in time, so this is greedy's plan"


class SolveQuery(TimedQuery):
    effort: Count | None = Field(
        default=None, description="Count work in place of time, so that one input gives one plan."
    )
    seed: Count | None = Field(default=None, description="Seed of the search.")
    output: Syntax = Field(default="json", description="How to write the plan.")


@collector_paused()
def solve(call: Call, query: SolveQuery) -> Reply | None:
    """Decide which waiting gangs start, where, and what makes room for them.

    The plan is verified, and comes within the time limit. If no search answers in time, it is greedy's, and
    its `status` is `fallback`.
    """
    round = with_options(call.round(query.levels, query.invalid_gangs), effort=query.effort, seed=query.seed)
    seconds = call.time_left(round, query.time_limit)

    def answer(plan: Plan, *remarks: str) -> Reply:
        plan = plan.model_copy(update={"warnings": (*call.warnings, *plan.warnings, *remarks)})
        return document(write_plan(plan, query.output), query.output, _quality(plan))

    def hold(greedy: Plan) -> None:
        call.fall_back_on(answer(greedy, _STAND_IN))

    plan = Solver(round).solve(0 if call.greedy_only else seconds, on_greedy=hold)
    if call.greedy_only and seconds != 0 and plan.status != "optimal":
        hold(plan)
        return None
    return answer(plan)


def _quality(plan: Plan) -> PlanQuality:
    score, bounds = plan.score, plan.bounds
    gpus = None if bounds.gpus is None else max(0, bounds.gpus - score.gpus) / (bounds.gpus or 1)
    hops = None if bounds.excess_hops is None else max(0, score.excess_hops - bounds.excess_hops)
    return PlanQuality(plan.status, gpus, hops)


ROUTE = Endpoint("/v1/solve", solve, SolveQuery, Plan, examples.ROUND, load="searches or falls back")
