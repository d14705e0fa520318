"""What breaks no rule, and is likely a mistake all the same."""

from collections.abc import Iterator
from itertools import groupby

from pydantic.alias_generators import to_camel

from closeknit.check.context import PlanContext
from closeknit.check.rules.reservations import lapsed
from closeknit.models import Plan, Score, Term
from closeknit.models.steps import GAINS
from closeknit.models.words import some

_MAXIMISED = {"gpus", *(measure.name.lower() for measure in GAINS)}


def warnings_for(context: PlanContext, achieved: Score) -> Iterator[str]:
    yield from context.running.warnings
    yield from lapsed(context)
    yield from _unmatched_budgets(context)
    yield from _unknown_ages(context)
    yield from _scattered_ranks(context)
    yield from _false_claims(context.plan, achieved)


def _false_claims(plan: Plan, achieved: Score) -> Iterator[str]:
    """What a plan says of itself, against what it does."""
    for field, stated in plan.score:
        actual = getattr(achieved, field)
        if field not in plan.score.model_fields_set or stated == actual:
            continue
        if field == "objectives":
            yield "the plan states score.objectives that differ from those that it scores"
        else:
            yield f"the plan states score.{to_camel(field)} {stated}, but scores {actual}"
    for field, bound in plan.bounds:
        if isinstance(bound, Term):
            same_step = (term for term in achieved.objectives if _step(term) == _step(bound))
            measure, bound, actual = bound.measure, bound.value, sum(term.value for term in same_step)
        elif bound is not None:
            measure = "gpus" if field == "gpus_without_more_preemption" else field
            actual = getattr(achieved, measure)
        else:
            continue
        if actual > bound if measure in _MAXIMISED else actual < bound:
            yield f"the plan states bounds.{to_camel(field)} {bound}, but crosses it with {actual}"


def _step(term: Term) -> tuple[object, ...]:
    return term.measure, term.within_quota, term.priority, term.waited, term.victim_priority


def _scattered_ranks(context: PlanContext) -> Iterator[str]:
    """Warn of each role whose ring crosses more links than its hops say."""
    for placed in context.roles:
        if len(placed.pods) < 3 or placed.held:
            continue
        walks = zip(*[site.domains for _, site in placed.pods.values()], strict=True)
        for level, walk in zip(context.cluster.levels, walks, strict=True):
            if len(list(groupby(walk))) > len(set(walk)):
                detour = f"the ranks of {placed.role.name} in {placed.gang} leave a {level} and come back"
                yield f"{detour} to it, so a ring crosses more links than the score counts"
                break


def _unmatched_budgets(context: PlanContext) -> Iterator[str]:
    """Beside an eviction, warn of each budget that covers no gang: a typo would leave its own unguarded."""
    for position, budget in enumerate(context.round.disruption_budgets if context.evicted else ()):
        if not context.standing.matching(budget.selector):
            yield f"disruptionBudgets[{position}] limits no eviction, because its selector matches no gang"


def _unknown_ages(context: PlanContext) -> Iterator[str]:
    """Only a round with no ages in it lets a gang of unknown age be evicted."""
    names = [
        name
        for name, one in context.evicted.items()
        if one.gang.ran_for is None and one.entry.for_ != name and one.standing.past_min_runtime
    ]
    if names and not context.round.options.states_min_runtime:
        yield f"minRuntime was not applied to {some(names)}, because no running gang has a ranFor"
