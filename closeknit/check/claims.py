"""What a plan says of itself, against what it does."""

from collections.abc import Iterator

from pydantic.alias_generators import to_camel

from closeknit.models import Plan, Score, Term
from closeknit.models.steps import GAINS

_MAXIMISED = {"gpus", *(measure.name.lower() for measure in GAINS)}


def false_claims(plan: Plan, achieved: Score) -> Iterator[str]:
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
            measure, actual = field, getattr(achieved, field)
        else:
            continue
        if actual > bound if measure in _MAXIMISED else actual < bound:
            yield f"the plan states bounds.{to_camel(field)} {bound}, but crosses it with {actual}"


def _step(term: Term) -> tuple[object, ...]:
    return term.measure, term.within_quota, term.priority, term.waited, term.victim_priority
