"""A pod's ResourceClaims, and the devices that it holds by them."""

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


def claims_of(inquiry: DependencyTracker, pod: PodInfo) -> list[PodClaim]:
    status = mapping(pod.raw, "status")
    made = {one["name"]: one.get("resourceClaimName") for one in entries(status, "resourceClaimStatuses")}
    found = []
    for stated in entries(pod.spec, "resourceClaims"):
        alias, source = stated["name"], mapping(stated, "source") or stated
        template = source.get("resourceClaimTemplateName")
        name = source.get("resourceClaimName") or made.get(alias)
        if not name and alias in made:  # the claim controller found that it needs none
            continue
        raw = inquiry.get(kinds.CLAIM, name) if name else None
        if not name and pod.node and not inquiry.live:  # what it is taken to hold has this name
            raw = inquiry.get(kinds.CLAIM, f"{pod.name}-{alias}")
        if raw is None and template and not inquiry.live:
            raw = inquiry.get(kinds.CLAIM_TEMPLATE, template)
            raw = raw and {"metadata": {}, "spec": mapping(raw, "spec", "spec")}
        found.append(
            PodClaim(
                alias, name or (str(template) if raw is None else f"{pod.name}-{alias}"), raw, bool(template)
            )
        )
    if name := mapping(status, "extendedResourceClaimStatus").get("resourceClaimName"):
        found.append(PodClaim(EXTENDED, name, inquiry.get(kinds.CLAIM, name), True))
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


def holdings_of(inquiry: DependencyTracker, claims: dict[str, Raw]) -> dict[str, HeldDevices]:
    """By node. Each claim comes with the prefix of its requests. A device that has gone is left out."""
    holdings: dict[str, HeldDevices] = {}
    for prefix, claim in claims.items():
        results = results_of(claim)
        devices = tuple([(one["driver"], one["pool"], one["device"]) for one in results])
        for result, found in zip(
            results, inquiry.ask(inquiry.cluster.inventory.locate, devices), strict=True
        ):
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
