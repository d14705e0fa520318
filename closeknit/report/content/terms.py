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
    "lostWork": "GPU-minutes of work lost",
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


STATUSES = {
    "optimal": ("Optimal", "green", "no plan does better"),
    "feasible": ("Feasible", "cyan", "the best found, and not proven optimal"),
    "fallback": ("Fallback", "yellow", "this is greedy's, as no solver answered within the limit"),
}


def open_step(plan: Plan) -> Iterator[str]:
    """How far the proof got, unless there is one stage: then the bounds beside the score say it all."""
    open = plan.bounds.open
    if (most := plan.bounds.gpus_without_more_preemption) is not None:
        yield f"No plan starts more than {number(most)} GPUs unless it preempts more"
    staged = (term for term in (*plan.score.objectives, open) if term and term.priority is not None)
    if open is None or len({(term.within_quota, term.priority) for term in staged}) <= 1:
        return
    at_step = (term for term in plan.score.objectives if term.replace(value=open.value) == open)
    value = number(next((term.value for term in at_step), 0))
    bound = f"at {'most' if open.measure in _GAINS else 'least'} {number(open.value)}"
    yield f"Proven best up to {step(open)}: the plan has {value}, and any has {bound}"
