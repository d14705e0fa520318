"""The claims that several pods of one gang use."""

from collections import Counter

from closeknit.adapters.kubernetes.drafts.draft import Draft
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.pods.needs import PodNeeds
from closeknit.models import NODE


def share_claims(draft: Draft, demands: dict[PodInfo, PodNeeds]) -> None:
    """The first pod gets a claim for one pod. Those of an unbound claim for one node go to one node."""
    first: dict[str, PodInfo] = {}
    users: dict[str, list[PodInfo]] = {}
    for pod, demand in demands.items():
        if pod.node or demand.unready or not (own := demand.storage):
            continue
        if lost := next((name for name in own.sole if name in first), None):
            demand.unready = f"pods {first[lost].name} and {pod.name} share the ReadWriteOncePod claim {lost}"
            continue
        first |= dict.fromkeys(own.sole, pod)
        for name, resources in own.unbound.items():
            if name in users:  # the first pod is charged for the volume
                own.resources -= Counter(resources)
            users.setdefault(name, []).append(pod)
    for name, pods in users.items():
        if len(pods) > 1:
            draft.together(pods, NODE, True, f"the shared PersistentVolumeClaim {name}")
    for demand in demands.values():
        if demand.storage and demand.storage.resources:
            demand.fields["resources"] = demand.fields["resources"] | demand.storage.resources
