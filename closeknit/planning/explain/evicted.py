"""A gang that a plan moves or preempts for another: for whom, by what right, and what would spare it."""

from collections.abc import Iterator
from typing import Any

from closeknit.models import Eviction, Plan
from closeknit.models.words import counted, number, some
from closeknit.planning.explain.case import GangCase
from closeknit.planning.explain.document import Explanation, Remedy
from closeknit.planning.explain.placement_quality import PlacementScorer
from closeknit.planning.explain.trials import new_pods


def evicted(case: GangCase, eviction: Eviction) -> Explanation:
    outcome, scorer = case.outcome, PlacementScorer(case)
    stopped = outcome.stopped(eviction)
    gpus = counted(outcome.milli_gpus(case.name, stopped) / 1000, "GPU")
    if eviction.action == "move":
        what = f"It is movable, and restarts its {gpus} elsewhere to make room for {eviction.for_}."
    else:
        loses = f"loses {counted(len(stopped), 'extra')} with" if outcome.after(case.name) else "gives up its"
        what = f"It is preemptible, and {loses} {gpus} for {eviction.for_}, {_right(case, eviction.for_)}."
    field = "movable" if eviction.action == "move" else "preemptible"
    spared = _solved(case, **{field: False})
    return Explanation(
        gang=case.name,
        fate="moved" if eviction.action == "move" else "preempted",
        summary=f"{what} {_otherwise(case, eviction, spared)}",
        proven=case.plan.status == spared.status == "optimal",
        others=tuple(case.arrivals({pod.node for pod in stopped})),
        place=scorer.of(outcome.after(case.name)),
        before=scorer.of(case.standing.held),
        remedies=tuple(_remedies(case, eviction, field, spared)),
    )


def _right(case: GangCase, winner: str) -> str:
    priority, standing = case.outcome.gangs[winner].priority, case.verifier.standing
    if priority > case.gang.priority:
        return f"whose priority of {priority} is above its {case.gang.priority}"
    loans = standing.protectors(winner, case.name)
    borrowing = (f" while {one.queue} borrows {number(one.borrowed / 1000)}" for one in loans)
    return f"which is within its queue's quota{next(borrowing, '')}"


def _solved(case: GangCase, **fields: Any) -> Plan:
    return case.trials.best(case.round_with(case.gang.replace(**fields))).plan


def _otherwise(case: GangCase, eviction: Eviction, spared: Plan) -> str:
    """Why this gang, and not another."""
    if not new_pods(spared, eviction.for_):
        return f"Without that, {eviction.for_} would wait."
    already = {one.gang for one in case.plan.evictions} - {case.name}
    instead = [one.gang for one in spared.evictions if one.gang not in already]
    if not instead:
        return f"Without that, {eviction.for_} would be placed differently."
    score, other = case.verdict.score, spared.score
    cost = (
        f"{number(other.preempted_gpus)} GPUs preempted and {number(other.moved_gpus)} moved in all,"
        f" against {number(score.preempted_gpus)} and {number(score.moved_gpus)}"
    )
    return f"Without that, the best plan found would evict {some(instead)}: {cost}."


def _remedies(case: GangCase, eviction: Eviction, field: str, spared: Plan) -> Iterator[Remedy]:
    def is_safe(plan: Plan) -> bool:
        return all(one.gang != case.name for one in plan.evictions)

    if is_safe(spared):
        yield Remedy(change=f"set {field}: false", paths=(case.path(field),))
    priority = case.outcome.gangs[eviction.for_].priority
    if field == "preemptible" and priority > case.gang.priority and is_safe(_solved(case, priority=priority)):
        yield Remedy(change=f"give it a priority of {priority}", paths=(case.path("priority"),))
