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
from closeknit.adapters.kubernetes.objects.node_terms import Terms
from closeknit.adapters.kubernetes.objects.origins import ClaimOrigin
from closeknit.adapters.kubernetes.objects.pods import NotYetError, PodInfo
from closeknit.adapters.kubernetes.objects.requests import Requests
from closeknit.adapters.kubernetes.pods import claims as dra
from closeknit.adapters.kubernetes.pods.consumers import reserve
from closeknit.adapters.kubernetes.pods.device_requests import MAX_VARIANTS, ClaimRequests
from closeknit.adapters.kubernetes.pods.resources import counted, counted_with
from closeknit.models import InputError, Role


class DeviceNeeds:
    def __init__(self, tracker: DependencyTracker, pod: PodInfo, requests: Requests) -> None:
        """As much as a pod needs to take up its room."""
        self._tracker, self._pod, self._requests = tracker, pod, requests
        self._classes = self._served()
        """The class that serves each of some extended resources."""
        self.claims = dra.claims_of(tracker, pod) if dra.has_claims(pod) else []
        if self._classes and pod.node and not tracker.source.is_complete and not self._extended():
            name = extended.stand_in_name(pod.name)
            if raw := tracker.get(kinds.CLAIM, name):
                self.claims.append(dra.PodClaim(dra.EXTENDED, name, raw, True))
        self.held = [claim for claim in self.claims if dra.is_held_by(claim, pod)]
        self.answering: list[dra.PodClaim] = []
        """The claims whose requests its role makes."""
        self.origins = {claim.name: ClaimOrigin(claim.name, ()) for claim in self.claims}
        self._held_share: HeldShare | None = None
        self._holding: dra.HeldDevices | None = None
        self.fields = self._taken() if pod.node else counted(tracker, requests)
        """Of its role. They are shared with alike pods, and never changed in place."""

    def _served(self) -> dict[str, str]:
        tracker, requests, node = self._tracker, self._requests, self._pod.node
        names = [name for name in (*requests.resources, *(() if node else requests.gpus)) if "/" in name]
        found = ((name, tracker.ask(tracker.cluster.class_for, name, node)) for name in names)
        return {name: device_class for name, device_class in found if device_class}

    def _extended(self) -> dra.PodClaim | None:
        return next((claim for claim in self.claims if claim.alias == dra.EXTENDED), None)

    def _taken(self) -> Raw:
        tracker, pod, requests = self._tracker, self._pod, self._requests
        sharing = tracker.cluster.sharing
        if shares.is_asked(pod, requests) or (requests.gpus and tracker.ask(sharing.is_shared, pod.node)):
            tracker.names_a_pod = True
            self._held_share = tracker.ask(sharing.held_share, pod.node, (pod.namespace, pod.name))
        if self._held_share:
            fields = counted_with(tracker, pod, requests, self._held_share.share, self._held_share.replaced)
        else:
            fields = counted(tracker, requests, frozenset(self._classes))
        tracker.names_a_pod |= bool(self._classes)
        if self.held:
            raws = {dra.prefix_of(claim, self.claims): claim.raw or {} for claim in self.held}
            self._holding = dra.holdings_of(tracker, raws).get(pod.node or "")
        if held := self._holding:
            plain = 0 if held.gpus and self._extended() in self.held else fields.get("gpus", 0)
            return fields | {"gpus": plain + len(held.gpus), "nics": len(held.nics)}
        return fields

    def open_up(
        self, draft: Draft, answered: dict[str, PodInfo], is_orphaned: bool, role: Callable[[], Raw]
    ) -> list[Terms]:
        """Add what it takes to place the pod, or raise `NotYetError`. Returns lists of node terms.

        `answered` has the pod that answers each shared claim, and `role` says where the pod may run.
        """
        tracker, pod = self._tracker, self._pod
        terms = self._find_claims(answered) if self.claims else []
        ways = self._ways(is_orphaned)
        if self._held_share and self._held_share.share.is_whole and not is_orphaned:
            draft.fields["movable"] = False  # its role would suit any GPU
        if not self.claims and len(ways) == 1 and not ways[0][1]:
            self.fields = ways[0][0]
            return terms

        def first_open(nodes: tuple[str, ...]) -> str | None:
            return tracker.ask(tracker.cluster.first_open, orjson.dumps(role()), nodes)

        variants, causes = list[Raw](), list[NotYetError]()
        for fields, classes in ways:
            try:
                variants += self._with_claims(fields, classes, ClaimRequests(tracker, first_open))
            except NotYetError as cause:
                causes.append(cause)
        if not variants:
            raise causes[0]
        if pod.node and not is_orphaned:
            self._keep_its_own(draft, variants)
        else:
            self.fields = self._chosen(draft, variants[:MAX_VARIANTS])
        return terms

    def _find_claims(self, answered: dict[str, PodInfo]) -> list[Terms]:
        pod, found = self._pod, []
        for claim in self.claims:
            if claim.raw is None or (not pod.node and "deletionTimestamp" in claim.raw["metadata"]):
                what = "the claim of its template" if claim.is_own else "its ResourceClaim"
                raise NotYetError(f"{what} {claim.name} does not exist")
            if not claim.is_own:
                reserve(self._tracker, claim, pod)
            if claim.allocation and claim not in self.held:
                if terms := entries(mapping(claim.allocation, "nodeSelector"), "nodeSelectorTerms"):
                    found.append(terms)
            elif claim.alias != dra.EXTENDED and answered.setdefault(claim.name, pod) is pod:
                self.answering.append(claim)
        return found

    def _ways(self, is_orphaned: bool) -> list[tuple[Raw, dict[str, str]]]:
        """The fields that its resources could come to, each with the resources that a class then serves."""
        tracker, pod, requests = self._tracker, self._pod, self._requests
        if other := shares.left_to_another(requests):
            self._leave_to(*other)
            if other[0] != shares.WHOLE_CARDS:
                cause = f"{other[0]} must fit one card, and only {other[1]} knows the cards"
                raise NotYetError(cause, "unsupported")
        if not requests.gpus and not self._classes and not shares.is_asked(pod, requests):
            return [(counted(tracker, requests), {})]
        if (held := self._held_share) and not is_orphaned:
            return [(counted_with(tracker, pod, requests, held.share, held.replaced), {})]
        offer = tracker.ask(tracker.cluster.sharing.offer)
        found = shares.shares_of(pod, requests, offer) if is_orphaned or not pod.node else None
        if not found:
            if tracker.source.has_binder and shares.has_only_slots(requests, offer):
                self._leave_to("a GPU of these nodes", "HAMi")
            return self._whole_ways()
        if found.scheduler:
            self._leave_to(found.asked_by, found.scheduler)
        if not found.each:
            raise NotYetError(f"no node has a GPU that can give its {found.asked_by}{found.hint}", "nodes")
        whole = self._whole_ways() if found.or_whole and (offer.has_whole or self._classes) else []
        return whole + [(counted_with(tracker, pod, requests, one, found.replaced), {}) for one in found.each]

    def _leave_to(self, asked_by: str, scheduler: str) -> None:
        if self._tracker.source.has_binder:
            raise NotYetError(f"{asked_by} can be given only by {scheduler}'s own scheduler", "unsupported")

    def _whole_ways(self) -> list[tuple[Raw, dict[str, str]]]:
        """A device plugin serves a resource on the nodes that have one, and a class on the others."""
        tracker, requests = self._tracker, self._requests
        if (made := self._extended()) and made.allocation and made not in self.held:
            return [(counted(tracker, requests, frozenset(self._classes)), {})]
        both = [name for name in self._classes if tracker.ask(tracker.cluster.has_plugin, name)]
        alone = {name: one for name, one in self._classes.items() if name not in both}
        if tracker.source.has_binder and alone:
            cause = f"only kube-scheduler makes the claim by which DeviceClass {alone[min(alone)]} serves"
            raise NotYetError(f"{cause} {min(alone)}. Give the pod a ResourceClaimTemplate", "unsupported")
        # The solver itself chooses between a plugin's GPUs and a class's.
        others = () if tracker.source.has_binder else both
        either = {name: self._classes[name] for name in others if not gpus.is_gpu(name)}
        ways = [alone, alone | either] if either else [alone]
        return [(counted(tracker, requests, frozenset(classes)), classes) for classes in ways]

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
        tracker, name, valid = self._tracker, (self._pod.namespace, self._pod.name), []
        for one in variants:
            refine(refined := dict(one), draft.role_fields.get(self._pod, {}))
            with suppress(InputError):  # its annotations rule this one out
                valid.append((one, _role(orjson.dumps(refined))))
        if len(valid) < 2:
            return valid[0][0] if valid else variants[0]
        tracker.names_a_pod, tracker.variants[name] = True, tuple(role for _, role in valid)
        return valid[min(tracker.ask(tracker.cluster.choice, name), len(valid) - 1)][0]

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
        if self._held_share and self._held_share.gpus and len(self._held_share.gpus) == self.fields["gpus"]:
            fields["gpus"] = self._held_share.gpus
        return fields


@lru_cache(maxsize=1024)
def _role(spelled: bytes) -> Role:
    return Role.parse(orjson.loads(spelled) | {"name": "variant"})


def refine(fields: Raw, stated: Raw) -> None:
    """Add to a role what annotations ask of its GPUs."""
    stated = dict(stated)
    if total := stated.pop("gpuMemoryInAll", None):
        fields["gpus"] = fields.get("gpus") or 1
        stated["gpuMemory"] = -(-total // fields["gpus"])
    if fields.get("gpus"):
        fields |= stated
