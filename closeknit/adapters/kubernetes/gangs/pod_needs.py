"""What each of a gang's pods needs in order to start, and the claims that keep several of them together."""

from collections import Counter

from closeknit.adapters.kubernetes.drafts.draft import Draft
from closeknit.adapters.kubernetes.objects.exclusions import EXCLUSIVE
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.pods.devices import refine
from closeknit.adapters.kubernetes.pods.needs import PodNeeds
from closeknit.models import NODE

_CHANNELS = "compute-domain-default-channel"


def needs_of(draft: Draft, is_open: bool, orphaned: set[PodInfo]) -> dict[PodInfo, PodNeeds]:
    tracker = draft.tracker
    needs = {pod: PodNeeds(tracker, pod, draft.floors.get(pod)) for pod in draft.pods}
    answered: dict[str, PodInfo] = {}
    for pod, need in needs.items():
        need.select_nodes(draft)
        if is_open or (need.devices.claims and not need.devices.held and not tracker.source.is_reconciled):
            need.open_up(draft, answered, pod in orphaned)
        if stated := draft.role_fields.get(pod):
            refine(need.fields, stated)
    if not is_open:
        return needs
    _share_volumes(draft, needs)
    sharing: dict[str, list[PodInfo]] = {}
    for pod, need in needs.items():
        for claim in need.devices.claims:
            if not claim.allocation:
                sharing.setdefault(claim.name, []).append(pod)
    for claim_name, users in sharing.items():
        if len(users) > 1 and claim_name in answered:
            draft.together(users, NODE, True, f"the shared claim {claim_name}")
    linked = [pod for pod, one in needs.items() if _CHANNELS in str(one.fields.get("deviceRequests", ""))]
    if len(linked) > 1:
        draft.together(linked, tracker.ask(tracker.cluster.nvlink_level), False, "its ComputeDomain")
    if not tracker.ask(tracker.cluster.counting)[2]:  # these nodes have no resource for a port
        taken = (one for need in needs.values() for one in need.requests.resources.items())
        for port in sorted({name for name, amount in taken if name.startswith(EXCLUSIVE) and amount == 1}):
            users = [pod for pod, one in needs.items() if port in one.requests.resources]
            draft.apart([users], NODE, True, port)
    return needs


def _share_volumes(draft: Draft, needs: dict[PodInfo, PodNeeds]) -> None:
    """The first pod gets a claim for one pod. Those of an unbound claim for one node go to one node."""
    first: dict[str, PodInfo] = {}
    users: dict[str, list[PodInfo]] = {}
    for pod, need in needs.items():
        if pod.node or need.unready or not (own := need.storage):
            continue
        if lost := next((name for name in own.sole if name in first), None):
            need.unready = f"pods {first[lost].name} and {pod.name} share the ReadWriteOncePod claim {lost}"
            continue
        first |= dict.fromkeys(own.sole, pod)
        for name, resources in own.unbound.items():
            if name in users:  # the first pod is charged for the volume
                own.resources -= Counter(resources)
            users.setdefault(name, []).append(pod)
    for name, pods in users.items():
        if len(pods) > 1:
            draft.together(pods, NODE, True, f"the shared PersistentVolumeClaim {name}")
    for need in needs.values():
        if need.storage and need.storage.resources:
            need.fields["resources"] = need.fields["resources"] | need.storage.resources
