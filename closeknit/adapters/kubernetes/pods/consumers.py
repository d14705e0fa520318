"""A claim can be reserved for only so many pods."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from closeknit.adapters.kubernetes.drafts.entry import GangEntry
from closeknit.adapters.kubernetes.drafts.tracker import DependencyTracker
from closeknit.adapters.kubernetes.objects.edits import altered
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.pods.claims import PodClaim
from closeknit.adapters.kubernetes.volumes import NotYetError

MAX_CONSUMERS = 256
"""As in Kubernetes."""


def _full(claim: str) -> str:
    return f"its ResourceClaim {claim} can be reserved for no more than {MAX_CONSUMERS} pods"


def reserve(inquiry: DependencyTracker, claim: PodClaim, pod: PodInfo) -> None:
    """Count a pod among its gang's new consumers, or raise `NotYetError`."""
    inquiry.is_personal = True
    if claim.name not in inquiry.consumers:
        inquiry.consumers[claim.name] = set(claim.consumers), set()
    old, new = inquiry.consumers[claim.name]
    if pod.name not in old and pod.name not in new:
        if not pod.node and len(old) + len(new) >= MAX_CONSUMERS:
            raise NotYetError(_full(claim.name))
        new.add(pod.name)


def within_limits(
    entries: list[GangEntry], groups: Iterable[tuple[DependencyTracker, list[GangEntry]]]
) -> list[GangEntry]:
    """Gangs that would together take a claim past its limit go by priority and age, and the last wait."""
    own = [(entry, inquiry) for inquiry, some in groups for entry in some if entry.origin.ours]
    own.sort(key=lambda pair: (not pair[0].gang.placement, -pair[0].gang.priority, pair[0].since or 0))
    added, holds = Counter[tuple[str, str]](), dict[str, str]()
    for entry, inquiry in own:
        pods, namespace = {pod.name for pod in entry.pods}, inquiry.namespace
        counts = {name: (len(old), len(new & pods)) for name, (old, new) in inquiry.consumers.items()}
        full = [
            name
            for name, (old, new) in counts.items()
            if new and old + added[namespace, name] + new > MAX_CONSUMERS
        ]
        if full and not all(pod.node for pod in entry.pods):
            holds[entry.gang.name] = _full(full[0])
        elif not entry.gang.hold:
            added.update({(namespace, name): new for name, (_, new) in counts.items()})
    return (
        [
            replace(one, gang=altered(one.gang, {"hold": holds[one.gang.name]}))
            if one.gang.name in holds and not one.gang.hold
            else one
            for one in entries
        ]
        if holds
        else entries
    )
