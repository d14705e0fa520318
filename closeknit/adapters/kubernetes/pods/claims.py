"""A pod's ResourceClaims, and the devices that it holds by them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from closeknit.adapters.kubernetes.devices.dra.inventory import results_of
from closeknit.adapters.kubernetes.drafts.tracker import DependencyTracker
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, mapping
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.models import Gpu, Nic

EXTENDED = "extended"
"""The alias of the claim that kube-scheduler makes for a pod's extended resources."""


class PodClaim(NamedTuple):
    alias: str
    """Its name within the pod."""
    name: str
    raw: Raw | None
    """In files, a template may stand in for it."""
    is_own: bool
    """No other pod can use it."""

    @property
    def allocation(self) -> Raw:
        return mapping(self.raw or {}, "status", "allocation")

    @property
    def consumers(self) -> list[str]:
        """The names of those that it is reserved for."""
        return [str(user.get("name")) for user in entries(mapping(self.raw or {}, "status"), "reservedFor")]


def has_claims(pod: PodInfo) -> bool:
    return "resourceClaims" in pod.spec or "extendedResourceClaimStatus" in (pod.raw.get("status") or ())


def references_of(pod: Raw) -> Iterator[tuple[str, str | None, str | None, bool]]:
    """Each claim's alias, its name if it has one yet, its template, and whether the pod needs it."""
    statuses = entries(mapping(pod, "status"), "resourceClaimStatuses")
    made = {one["name"]: one.get("resourceClaimName") for one in statuses}
    for stated in entries(mapping(pod, "spec"), "resourceClaims"):
        alias, source = stated["name"], mapping(stated, "source") or stated
        name = source.get("resourceClaimName") or made.get(alias)
        yield alias, name, source.get("resourceClaimTemplateName"), bool(name) or alias not in made


def claims_of(tracker: DependencyTracker, pod: PodInfo) -> list[PodClaim]:
    found = []
    for alias, name, template, is_needed in references_of(pod.raw):
        if not is_needed:
            continue
        raw, likely = tracker.get(kinds.CLAIM, name) if name else None, f"{pod.name}-{alias}"
        if not name and pod.node and not tracker.source.is_complete:  # what it is taken to hold
            raw = tracker.get(kinds.CLAIM, likely)
        if raw is None and template and not tracker.source.is_reconciled:
            raw = tracker.get(kinds.CLAIM_TEMPLATE, template)
            raw = raw and {"metadata": {}, "spec": mapping(raw, "spec", "spec")}
        found.append(PodClaim(alias, name or (str(template) if raw is None else likely), raw, bool(template)))
    if name := mapping(pod.raw, "status", "extendedResourceClaimStatus").get("resourceClaimName"):
        found.append(PodClaim(EXTENDED, name, tracker.get(kinds.CLAIM, name), True))
    return found


def is_held_by(claim: PodClaim, pod: PodInfo) -> bool:
    """Its devices come free when this pod goes."""
    if not pod.node or not claim.allocation:
        return False
    return claim.is_own or claim.consumers == [pod.name]


@dataclass
class HeldDevices:
    gpus: list[str] = field(default_factory=list)
    nics: list[str] = field(default_factory=list)
    answers: dict[str, list[str]] = field(default_factory=dict)

    @property
    def footprint(self) -> tuple[int, int]:
        return len(self.gpus), len(self.nics)

    def others(self) -> dict[str, list[str]]:
        named = {*self.gpus, *self.nics}
        left = {key: [name for name in names if name not in named] for key, names in self.answers.items()}
        return {key: names for key, names in left.items() if names}


def holdings_of(tracker: DependencyTracker, claims: dict[str, Raw]) -> dict[str, HeldDevices]:
    """By node. Each claim comes with the prefix of its requests. A device that has gone is left out."""
    holdings: dict[str, HeldDevices] = {}
    for prefix, claim in claims.items():
        results = results_of(claim)
        devices = tuple([(one["driver"], one["pool"], one["device"]) for one in results])
        located = tracker.ask(tracker.cluster.inventory.locate, devices)
        for result, found in zip(results, located, strict=True):
            if found:
                node, name, device = found
                holding = holdings.get(node) or holdings.setdefault(node, HeldDevices())
                holding.answers.setdefault(f"{prefix}{result.get('request')}", []).append(name)
                if isinstance(device, Gpu | Nic):
                    names = holding.gpus if isinstance(device, Gpu) else holding.nics
                    names += [name] * (name not in names)
    return holdings


def prefix_of(claim: PodClaim, claims: list[PodClaim]) -> str:
    """What the names of its requests begin with in the role."""
    return f"{claim.alias}." if len(claims) > 1 else ""
