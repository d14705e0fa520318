"""What Volcano's queues ask of a gang.

A Volcano Queue's quota of GPUs is its `deserved` or `guarantee`, and `capability` limits any resource. A
`guarantee` is never lent, and with `reclaimable: false` nothing is reclaimed from the queue. `weight`,
`priority` and `parent` are as named. Its gangs keep to the node groups of its `affinity`, and need room in it
for their `minResources`. They wait if it has `extendClusters`, or limits by node group or by `deviceclass/`.
"""

from collections.abc import Mapping

from closeknit.adapters.kubernetes.drafts.draft import Draft
from closeknit.adapters.kubernetes.drafts.entry import Charge
from closeknit.adapters.kubernetes.objects.fields import Raw, listed, mapping
from closeknit.adapters.kubernetes.objects.node_terms import labelled
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.pods.needs import PodNeeds
from closeknit.adapters.kubernetes.queues.paths import QueuePath, hold_unless_leaf
from closeknit.adapters.kubernetes.queues.specs import counted_as

_NODE_GROUP = "volcano.sh/nodegroup-name"


def admit(draft: Draft, path: QueuePath) -> None:
    for step in path.steps:
        if mapping(step.raw, "status").get("state") in ("Closed", "Closing"):
            draft.wait(f"its queue {step.name} is closed")
        by_class = [one.resource for one in step.stated.amounts if "deviceclass/" in one.resource]
        if by_class and any(pod.spec.get("resourceClaims") for pod in draft.pods):
            draft.wait(f"its queue {step.name} counts {by_class[0]}, which is not supported")
    hold_unless_leaf(draft, path)
    for step in path.steps:
        if affinity := mapping(step.raw, "spec", "affinity"):
            _keep_to_node_groups(draft, step.name, affinity)
            break


def charge_for_minimum(draft: Draft, path: QueuePath, needs: Mapping[PodInfo, PodNeeds]) -> None:
    """A group is let in only where its queue has room for its `minResources`."""
    if any(pod.node for pod in draft.pods):
        return
    limited, more = {one.resource for step in path.steps for one in step.stated.amounts}, {}
    for name in sorted(limited & draft.min_resources.keys() - {"pods"}):
        asked = sum(needs[pod].requests.amounts.get(name, 0) for pod in draft.pods)
        if (rest := round(draft.min_resources[name] - asked, 3)) > 0:
            more[counted_as(draft.tracker.cluster, name)] = rest
    draft.charges += [Charge("its minResources", more)] * bool(more)


def _keep_to_node_groups(draft: Draft, queue: str, affinity: Raw) -> None:
    """Only a group that is named is open to the queue, even one that it would rather avoid."""

    def named(key: str, need: str) -> set[str]:
        return {*map(str, listed(mapping(affinity, key), f"{need}DuringSchedulingIgnoredDuringExecution"))}

    wanted = named("nodeGroupAffinity", "required") | named("nodeGroupAffinity", "preferred")
    barred = named("nodeGroupAntiAffinity", "required")
    groups = (wanted - barred) | named("nodeGroupAntiAffinity", "preferred")
    if groups:
        draft.confine(draft.pods, labelled(_NODE_GROUP, groups))
    elif barred:
        draft.wait(f"the affinity of its queue {queue} allows no node group")
