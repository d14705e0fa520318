"""Gangs that only take up room: a pod that we do not place, or a claim that no one pod holds."""

from contextlib import suppress

from closeknit.adapters.kubernetes.drafts.draft import Draft, SelectorRule
from closeknit.adapters.kubernetes.drafts.entry import GangEntry, gang_from
from closeknit.adapters.kubernetes.drafts.tracker import DependencyTracker
from closeknit.adapters.kubernetes.objects.fields import FAULTS, Raw, mapping
from closeknit.adapters.kubernetes.objects.origins import GangOrigin
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.pods import affinities
from closeknit.adapters.kubernetes.pods import claims as dra
from closeknit.adapters.kubernetes.pods.needs import PodNeeds
from closeknit.models import Pod

_NOT_OURS = "closeknit does not place it"


def unmanaged_entry(inquiry: DependencyTracker, pod: PodInfo) -> GangEntry:
    name, demand = f"{pod.namespace}/{pod.name}", PodNeeds(inquiry, pod)
    fields: Raw = {"hold": _NOT_OURS, "roles": [demand.fields | {"name": "main"}]}
    if isinstance(affinity := pod.spec.get("affinity"), dict) and "podAntiAffinity" in affinity:
        draft = Draft(inquiry, name, [pod], [])
        affinities.describe_repelling(draft)
        fields["antiAffinity"] = [
            {"selector": {rule.selector.label: "true"}, "level": rule.level.name, "required": True}
            | rule.more
            for rule in draft.rules
            if isinstance(rule, SelectorRule)
        ]
    gang = gang_from(fields, name, (demand.placed("main", 0),), pod.labels)
    origin = GangOrigin({("main", 0): demand.origin()})
    return GangEntry(gang, origin, [pod], claims=tuple([claim.name for claim in demand.devices.held]))


def provide_for_nominee(inquiry: DependencyTracker, pod: PodInfo) -> None:
    """Ask for the levels and selectors of its stand-in, which is made only when those are settled."""
    with suppress(*FAULTS):  # no scheduler has accepted such a pod
        if mapping(pod.raw, "status").get("nominatedNodeName"):
            affinities.describe_repelling(Draft(inquiry, f"{pod.namespace}/{pod.name}", [pod], []))


def claim_entries(inquiry: DependencyTracker, name: str, raw: Raw) -> list[GangEntry]:
    """The devices of a claim that no one pod holds."""
    found = []
    for node, held in dra.holdings_of(inquiry, {"": raw}).items():
        if inquiry.ask(inquiry.cluster.has_node, node):
            role = {"name": "claim", "gpus": len(held.gpus), "nics": len(held.nics)}
            pod = Pod.parse(
                {
                    "role": "claim",
                    "index": 0,
                    "node": node,
                    "gpus": held.gpus,
                    "nics": held.nics,
                    "devices": held.others(),
                }
            )
            gang = gang_from(
                {"hold": _NOT_OURS, "roles": [role]}, f"{inquiry.namespace}/claim/{name}", (pod,), {}
            )
            found.append(GangEntry(gang, GangOrigin({}), []))
    return found
