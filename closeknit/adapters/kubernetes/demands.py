"""One pod as a role of one: what it asks for, where it may run, and what it holds."""

import orjson

from closeknit.adapters.kubernetes import volumes
from closeknit.adapters.kubernetes.copies import altered
from closeknit.adapters.kubernetes.dra import claims as dra
from closeknit.adapters.kubernetes.draft import Draft
from closeknit.adapters.kubernetes.exclusions import EXCLUSIVE
from closeknit.adapters.kubernetes.fields import Raw, entries, mapping
from closeknit.adapters.kubernetes.inquiry import Inquiry
from closeknit.adapters.kubernetes.node_terms import PREFERRED, affinity_of, having, required_by
from closeknit.adapters.kubernetes.origins import ClaimOrigin, PodOrigin
from closeknit.adapters.kubernetes.pods import Member
from closeknit.adapters.kubernetes.requests import Requests, requests_of
from closeknit.adapters.kubernetes.volumes import NotYetError
from closeknit.adapters.kubernetes.volumes.needs import VolumeNeeds
from closeknit.models import Pod

_NO_POD = Pod(role="blank", index=0, node="blank")


class Demand:
    def __init__(self, inquiry: Inquiry, pod: Member) -> None:
        """As much as a pod needs to take up its room."""
        self._inquiry, self.pod = inquiry, pod
        self.requests = requests_of(pod.raw, pod.spec)
        if self.requests not in inquiry.counted:
            inquiry.counted[self.requests] = _counted(inquiry, self.requests)
        self.fields = dict(inquiry.counted[self.requests])
        """Of its role, as the round spells them."""
        self.node_terms: list[list[Raw]] = []
        self._preferred: list[Raw] = []
        self.unready: str | None = None
        self.volumes: tuple[str, ...] = ()
        self.storage: VolumeNeeds | None = None
        self.claims = dra.claims_of(inquiry, pod) if dra.has_claims(pod) else []
        self.held = [claim for claim in self.claims if dra.is_held_by(claim, pod)]
        self.answering: list[dra.Claim] = []
        """The claims whose requests its role makes."""
        self._origins = {claim.name: ClaimOrigin(claim.name, ()) for claim in self.claims}
        self._holding: dra.Holding | None = None
        if pod.node and not inquiry.live and any(claim.raw is None for claim in self.claims):
            inquiry.warn(
                "the ResourceClaims of some running pods are not in the files, so their devices count as free"
            )
        if self.held:
            raws = {dra.prefix_of(claim, self.claims): claim.raw or {} for claim in self.held}
            self._holding = dra.holdings_of(inquiry, raws).get(pod.node or "")
        if self._holding:
            plain = 0 if any(claim.alias == "extended" for claim in self.held) else self.fields.get("gpus", 0)
            self.fields |= {"gpus": plain + len(self._holding.gpus), "nics": len(self._holding.nics)}

    def select_nodes(self, draft: Draft) -> None:
        spec = self.pod.spec
        self.node_terms += [*required_by(spec), *draft.node_terms.get(self.pod, ())]
        self._preferred = draft.preferred_nodes.get(self.pod, [])
        self.fields["nodeSelector"] = spec.get("nodeSelector")
        if implied := draft.implied_selectors.get(self.pod):
            self.fields["nodeSelector"] = {k: v for k, v in spec["nodeSelector"].items() if k != implied}
        self.fields["tolerations"] = entries(spec, "tolerations") + draft.tolerations.get(self.pod, [])
        self.volumes = volumes.claims_of(self.pod)

    def open_up(self, draft: Draft, answered: dict[str, Member], is_adrift: bool) -> None:
        """Add what it takes to place this pod. `answered` has the pod that answers each shared claim.

        A pod is adrift if it is bound to a node that has gone.
        """
        pod = self.pod
        try:
            if gates := entries(pod.spec, "schedulingGates"):
                self.unready = f"pod {pod.name} has the scheduling gate {gates[0].get('name')}"
            if volumes.has_any(pod):
                self.storage = VolumeNeeds(self._inquiry, pod)
                self.node_terms += self.storage.terms()
            if self.claims:
                self._ask_for_devices(draft, answered, is_adrift)
        except NotYetError as cause:
            self.unready = self.unready or str(cause)

    def _ask_for_devices(self, draft: Draft, answered: dict[str, Member], is_adrift: bool) -> None:
        inquiry, pod = self._inquiry, self.pod
        asked = dra.Asked(inquiry, len(draft.pods))
        for claim in self.claims:
            if claim.raw is None or (not pod.node and "deletionTimestamp" in claim.raw["metadata"]):
                what = "the claim of its template" if claim.is_own else "its ResourceClaim"
                raise NotYetError(f"{what} {claim.name} does not exist")
            if claim.allocation and claim not in self.held:
                if terms := entries(mapping(claim.allocation, "nodeSelector"), "nodeSelectorTerms"):
                    self.node_terms.append(terms)
            elif claim.alias != "extended" and answered.setdefault(claim.name, pod) is pod:
                self._origins[claim.name] = asked.add(claim, dra.prefix_of(claim, self.claims))
                self.answering.append(claim)
        fields, plain = asked.fields(), sum(self.requests.gpus.values())
        if plain and fields["gpus"]:
            raise ValueError("a pod that asks for GPUs both by a claim and as a resource is not supported")
        fields["gpus"] += plain
        held = self._holding
        if held and not is_adrift and (len(held.gpus), len(held.nics)) != (fields["gpus"], fields["nics"]):
            self.answering = []  # it keeps what it has, in a role of its own
            draft.fields["movable"] = False
            return
        for name in fields["resources"]:
            inquiry.needs["resource", name] = None
        self.fields |= fields | {"resources": self.fields["resources"] | fields["resources"]}

    def likeness(self) -> bytes:
        """Equal for pods that can be one role."""
        stated = {name: value for name, value in self.fields.items() if value}
        return orjson.dumps((stated, self.node_terms, self._preferred), option=orjson.OPT_SORT_KEYS)

    def role(self, labels: list[str]) -> Raw:
        """Its nodes must have these labels."""
        affinity = affinity_of(self.node_terms + having(labels))
        if self._preferred:
            affinity[PREFERRED] = self._preferred
        return self.fields | {"nodeAffinity": affinity} if affinity else self.fields

    def placed(self, role: str, index: int) -> Pod:
        fields: Raw = {"role": role, "index": index, "node": self.pod.node}
        if held := self._holding:
            is_whole = len(held.gpus) == self.fields["gpus"]
            asked = {request["name"] for request in self.fields.get("deviceRequests", ())}
            answers = {key: names for key, names in held.answers.items() if key.partition("/")[0] in asked}
            answers = (held.others() if is_whole else held.answers) | answers
            fields |= {"gpus": tuple(held.gpus) if is_whole else (), "nics": tuple(held.nics)}
            fields["devices"] = {key: tuple(names) for key, names in answers.items()}
        return altered(_NO_POD, fields)

    def origin(self) -> PodOrigin:
        origin = origin_of(self.pod, tuple(self._origins.values()), self.volumes)
        return origin._replace(sole_volumes=self.storage.contested()) if self.storage else origin


def origin_of(pod: Member, claims: tuple[ClaimOrigin, ...] = (), own: tuple[str, ...] = ()) -> PodOrigin:
    uid = pod.raw["metadata"].get("uid") or ""
    return PodOrigin(pod.namespace, pod.name, uid, pod.node, claims, own, bool(pod.owner), pod.terminating)


def _counted(inquiry: Inquiry, requests: Requests) -> Raw:
    """What the pod's requests come to on this cluster."""
    cluster = inquiry.cluster
    counts_pods, counts_others, has_ports = inquiry.ask(cluster.counting)
    resources = dict(requests.resources) if counts_others else {}
    if requests.resources and not counts_others:
        inquiry.warn("the files hold ResourceSlices and no Nodes, so only devices are counted")
    for name in [name for name in resources if name.startswith(EXCLUSIVE)]:
        if has_ports:
            inquiry.needs["resource", name] = None
        else:
            del resources[name]
    fields: Raw = {"resources": resources | {"pods": 1} if counts_pods else resources}
    for name, count in requests.gpus.items():
        serves_all, picks = inquiry.ask(cluster.gpu_source, name)
        fields["gpus"] = fields.get("gpus", 0) + count
        if picks:
            fields["gpuChoice"] = "advice"
        if not serves_all:
            fields["resources"][name], inquiry.needs["resource", name] = count, None
    return fields
