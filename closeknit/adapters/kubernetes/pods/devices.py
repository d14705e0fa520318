"""What a pod asks of its node's resources, GPUs and other devices, and what it holds of them."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

import orjson

from closeknit.adapters.kubernetes.devices.dra import extended
from closeknit.adapters.kubernetes.devices.sharing import shares
from closeknit.adapters.kubernetes.drafts.draft import Draft
from closeknit.adapters.kubernetes.drafts.tracker import DependencyTracker
from closeknit.adapters.kubernetes.nodes.held_shares import HeldShare
from closeknit.adapters.kubernetes.objects import gpus, kinds
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, mapping
from closeknit.adapters.kubernetes.objects.origins import ClaimOrigin
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.objects.requests import Requests
from closeknit.adapters.kubernetes.pods import claims as dra
from closeknit.adapters.kubernetes.pods.consumers import reserve
from closeknit.adapters.kubernetes.pods.device_requests import MAX_VARIANTS, ClaimRequests
from closeknit.adapters.kubernetes.pods.resources import counted, counted_with
from closeknit.adapters.kubernetes.volumes import NotYetError
from closeknit.adapters.kubernetes.workloads import dialects
from closeknit.models import InputError, Role


class DeviceNeeds:
    def __init__(self, inquiry: DependencyTracker, pod: PodInfo, requests: Requests) -> None:
        """As much as a pod needs to take up its room."""
        self._inquiry, self._pod, self._requests = inquiry, pod, requests
        self._classes = self._served()
        """The class that serves each of some extended resources."""
        self.claims = dra.claims_of(inquiry, pod) if dra.has_claims(pod) else []
        if self._classes and pod.node and not inquiry.live and not self._extended():
            name = extended.stand_in_name(pod.name)
            if raw := inquiry.get(kinds.CLAIM, name):
                self.claims.append(dra.PodClaim(dra.EXTENDED, name, raw, True))
        self.held = [claim for claim in self.claims if dra.is_held_by(claim, pod)]
        self.answering: list[dra.PodClaim] = []
        """The claims whose requests its role makes."""
        self.origins = {claim.name: ClaimOrigin(claim.name, ()) for claim in self.claims}
        self._seat: HeldShare | None = None
        self._holding: dra.HeldDevices | None = None
        self.fields = self._taken() if pod.node else counted(inquiry, requests)
        """Of its role. They are shared with alike pods, and never changed in place."""

    def _served(self) -> dict[str, str]:
        inquiry, requests, node = self._inquiry, self._requests, self._pod.node
        names = [name for name in (*requests.resources, *(() if node else requests.gpus)) if "/" in name]
        found = ((name, inquiry.ask(inquiry.cluster.class_for, name, node)) for name in names)
        return {name: device_class for name, device_class in found if device_class}

    def _extended(self) -> dra.PodClaim | None:
        return next((claim for claim in self.claims if claim.alias == dra.EXTENDED), None)

    def _taken(self) -> Raw:
        inquiry, pod, requests = self._inquiry, self._pod, self._requests
        if shares.is_asked(pod, requests) or (
            requests.gpus and inquiry.ask(inquiry.cluster.sharing.is_shared, pod.node)
        ):
            inquiry.is_personal = True
            self._seat = inquiry.ask(inquiry.cluster.sharing.seat, pod.node, (pod.namespace, pod.name))
        if self._seat:
            fields = counted_with(inquiry, pod, requests, self._seat.share, self._seat.replaced)
        else:
            fields = counted(inquiry, requests, frozenset(self._classes))
        inquiry.is_personal |= bool(self._classes)
        if self.held:
            raws = {dra.prefix_of(claim, self.claims): claim.raw or {} for claim in self.held}
            self._holding = dra.holdings_of(inquiry, raws).get(pod.node or "")
        if held := self._holding:
            plain = 0 if held.gpus and self._extended() in self.held else fields.get("gpus", 0)
            return fields | {"gpus": plain + len(held.gpus), "nics": len(held.nics)}
        return fields

    def open_up(
        self, draft: Draft, answered: dict[str, PodInfo], is_adrift: bool, role: Callable[[], Raw]
    ) -> list[list[Raw]]:
        """Add what it takes to place the pod, or raise `NotYetError`. Returns lists of node terms.

        `answered` has the pod that answers each shared claim, and `role` says where the pod may run.
        """
        inquiry, pod = self._inquiry, self._pod
        terms = self._find_claims(answered) if self.claims else []
        ways = self._ways(is_adrift)
        if self._seat and self._seat.share.is_whole and not is_adrift:  # its role would suit any GPU
            draft.fields["movable"] = False
        if not self.claims and len(ways) == 1 and not ways[0][1]:
            self.fields = ways[0][0]
            return terms

        def first_open(nodes: tuple[str, ...]) -> str | None:
            return inquiry.ask(inquiry.cluster.first_open, orjson.dumps(role()), nodes)

        variants, causes = list[Raw](), list[NotYetError]()
        for fields, classes in ways:
            try:
                variants += self._with_claims(fields, classes, ClaimRequests(inquiry, first_open))
            except NotYetError as cause:
                causes.append(cause)
        if not variants:
            raise causes[0]
        if pod.node and not is_adrift:
            self._keep_its_own(draft, variants)
        else:
            self.fields = self._chosen(draft, variants[:MAX_VARIANTS])
        return terms

    def _find_claims(self, answered: dict[str, PodInfo]) -> list[list[Raw]]:
        pod, found = self._pod, []
        for claim in self.claims:
            if claim.raw is None or (not pod.node and "deletionTimestamp" in claim.raw["metadata"]):
                what = "the claim of its template" if claim.is_own else "its ResourceClaim"
                raise NotYetError(f"{what} {claim.name} does not exist")
            if not claim.is_own:
                reserve(self._inquiry, claim, pod)
            if claim.allocation and claim not in self.held:
                if terms := entries(mapping(claim.allocation, "nodeSelector"), "nodeSelectorTerms"):
                    found.append(terms)
            elif claim.alias != dra.EXTENDED and answered.setdefault(claim.name, pod) is pod:
                self.answering.append(claim)
        return found

    def _ways(self, is_adrift: bool) -> list[tuple[Raw, dict[str, str]]]:
        """The fields that its resources could come to, each with the resources that a class then serves."""
        inquiry, pod, requests = self._inquiry, self._pod, self._requests
        if other := shares.left_to_another(requests):
            self._leave_to(*other)
            if other[0] != shares.WHOLE_CARDS:
                raise NotYetError(f"{other[0]} must fit one card, and only {other[1]} knows the cards")
        if not requests.gpus and not self._classes and not shares.is_asked(pod, requests):
            return [(counted(inquiry, requests), {})]
        if self._seat and not is_adrift:
            return [(counted_with(inquiry, pod, requests, self._seat.share, self._seat.replaced), {})]
        offer = inquiry.ask(inquiry.cluster.sharing.offer)
        found = shares.shares_of(pod, requests, offer) if is_adrift or not pod.node else None
        if not found:
            if inquiry.live and shares.has_only_slots(requests, offer):
                self._leave_to("a GPU of these nodes", "HAMi")
            return self._whole_ways()
        if found.scheduler:
            self._leave_to(found.asked_by, found.scheduler)
        if not found.each:
            raise NotYetError(f"no node has a GPU that can give its {found.asked_by}{found.hint}")
        whole = self._whole_ways() if found.or_whole and (offer.has_whole or self._classes) else []
        return whole + [(counted_with(inquiry, pod, requests, one, found.replaced), {}) for one in found.each]

    def _leave_to(self, asked_by: str, scheduler: str) -> None:
        if self._inquiry.live:
            raise NotYetError(f"{asked_by} can be given only by {scheduler}'s own scheduler")

    def _whole_ways(self) -> list[tuple[Raw, dict[str, str]]]:
        """A device plugin serves a resource on the nodes that have one, and a class on the others."""
        inquiry, requests = self._inquiry, self._requests
        if (made := self._extended()) and made.allocation and made not in self.held:
            return [(counted(inquiry, requests, frozenset(self._classes)), {})]
        both = [name for name in self._classes if inquiry.ask(inquiry.cluster.has_plugin, name)]
        alone = {name: one for name, one in self._classes.items() if name not in both}
        if inquiry.live and alone:
            cause = f"only kube-scheduler makes the claim by which DeviceClass {alone[min(alone)]} serves"
            raise NotYetError(f"{cause} {min(alone)}. Give the pod a ResourceClaimTemplate")
        # The solver itself chooses between a plugin's GPUs and a class's.
        either = {name: self._classes[name] for name in both if not gpus.is_gpu(name) and not inquiry.live}
        ways = [alone, alone | either] if either else [alone]
        return [(counted(inquiry, requests, frozenset(classes)), classes) for classes in ways]

    def _with_claims(self, fields: Raw, classes: dict[str, str], asked: ClaimRequests) -> list[Raw]:
        for claim in self.answering:
            self.origins[claim.name] = asked.add(claim, dra.prefix_of(claim, self.claims))
        if classes:
            raw = extended.claim_for(classes, self._requests.resources | self._requests.gpus)
            asked.add(dra.PodClaim(dra.EXTENDED, f"for {min(classes)}", raw, True), f"{dra.EXTENDED}.")
        variants, plain = asked.variants(), fields.get("gpus", 0)
        if plain and not (variants := [one for one in variants if not one["gpus"]]):
            raise ValueError("a pod that asks for GPUs both by a claim and as a resource is not supported")
        return [
            fields | one | {"gpus": plain + one["gpus"], "resources": fields["resources"] | one["resources"]}
            for one in variants
        ]

    def _keep_its_own(self, draft: Draft, variants: list[Raw]) -> None:
        if held := self._holding:
            variants = [one for one in variants if (one["gpus"], one["nics"]) == held.footprint]
        if variants:
            self.fields = variants[0]
        else:  # it keeps what it has, in a role of its own
            self.answering.clear()
            draft.fields["movable"] = False

    def _chosen(self, draft: Draft, variants: list[Raw]) -> Raw:
        if len(variants) == 1 or self._pod.node:
            return variants[0]
        inquiry, name, valid = self._inquiry, (self._pod.namespace, self._pod.name), []
        for one in variants:
            dialects.refine(refined := dict(one), draft.role_fields.get(self._pod, {}))
            with suppress(InputError):  # its annotations rule this one out
                valid.append((one, _role(orjson.dumps(refined))))
        if len(valid) < 2:
            return valid[0][0] if valid else variants[0]
        inquiry.is_personal, inquiry.variants[name] = True, tuple(role for _, role in valid)
        return valid[min(inquiry.ask(inquiry.cluster.choice, name), len(valid) - 1)][0]

    def placed(self) -> Raw:
        """Of its running pod."""
        fields: Raw = {}
        if held := self._holding:
            is_whole = len(held.gpus) == self.fields["gpus"]
            asked = {request["name"] for request in self.fields.get("deviceRequests", ())}
            answers = {key: names for key, names in held.answers.items() if key.partition("/")[0] in asked}
            answers = (held.others() if is_whole else held.answers) | answers
            fields = {"gpus": tuple(held.gpus) if is_whole else (), "nics": tuple(held.nics)}
            fields["devices"] = {key: tuple(names) for key, names in answers.items()}
        if self._seat and self._seat.gpus and len(self._seat.gpus) == self.fields["gpus"]:
            fields["gpus"] = self._seat.gpus
        return fields


@lru_cache(maxsize=1024)
def _role(spelled: bytes) -> Role:
    return Role.parse(orjson.loads(spelled) | {"name": "variant"})
