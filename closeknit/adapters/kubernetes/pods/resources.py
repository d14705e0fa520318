"""What a pod's requests come to on this cluster, as the fields of its role."""

from collections.abc import Collection

from closeknit.adapters.kubernetes.devices.sharing import hami, kai
from closeknit.adapters.kubernetes.devices.sharing.cards import NVIDIA, WHOLE, Share
from closeknit.adapters.kubernetes.drafts.tracker import DependencyTracker
from closeknit.adapters.kubernetes.objects.exclusions import EXCLUSIVE
from closeknit.adapters.kubernetes.objects.fields import Raw
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.objects.requests import Requests


def counted(tracker: DependencyTracker, requests: Requests, without: frozenset[str] = frozenset()) -> Raw:
    """Alike pods get the same object. `without` has the resources that something else stands for."""
    if (requests, without) not in tracker.counted:
        tracker.counted[requests, without] = _counted(tracker, requests, without)
    return tracker.counted[requests, without]


def counted_with(
    tracker: DependencyTracker, pod: PodInfo, requests: Requests, share: Share, replaced: Collection[str]
) -> Raw:
    """Queues count slots as the pod asks for them, so its role keeps those among its resources."""
    fields, added = counted(tracker, requests, frozenset(replaced)) | share.fields(), {}
    drawn = [name for name in share.draws if name.startswith(kai.MEMORY)]
    for name in (*drawn, *sorted(hami.RESOURCES & fields["resources"].keys())):
        tracker.needs["resource", name] = None
    if share.gpus and not tracker.ask(tracker.cluster.gpu_source, NVIDIA)[0]:
        if NVIDIA in replaced and NVIDIA in requests.gpus:
            added = {NVIDIA: _as_resources(tracker, NVIDIA, requests.gpus[NVIDIA])[NVIDIA]}
        elif kai.speaks(pod):  # it shares no other GPUs
            added = _as_resources(tracker, NVIDIA, share.gpus * share.milli / 1000)
    return fields | {"resources": fields["resources"] | added}


def _as_resources(tracker: DependencyTracker, name: str, count: float) -> dict[str, float]:
    """What keeps whole GPUs to the nodes that have them under this name. Machines will list these."""
    has_slots = name == NVIDIA and tracker.ask(tracker.cluster.sharing.offer).has_slots
    names = (name, WHOLE) if has_slots else (name,)
    tracker.needs |= {("resource", one): None for one in names}
    return dict.fromkeys(names, count)


def _counted(tracker: DependencyTracker, requests: Requests, without: frozenset[str]) -> Raw:
    cluster = tracker.cluster
    counts_pods, counts_others, has_ports = tracker.ask(cluster.counting)
    resources = {name: amount for name, amount in requests.resources.items() if name not in without}
    if resources and not counts_others:
        tracker.warn("the files hold ResourceSlices and no Nodes, so only devices are counted")
        resources = {}
    for name in [name for name in resources if name.startswith(EXCLUSIVE)]:
        if has_ports:
            tracker.needs["resource", name] = None
        else:
            del resources[name]
    fields: Raw = {"resources": resources | {"pods": 1} if counts_pods else resources}
    for name, count in requests.gpus.items():
        if name in without:
            continue
        serves_all, picks = tracker.ask(cluster.gpu_source, name)
        fields["gpus"] = fields.get("gpus", 0) + count
        if picks:
            fields["gpuChoice"] = "advice"
        if not serves_all:
            fields["resources"] |= _as_resources(tracker, name, count)
    return fields
