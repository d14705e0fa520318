"""A claim can be reserved for only so many pods."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from closeknit.adapters.kubernetes.drafts.entry import GangEntry
from closeknit.adapters.kubernetes.drafts.tracker import DependencyTracker
from closeknit.adapters.kubernetes.objects.edits import on_hold
from closeknit.adapters.kubernetes.objects.pods import NotYetError, PodInfo
from closeknit.adapters.kubernetes.pods.claims import PodClaim

MAX_CONSUMERS = 256
"""As in Kubernetes."""


def _full(claim: str) -> str:
    return f"its ResourceClaim {claim} can be reserved for no more than {MAX_CONSUMERS} pods"


def reserve(tracker: DependencyTracker, claim: PodClaim, pod: PodInfo) -> None:
    """Count a pod among its gang's new consumers, or raise `NotYetError`."""
    tracker.names_a_pod = True
    if claim.name not in tracker.consumers:
        tracker.consumers[claim.name] = set(claim.consumers), set()
    old, new = tracker.consumers[claim.name]
    if pod.name not in old and pod.name not in new:
        if not pod.node and len(old) + len(new) >= MAX_CONSUMERS:
            raise NotYetError(_full(claim.name))
        new.add(pod.name)


def within_limits(
    entries: list[GangEntry], groups: Iterable[tuple[DependencyTracker, list[GangEntry]]]
) -> list[GangEntry]:
    """Gangs that would together take a claim past its limit go by priority and age, and the last wait."""
    own = [(entry, tracker) for tracker, some in groups for entry in some if entry.origin.ours]
    own.sort(key=lambda pair: (not pair[0].gang.placement, -pair[0].gang.priority, pair[0].since or 0))
    added, holds = Counter[tuple[str, str]](), dict[str, str]()
    for entry, tracker in own:
        pods, namespace = {pod.name for pod in entry.pods}, tracker.namespace
        counts = {name: (len(old), len(new & pods)) for name, (old, new) in tracker.consumers.items()}
        totals = {name: old + added[namespace, name] + new for name, (old, new) in counts.items() if new}
        full = [name for name, total in totals.items() if total > MAX_CONSUMERS]
        if full and not all(pod.node for pod in entry.pods):
            holds[entry.gang.name] = _full(full[0])
        elif not entry.gang.hold:
            added.update({(namespace, name): new for name, (_, new) in counts.items()})
    if not holds:
        return entries
    causes = ((one, None if one.gang.hold else holds.get(one.gang.name)) for one in entries)
    return [replace(one, gang=on_hold(one.gang, cause)) if cause else one for one, cause in causes]
