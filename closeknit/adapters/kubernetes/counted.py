"""What a pod's requests come to on this cluster, as the fields of its role."""

from collections.abc import Collection

from closeknit.adapters.kubernetes.exclusions import EXCLUSIVE
from closeknit.adapters.kubernetes.fields import Raw
from closeknit.adapters.kubernetes.inquiry import Inquiry
from closeknit.adapters.kubernetes.pods import Member
from closeknit.adapters.kubernetes.requests import Requests
from closeknit.adapters.kubernetes.sharing import kai
from closeknit.adapters.kubernetes.sharing.cards import NVIDIA, Share


def counted(inquiry: Inquiry, requests: Requests, without: frozenset[str] = frozenset()) -> Raw:
    """Alike pods get the same object. `without` has the resources that something else stands for."""
    if (requests, without) not in inquiry.counted:
        inquiry.counted[requests, without] = _counted(inquiry, requests, without)
    return inquiry.counted[requests, without]


def counted_with(
    inquiry: Inquiry, pod: Member, requests: Requests, share: Share, replaced: Collection[str]
) -> Raw:
    fields = counted(inquiry, requests, frozenset(replaced)) | share.fields()
    if share.gpus and kai.speaks(pod):
        inquiry.needs |= {("resource", name): None for name in share.draws if name.startswith(kai.MEMORY)}
        if not inquiry.ask(inquiry.cluster.gpu_source, NVIDIA)[0]:  # KAI shares no other GPUs
            inquiry.needs["resource", NVIDIA] = None
            fields["resources"] = fields["resources"] | {NVIDIA: share.gpus * share.milli / 1000}
    return fields


def _counted(inquiry: Inquiry, requests: Requests, without: frozenset[str]) -> Raw:
    cluster = inquiry.cluster
    counts_pods, counts_others, has_ports = inquiry.ask(cluster.counting)
    resources = {name: amount for name, amount in requests.resources.items() if name not in without}
    if resources and not counts_others:
        inquiry.warn("the files hold ResourceSlices and no Nodes, so only devices are counted")
        resources = {}
    for name in [name for name in resources if name.startswith(EXCLUSIVE)]:
        if has_ports:
            inquiry.needs["resource", name] = None
        else:
            del resources[name]
    fields: Raw = {"resources": resources | {"pods": 1} if counts_pods else resources}
    for name, count in requests.gpus.items():
        if name in without:
            continue
        serves_all, picks = inquiry.ask(cluster.gpu_source, name)
        fields["gpus"] = fields.get("gpus", 0) + count
        if picks:
            fields["gpuChoice"] = "advice"
        if not serves_all:
            fields["resources"][name], inquiry.needs["resource", name] = count, None
    return fields
