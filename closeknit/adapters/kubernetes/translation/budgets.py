"""PodDisruptionBudgets.

A PodDisruptionBudget allows its `disruptionsAllowed`, or as a manifest what its spec allows. A pod under two
budgets is never evicted. A budget that covers no gang is left out, and one that selects some pods of a role
counts all of them.
"""

import math
from collections.abc import Iterable

from closeknit.adapters.kubernetes.objects.faults import FAULTS, cause_of
from closeknit.adapters.kubernetes.objects.fields import Raw, mapping, whole
from closeknit.adapters.kubernetes.objects.kinds import BUDGET
from closeknit.adapters.kubernetes.objects.pods import ENDED, PodInfo
from closeknit.adapters.kubernetes.objects.selectors import PodSelector, tests_of
from closeknit.adapters.kubernetes.objects.store import Store

Budgets = list[tuple[PodSelector, int]]


def budgets_of(store: Store, pods: Iterable[PodInfo], warnings: list[str]) -> Budgets:
    """Each one's pods, and how many of them may go. `pods` may be walked several times."""
    found = []
    for (namespace, name), raw in sorted(store.all(BUDGET).items()):
        try:
            spec, status = mapping(raw, "spec"), mapping(raw, "status")
            if spec.get("selector") is not None:
                selector = PodSelector((namespace,), tests_of(mapping(spec, "selector")))
                is_counted = "disruptionsAllowed" in status or "uid" in raw["metadata"]
                spare = whole(status, "disruptionsAllowed") if is_counted else _allowed(spec, selector, pods)
                found.append((selector, spare))
        except FAULTS as fault:
            cause = cause_of(fault)
            warnings.append(f"PodDisruptionBudget {namespace}/{name} protects its whole namespace: {cause}")
            found.append((PodSelector((namespace,), ()), 0))
    return found


def _allowed(spec: Raw, selector: PodSelector, pods: Iterable[PodInfo]) -> int:
    """For a manifest, which no controller has counted."""
    own = [pod for pod in pods if pod.phase not in ENDED and selector.selects(pod)]
    key = "maxUnavailable" if spec.get("maxUnavailable") is not None else "minAvailable"
    stated = str(spec.get(key) or 0)
    count = whole({key: stated.removesuffix("%")}, key)
    count = math.ceil(count * len(own) / 100) if stated.endswith("%") else count
    healthy = sum(bool(pod.node) and not pod.terminating for pod in own)
    return max(0, healthy - (len(own) - count if key == "maxUnavailable" else count))
