"""The steps of the order in which a round is settled, in words."""

from closeknit.models import Term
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


def bound(term: Term) -> str:
    return f"at {'most' if term.measure in _GAINS else 'least'} {number(term.value)}"
