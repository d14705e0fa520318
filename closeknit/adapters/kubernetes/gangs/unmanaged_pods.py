"""Gangs that only take up room: a pod that we do not place, or a claim that no one pod holds."""

from contextlib import suppress

from closeknit.adapters.kubernetes.drafts.draft import Draft, SelectorRule
from closeknit.adapters.kubernetes.drafts.entry import GangEntry, gang_from
from closeknit.adapters.kubernetes.drafts.tracker import DependencyTracker
from closeknit.adapters.kubernetes.gangs import time_limits
from closeknit.adapters.kubernetes.objects.faults import FAULTS
from closeknit.adapters.kubernetes.objects.fields import Raw, mapping
from closeknit.adapters.kubernetes.objects.origins import GangOrigin
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.pods import affinities
from closeknit.adapters.kubernetes.pods import claims as dra
from closeknit.adapters.kubernetes.pods.needs import PodNeeds
from closeknit.models import Pod

_NOT_OURS = "closeknit does not place it"
_GOING = 60.0
"""The seconds that a pod which is being deleted is expected to stay."""


def unmanaged_entry(tracker: DependencyTracker, pod: PodInfo) -> GangEntry:
    name, need = f"{pod.namespace}/{pod.name}", PodNeeds(tracker, pod)
    fields: Raw = {"hold": _NOT_OURS, "roles": [need.fields | {"name": "main"}]}
    if isinstance(affinity := pod.spec.get("affinity"), dict) and "podAntiAffinity" in affinity:
        draft = Draft(tracker, name, [pod])
        affinities.describe_repelling(draft)
        fields["antiAffinity"] = [
            {"selector": {rule.selector.label: "true"}, "level": rule.level.name, "required": True}
            | rule.more
            for rule in draft.rules
            if isinstance(rule, SelectorRule)
        ]
    gang = gang_from(fields, name, (need.placed("main", 0),), pod.labels)
    origin = GangOrigin({("main", 0): need.origin()})
    entry = GangEntry(gang, origin, [pod], claims=tuple([claim.name for claim in need.devices.held]))
    if pod.terminating and time_limits.is_aged(gang, tracker):
        entry.gang = gang.replace(duration=_GOING)
        return entry
    if gang.roles[0].gpus and (limit := time_limits.of_pods([pod])):
        entry.gang = gang.replace(duration=float(limit))
    if entry.gang.duration or time_limits.is_aged(gang, tracker):
        entry.started = time_limits.bound_at([pod])
    return entry


def provide_for_nominee(tracker: DependencyTracker, pod: PodInfo) -> None:
    """Ask for the levels and selectors of its stand-in, which is made only when those are settled."""
    with suppress(*FAULTS):  # no scheduler has accepted such a pod
        if mapping(pod.raw, "status").get("nominatedNodeName"):
            affinities.describe_repelling(Draft(tracker, f"{pod.namespace}/{pod.name}", [pod]))


def claim_entries(tracker: DependencyTracker, name: str, raw: Raw) -> list[GangEntry]:
    """The devices of a claim that no one pod holds."""
    found = []
    for node, held in dra.holdings_of(tracker, {"": raw}).items():
        if tracker.ask(tracker.cluster.has_node, node):
            role = {"name": "claim", "gpus": len(held.gpus), "nics": len(held.nics)}
            devices = {"gpus": held.gpus, "nics": held.nics, "devices": held.others()}
            pod = Pod.parse({"role": "claim", "index": 0, "node": node} | devices)
            fields = {"hold": _NOT_OURS, "roles": [role]}
            gang = gang_from(fields, f"{tracker.namespace}/claim/{name}", (pod,), {})
            found.append(GangEntry(gang, GangOrigin({}), []))
    return found
