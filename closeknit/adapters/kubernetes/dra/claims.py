"""A pod's ResourceClaims: the devices that it holds, and those that its role asks for."""

from dataclasses import dataclass, field
from typing import NamedTuple

import orjson

from closeknit.adapters.kubernetes import kinds
from closeknit.adapters.kubernetes.dra.inventory import Reach, results_of
from closeknit.adapters.kubernetes.dra.selection import Selection, expressions_of
from closeknit.adapters.kubernetes.fields import Raw, entries, listed, mapping, whole
from closeknit.adapters.kubernetes.inquiry import Inquiry
from closeknit.adapters.kubernetes.machines import CLASS_RESOURCE
from closeknit.adapters.kubernetes.origins import ClaimOrigin
from closeknit.adapters.kubernetes.pods import Member
from closeknit.adapters.kubernetes.volumes import NotYetError
from closeknit.models import Gpu, Nic


class Claim(NamedTuple):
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


def has_claims(pod: Member) -> bool:
    return "resourceClaims" in pod.spec or "extendedResourceClaimStatus" in (pod.raw.get("status") or ())


def claims_of(inquiry: Inquiry, pod: Member) -> list[Claim]:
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
        if raw is None and template and not inquiry.live:
            raw = inquiry.get(kinds.CLAIM_TEMPLATE, template)
            raw = raw and {"metadata": {}, "spec": mapping(raw, "spec", "spec")}
        found.append(
            Claim(
                alias, name or (str(template) if raw is None else f"{pod.name}-{alias}"), raw, bool(template)
            )
        )
    if name := mapping(status, "extendedResourceClaimStatus").get("resourceClaimName"):
        found.append(Claim("extended", name, inquiry.get(kinds.CLAIM, name), True))
    return found


def is_held_by(claim: Claim, pod: Member) -> bool:
    """Its devices come free when this pod goes."""
    if not pod.node or not claim.allocation:
        return False
    users = entries(mapping(claim.raw or {}, "status"), "reservedFor")
    return claim.is_own or [user.get("name") for user in users] == [pod.name]


@dataclass
class Holding:
    gpus: list[str] = field(default_factory=list)
    nics: list[str] = field(default_factory=list)
    answers: dict[str, list[str]] = field(default_factory=dict)

    def others(self) -> dict[str, list[str]]:
        named = {*self.gpus, *self.nics}
        left = {key: [name for name in names if name not in named] for key, names in self.answers.items()}
        return {key: names for key, names in left.items() if names}


def holdings_of(inquiry: Inquiry, claims: dict[str, Raw]) -> dict[str, Holding]:
    """By node. Each claim comes with the prefix of its requests. A device that has gone is left out."""
    holdings: dict[str, Holding] = {}
    for prefix, claim in claims.items():
        results = results_of(claim)
        devices = tuple([(one["driver"], one["pool"], one["device"]) for one in results])
        for result, found in zip(
            results, inquiry.ask(inquiry.cluster.inventory.locate, devices), strict=True
        ):
            if found:
                node, name, device = found
                holding = holdings.get(node) or holdings.setdefault(node, Holding())
                holding.answers.setdefault(f"{prefix}{result.get('request')}", []).append(name)
                if isinstance(device, Gpu | Nic):
                    names = holding.gpus if isinstance(device, Gpu) else holding.nics
                    names += [name] * (name not in names)
    return holdings


def prefix_of(claim: Claim, claims: list[Claim]) -> str:
    """What the names of its requests begin with in the role."""
    return f"{claim.alias}." if len(claims) > 1 else ""


class _Option(NamedTuple):
    name: str
    selection: Selection
    number: int | None
    """None is all."""
    reach: Reach

    @property
    def size(self) -> int:
        return self.number or self.reach.usual

    @property
    def footprint(self) -> tuple[str | None, int]:
        """A role has one number of GPUs and of NICs, whichever alternative it gets."""
        return self.reach.sort, 0 if self.reach.sort == "devices" else self.size

    def stated(self) -> Raw:
        return {"name": self.name, "count": self.number or "all", "deviceClass": self.selection.name}


class Asked:
    """The part of a role that comes from claims."""

    def __init__(self, inquiry: Inquiry, pods: int) -> None:
        self._inquiry, self._pods = inquiry, pods
        self._requests: dict[str, list[_Option]] = {}
        self._has_alternatives: set[str] = set()
        self._matches: list[Raw] = []

    def add(self, claim: Claim, prefix: str) -> ClaimOrigin:
        devices, answered = mapping(claim.raw or {}, "spec", "devices"), []
        for request in entries(devices, "requests"):
            name = f"{prefix}{request['name']}"
            stated = entries(request, "firstAvailable")
            self._has_alternatives |= {name} if stated else set()
            options = stated or [{"name": name} | (mapping(request, "exactly") or request)]
            self._requests[name] = self._viable(name, list(map(self._option, options)))
            answered.append((request["name"], name, self._requests[name][0].size))
        for constraint in entries(devices, "constraints"):
            if not (attribute := constraint.get("matchAttribute")):
                raise ValueError(
                    f"the constraint {', '.join(constraint.keys() - {'requests'})} is not supported"
                )
            named = [prefix + str(name).partition("/")[0] for name in listed(constraint, "requests")]
            covered = list(dict.fromkeys(named)) or [name for _, name, _ in answered]
            self._matches.append({"attribute": attribute, "requests": covered})
            self._inquiry.needs["attribute", attribute] = None
        return ClaimOrigin(claim.name, tuple(answered))

    def _option(self, stated: Raw) -> _Option:
        for unsupported in ("adminAccess", "capacity"):
            if stated.get(unsupported):
                raise ValueError(f"a device request with {unsupported} is not supported")
        tolerations = orjson.dumps(entries(stated, "tolerations"))
        selection = Selection(str(stated["deviceClassName"]), expressions_of(stated), tolerations)
        if (mode := stated.get("allocationMode") or "ExactCount") not in ("ExactCount", "All"):
            raise ValueError(f"the allocationMode {mode} is not supported")
        count = None if mode == "All" else whole(stated, "count", 1, 1)
        self._inquiry.needs[selection] = None
        reach = self._inquiry.ask(self._inquiry.cluster.reach, selection)
        if reach.fault:
            raise NotYetError(reach.fault)
        return _Option(str(stated["name"]), selection, count, reach)

    def _viable(self, name: str, options: list[_Option]) -> list[_Option]:
        viable = [option for option in options if option.reach.sort]
        if not viable:
            classes = " or ".join(dict.fromkeys(option.selection.device_class for option in options))
            raise NotYetError(f"no device of any node answers its request {name}, for class {classes}")
        chosen = viable[0]
        if len({option.footprint for option in viable}) > 1:
            serves_now, ask = self._inquiry.cluster.inventory.serves_now, self._inquiry.ask
            chosen = next(
                (one for one in viable if ask(serves_now, one.selection, one.size, self._pods)), chosen
            )
        return [option for option in viable if option.footprint == chosen.footprint]

    def fields(self) -> Raw:
        """Where any GPU of a node will do, the role asks for plain GPUs, which the solver places fastest."""
        firsts = [options[0] for options in self._requests.values()]
        fields: Raw = {
            sort: sum(one.size for one in firsts if one.reach.sort == sort) for sort in ("gpus", "nics")
        }
        matched = {name for match in self._matches for name in match["requests"]}
        of_gpus = {name: own[0] for name, own in self._requests.items() if own[0].reach.sort == "gpus"}
        is_plain = all(
            one.reach.takes_any and one.number and name not in matched | self._has_alternatives
            for name, one in of_gpus.items()
        )
        fields["resources"], fields["deviceRequests"], fields["deviceMatches"] = {}, [], self._matches
        for name, options in self._requests.items():
            if is_plain and name in of_gpus:
                selection = options[0].selection
                if not self._inquiry.ask(self._inquiry.cluster.gpu_source, selection)[0]:
                    fields["resources"][CLASS_RESOURCE + selection.name] = options[0].size
            elif name in self._has_alternatives:
                fields["deviceRequests"].append(
                    {"name": name, "alternatives": [one.stated() for one in options]}
                )
            else:
                fields["deviceRequests"].append(options[0].stated() | {"name": name})
        return fields
