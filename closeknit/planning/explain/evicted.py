"""A gang that a plan moves or preempts for another: for whom, by what right, and what would spare it."""

from collections.abc import Iterator

from closeknit.models import Eviction, Plan
from closeknit.models.words import counted, number, some
from closeknit.planning.explain.case import GangCase, new_pods
from closeknit.planning.explain.document import Explanation, Remedy
from closeknit.planning.explain.placement_quality import quality


def evicted(case: GangCase, eviction: Eviction) -> Explanation:
    outcome = case.outcome
    stopped = outcome.stopped(eviction)
    gpus = counted(outcome.milli_gpus(case.name, stopped) / 1000, "GPU")
    if eviction.action == "move":
        what = f"It is movable, and restarts its {gpus} elsewhere to make room for {eviction.for_}."
    else:
        loses = f"loses {counted(len(stopped), 'extra')} with" if outcome.after(case.name) else "gives up its"
        what = f"It is preemptible, and {loses} {gpus} for {eviction.for_}, {_right(case, eviction.for_)}."
    field = "movable" if eviction.action == "move" else "preemptible"
    spared = case.best(case.round_with(**{field: False})).plan
    return Explanation(
        gang=case.name,
        fate="moved" if eviction.action == "move" else "preempted",
        summary=f"{what} {_otherwise(case, eviction, spared)}",
        proven=case.plan.status == spared.status == "optimal",
        others=tuple(case.arrivals({pod.node for pod in stopped})),
        place=quality(case, outcome.after(case.name)),
        before=quality(case, case.standing.held),
        remedies=tuple(_remedies(case, eviction, field, spared)),
    )


def _right(case: GangCase, winner: str) -> str:
    priority, standing = case.outcome.gangs[winner].priority, case.verifier.standing
    if priority > case.gang.priority:
        return f"whose priority of {priority} is above its {case.gang.priority}"
    loans = standing.protectors(winner, case.name)
    borrowing = (f" while {one.queue} borrows {number(one.borrowed / 1000)}" for one in loans)
    return f"which is within its queue's quota{next(borrowing, '')}"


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
    if all(one.gang != case.name for one in spared.evictions):
        yield Remedy(change=f"set {field}: false", paths=(case.path(field),))
    priority = case.outcome.gangs[eviction.for_].priority
    if field == "preemptible" and priority > case.gang.priority:
        raised = case.best(case.round_with(priority=priority)).plan
        if all(one.gang != case.name for one in raised.evictions):
            yield Remedy(change=f"give it a priority of {priority}", paths=(case.path("priority"),))
