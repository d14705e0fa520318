"""Queues from Volcano, KAI and Kueue.

A gang waits, and says why, if its queue is closed or stopped, if that has queues below it, or if the job is
in the queues of two schedulers. It also waits if its queue or one above is missing or cannot be read, and is
then not preemptible. No object is needed for the queues that Volcano and KAI install, for a cohort, or for a
queue that a round among the files lists. Where two schedulers have a queue of one name, the later of Volcano,
KAI and Kueue has `kai/NAME` or `kueue/NAME`.

What a queue counts beyond a gang's pods, such as `minResources` or a JobSet's other stages, is granted by
priority and then by age. Nobody is evicted for it.
"""

from collections.abc import Mapping

from closeknit.adapters.kubernetes.drafts.draft import Draft
from closeknit.adapters.kubernetes.drafts.roles import RoleDraft
from closeknit.adapters.kubernetes.objects import kinds
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.pods.needs import PodNeeds
from closeknit.adapters.kubernetes.queues import flavors, kai, kueue, volcano
from closeknit.adapters.kubernetes.queues.paths import QueuePath, path_of
from closeknit.adapters.kubernetes.queues.tree import TENANT


def describe(draft: Draft) -> QueuePath | None:
    """Put a gang into its queue, or hold it. None if no object describes the queue."""
    path, name = None, str(draft.fields.get("queue") or "")
    if name and not (name.startswith(TENANT) and _kind_of(draft, name) is None):
        likely = kinds.KAI_QUEUE if kai.speaks(draft) else kinds.VOLCANO_QUEUE
        path = path_of(draft, _kind_of(draft, name) or likely, name)
    if path:
        (kai if path.kind is kinds.KAI_QUEUE else volcano).admit(draft, path)
    path = kueue.admit(draft, path)
    if path and path.kind is kinds.CLUSTER_QUEUE:
        flavors.narrow_spreads(draft, path)
    return path


def _kind_of(draft: Draft, name: str) -> kinds.Kind | None:
    """Kubeflow's jobs name a queue without saying whose."""
    both = (kinds.KAI_QUEUE, kinds.VOLCANO_QUEUE)[:: 1 if kai.speaks(draft) else -1]
    return next((kind for kind in both if draft.tracker.get(kind, name)), None)


def charge(draft: Draft, path: QueuePath, parts: list[RoleDraft], needs: Mapping[PodInfo, PodNeeds]) -> None:
    """What depends on the resources that its roles ask for."""
    if path.kind is kinds.CLUSTER_QUEUE:
        flavors.offer(draft, path, parts, needs)
    elif path.kind is kinds.KAI_QUEUE:
        kai.warn_of_zeros(draft, path, [needs[part.pods[0]].fields for part in parts])
        kai.charge_for_mig(draft, needs)
    else:
        volcano.charge_for_minimum(draft, path, needs)
