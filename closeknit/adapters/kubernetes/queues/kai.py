"""What KAI's queues ask of a gang.

A KAI Queue has a `quota` and a `limit` of GPUs, CPU and memory. As in KAI, one that is left out is 0, and -1
is unlimited. Nothing is reclaimed from a queue whose GPU `quota` is -1. Its weight is `overQuotaWeight`, its
priority `priority` less 100, and its parent `parentQueue`. A MIG device of `3g.40gb` counts as 3 GPUs. A
gang's `minRuntime` is the longest of its nearest `preemptMinRuntime` and every `reclaimMinRuntime` above it.
"""

import re
from collections.abc import Mapping

from closeknit.adapters.kubernetes.drafts.draft import Draft
from closeknit.adapters.kubernetes.drafts.entry import Charge
from closeknit.adapters.kubernetes.objects.fields import Raw, mapping
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.pods.needs import PodNeeds
from closeknit.adapters.kubernetes.queues.paths import QueuePath, hold_unless_leaf
from closeknit.models.flavor import GPUS

_MIG = re.compile(r"nvidia\.com/mig-(\d{1,3})g\.")


def speaks(draft: Draft) -> bool:
    is_its_own = str(draft.pods[0].spec.get("schedulerName")).startswith("kai")
    return is_its_own or "kai.scheduler/queue" in draft.marks or "pod-group-name" in draft.marks


def admit(draft: Draft, path: QueuePath) -> None:
    """Which `reclaimMinRuntime` counts depends on who reclaims, so the gang gets the longest that could."""
    hold_unless_leaf(draft, path)
    stated = [step.stated for step in path.steps]
    nearest = next((one.preempt_after for one in stated if one.preempt_after is not None), 0)
    if longest := max(nearest, *(one.reclaim_after or 0 for one in stated)):
        draft.fields["minRuntime"] = longest


def warn_of_zeros(draft: Draft, path: QueuePath, roles: list[Raw]) -> None:
    """A limit that is left out surprises people."""
    asked = {name for role in roles for name in ("cpu", "memory") if role["resources"].get(name)}
    asked |= {"gpu" for role in roles if role.get("gpus")}
    for step in () if all(pod.node for pod in draft.pods) else path.steps:
        for name in sorted(asked):
            if mapping(step.raw, "spec", "resources", name).get("limit") is None:
                cause = f"resources.{name}.limit is not set, which KAI reads as 0. For no limit, write -1."
                draft.tracker.warn(f"Queue {step.name}: {cause}")


def charge_for_mig(draft: Draft, needs: Mapping[PodInfo, PodNeeds]) -> None:
    """KAI counts a device of the profile `3g.40gb` as 3 GPUs."""
    for runs in (True, False):
        asked = (needs[pod].requests.resources for pod in draft.pods if bool(pod.node) == runs)
        if gpus := sum(int(mig[1]) * own[name] for own in asked for name in own if (mig := _MIG.match(name))):
            draft.charges.append(Charge("its MIG devices", {GPUS: gpus}, is_granted=runs))
