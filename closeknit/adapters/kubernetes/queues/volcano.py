"""What Volcano's queues ask of a gang."""

from collections.abc import Mapping

from closeknit.adapters.kubernetes.drafts.draft import Draft
from closeknit.adapters.kubernetes.drafts.entry import Charge
from closeknit.adapters.kubernetes.objects.fields import Raw, listed, mapping
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.pods.needs import PodNeeds
from closeknit.adapters.kubernetes.queues.paths import QueuePath, hold_unless_leaf
from closeknit.adapters.kubernetes.queues.stated import counted_as

_NODE_GROUP = "volcano.sh/nodegroup-name"


def admit(draft: Draft, line: QueuePath) -> None:
    for step in line.steps:
        if mapping(step.raw, "status").get("state") in ("Closed", "Closing"):
            draft.wait(f"its queue {step.name} is closed")
        by_class = [one.resource for one in step.stated.amounts if "deviceclass/" in one.resource]
        if by_class and any(pod.spec.get("resourceClaims") for pod in draft.pods):
            draft.wait(f"its queue {step.name} counts {by_class[0]}, which is not supported")
    hold_unless_leaf(draft, line)
    for step in line.steps:
        if affinity := mapping(step.raw, "spec", "affinity"):
            _keep_to_node_groups(draft, step.name, affinity)
            break


def charge_for_minimum(draft: Draft, line: QueuePath, demands: Mapping[PodInfo, PodNeeds]) -> None:
    """A group is let in only where its queue has room for its `minResources`."""
    if any(pod.node for pod in draft.pods):
        return
    limited, more = {one.resource for step in line.steps for one in step.stated.amounts}, {}
    for name in sorted(limited & draft.min_resources.keys() - {"pods"}):
        asked = sum(demands[pod].requests.amounts.get(name, 0) for pod in draft.pods)
        if (rest := round(draft.min_resources[name] - asked, 3)) > 0:
            more[counted_as(draft.inquiry.cluster, name)] = rest
    draft.charges += [Charge("its minResources", more)] * bool(more)


def _keep_to_node_groups(draft: Draft, queue: str, affinity: Raw) -> None:
    """Only a group that is named is open to the queue, even one that it would rather avoid."""

    def named(key: str, need: str) -> set[str]:
        return {*map(str, listed(mapping(affinity, key), f"{need}DuringSchedulingIgnoredDuringExecution"))}

    wanted = named("nodeGroupAffinity", "required") | named("nodeGroupAffinity", "preferred")
    barred = named("nodeGroupAntiAffinity", "required")
    groups = (wanted - barred) | named("nodeGroupAntiAffinity", "preferred")
    if groups:
        term = {"matchExpressions": [{"key": _NODE_GROUP, "operator": "In", "values": sorted(groups)}]}
        for pod in draft.pods:
            draft.node_terms.setdefault(pod, []).append([term])
    elif barred:
        draft.wait(f"the affinity of its queue {queue} allows no node group")
