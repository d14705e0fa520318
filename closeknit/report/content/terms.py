"""The steps of the order in which a round is settled, and how far a plan is proven best, in words."""

from collections.abc import Iterator

from closeknit.models import Plan, Term
from closeknit.models.words import duration, number

_GAINS = {
    "mended": "GPUs mended",
    "starving": "GPUs of starving gangs",
    "fairness": "GPUs started within fair shares",
    "work": "GPUs started",
    "extras": "GPUs of extras",
    "waited": "seconds waited by the gangs started",
}
_COSTS = {
    "preemptedOwners": "GPUs preempted within their quota",
    "preempted": "GPUs preempted",
    "slowdown": "GPUs lost to slower models",
    "brokenPreferences": "preferences broken",
    "excessHops": "excess hops",
    "imbalance": "pods in the fullest domains",
    "moved": "GPUs moved",
    "localityLoss": "locality points lost",
    "unpairedNics": "NICs not paired",
    "laterAlternatives": "later alternatives chosen",
    "stranded": "GPU memory stranded",
    "opened": "GPUs of idle nodes and domains opened",
}


def step(term: Term) -> str:
    """Such as `excess hops (priority 100, within quota)`."""
    details = [
        *([] if term.priority is None else [f"priority {term.priority}"]),
        *(["within quota"] if term.within_quota else []),
        *([] if term.waited is None else [f"waited {duration(term.waited)}"]),
        *([] if term.victim_priority is None else [f"victims of priority {term.victim_priority}"]),
    ]
    measure = (_GAINS | _COSTS).get(term.measure, term.measure)
    return f"{measure} ({', '.join(details)})" if details else measure


def _bound(term: Term) -> str:
    return f"at {'most' if term.measure in _GAINS else 'least'} {number(term.value)}"


STATUSES = {
    "optimal": ("Optimal", "green", "no plan does better"),
    "feasible": ("Feasible", "cyan", "the best found, and not proven optimal"),
    "fallback": ("Fallback", "yellow", "this is greedy's, as no solver answered within the limit"),
}


def _has_several_stages(plan: Plan) -> bool:
    """With one stage, the bounds in the table say it all."""
    staged = [
        term for term in (*plan.score.objectives, plan.bounds.open) if term and term.priority is not None
    ]
    return len({(term.within_quota, term.priority) for term in staged}) > 1


def open_step(plan: Plan) -> Iterator[str]:
    """How far the proof got, unless the bounds beside the score say it all."""
    open = plan.bounds.open
    if open is None or not _has_several_stages(plan):
        return
    at_step = (term for term in plan.score.objectives if term.replace(value=open.value) == open)
    value = number(next((term.value for term in at_step), 0))
    yield f"Proven best up to {step(open)}: the plan has {value}, and any has {_bound(open)}"
