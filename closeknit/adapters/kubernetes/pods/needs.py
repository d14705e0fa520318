"""One pod as a role of one: what it asks for, where it may run, and what it holds."""

import orjson

from closeknit.adapters.kubernetes.drafts.draft import Draft
from closeknit.adapters.kubernetes.drafts.tracker import DependencyTracker
from closeknit.adapters.kubernetes.objects.edits import altered
from closeknit.adapters.kubernetes.objects.fields import Raw, entries
from closeknit.adapters.kubernetes.objects.node_terms import (
    PREFERRED,
    Terms,
    affinity_of,
    having,
    required_by,
    spell_terms,
)
from closeknit.adapters.kubernetes.objects.origins import ClaimOrigin, PodOrigin
from closeknit.adapters.kubernetes.objects.pods import OVER_QUOTA, NotYetError, Obstacle, PodInfo
from closeknit.adapters.kubernetes.objects.requests import Amounts, at_least, requests_of
from closeknit.adapters.kubernetes.pods.devices import DeviceNeeds
from closeknit.adapters.kubernetes.pods.fitting import could_run
from closeknit.adapters.kubernetes.pods.volumes import VolumeNeeds
from closeknit.adapters.kubernetes.volumes import mounts
from closeknit.models import Pod

_NO_POD = Pod(role="blank", index=0, node="blank")


class PodNeeds:
    def __init__(self, tracker: DependencyTracker, pod: PodInfo, floor: Amounts | None = None) -> None:
        """As much as a pod needs to take up its room."""
        self._tracker, self.pod = tracker, pod
        self.requests = at_least(requests_of(pod.raw, pod.spec), floor or {})
        self.devices = DeviceNeeds(tracker, pod, self.requests)
        self.fields = dict(self.devices.fields)
        """Of its role, as the round spells them."""
        self.node_terms: list[Terms] = []
        self._preferred: list[Raw] = []
        self.unready: str | None = pod.raw.get(OVER_QUOTA)
        self.obstacle: Obstacle = "awaited"
        self.volumes: tuple[str, ...] = ()
        self.storage: VolumeNeeds | None = None

    def select_nodes(self, draft: Draft) -> None:
        spec = self.pod.spec
        self.node_terms += [*required_by(spec), *draft.node_terms.get(self.pod, ())]
        self._preferred = draft.preferred_nodes.get(self.pod, [])
        self.fields["nodeSelector"] = spec.get("nodeSelector")
        if implied := draft.implied_selectors.get(self.pod):
            self.fields["nodeSelector"] = {k: v for k, v in spec["nodeSelector"].items() if k != implied}
        self.fields["tolerations"] = entries(spec, "tolerations") + draft.tolerations.get(self.pod, [])
        self.volumes = mounts.claims_of(self.pod)

    def open_up(self, draft: Draft, answered: dict[str, PodInfo], is_orphaned: bool) -> None:
        """Add what it takes to place this pod. `answered` has the pod that answers each shared claim.

        A pod is orphaned if it is bound to a node that has gone.
        """
        pod = self.pod
        try:
            if gates := entries(pod.spec, "schedulingGates"):
                self.unready = f"pod {pod.name} has the scheduling gate {gates[0].get('name')}"
            if mounts.has_any(pod):
                self.storage = VolumeNeeds(self._tracker, pod)
                terms = self.storage.terms()
                self._keep_within_reach(self.storage)
                self.node_terms += terms
            self._ask_for_devices(draft, answered, is_orphaned)
        except NotYetError as cause:
            if not self.unready:
                self.unready, self.obstacle = str(cause), cause.obstacle

    def _keep_within_reach(self, storage: VolumeNeeds) -> None:
        """The solver would see only a node affinity, and could not name the claim."""
        tracker, cluster = self._tracker, self._tracker.cluster
        for claim, terms in () if self.pod.node else storage.confined.items():
            role = orjson.dumps(self.role([]) | {"tolerations": [{"operator": "Exists"}]})
            asked = cluster, role, self.requests
            fits_there = tracker.ask_once(could_run, *asked, orjson.dumps(terms))
            if not fits_there and tracker.ask_once(could_run, *asked):
                where = f"its PersistentVolumeClaim {claim} can be used only where {spell_terms(terms)}"
                raise NotYetError(f"{where}, and no node there suits pod {self.pod.name}", "nodes")

    def _ask_for_devices(self, draft: Draft, answered: dict[str, PodInfo], is_orphaned: bool) -> None:
        before = self.devices.fields
        self.node_terms += self.devices.open_up(draft, answered, is_orphaned, lambda: self.role([]))
        if self.devices.fields is not before:
            self.fields = {key: one for key, one in self.fields.items() if key not in before}
            self.fields |= self.devices.fields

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
        return altered(_NO_POD, {"role": role, "index": index, "node": self.pod.node} | self.devices.placed())

    def origin(self) -> PodOrigin:
        origin = origin_of(self.pod, tuple(self.devices.origins.values()), self.volumes)
        return origin._replace(sole_volumes=self.storage.contested()) if self.storage else origin


def stages_of(draft: Draft) -> list[tuple[PodNeeds, int]]:
    found = [(PodNeeds(draft.tracker, pod), count) for pod, count in draft.stages]
    for need, _ in found:
        need.select_nodes(draft)
    return found


def origin_of(pod: PodInfo, claims: tuple[ClaimOrigin, ...] = (), own: tuple[str, ...] = ()) -> PodOrigin:
    uid = pod.raw["metadata"].get("uid") or ""
    stated = pod.namespace, pod.name, uid, pod.node, claims, own, bool(pod.owner), pod.terminating
    return PodOrigin(*stated, seat=pod.seat)
