"""The shares that a pod could be given, whoever gives them."""

from collections.abc import Collection
from typing import NamedTuple

from closeknit.adapters.kubernetes.devices.sharing import hami, kai, koordinator, replicas
from closeknit.adapters.kubernetes.devices.sharing.cards import NVIDIA, Cards, Share
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.objects.requests import Requests

_ELSEWHERE = {
    **dict.fromkeys(("volcano.sh/vgpu-number", "volcano.sh/gpu-memory", "volcano.sh/gpu-number"), "Volcano"),
    "aliyun.com/gpu-mem": "gpushare",
    "tencent.com/vcuda-core": "gpu-admission",
}
"""Shares that only their own scheduler can give, from cards that are not read."""
WHOLE_CARDS = "volcano.sh/gpu-number"
"""The one of them that can be counted by node."""
_RESOURCES = frozenset((*hami.RESOURCES, *koordinator.RESOURCES, replicas.RENAMED))


class ShareOffer(NamedTuple):
    """What some nodes have to share."""

    cards: Collection[Cards]
    sizes: Collection[int]
    """Of the cards that KAI could share, in MiB."""
    has_whole: bool = False
    """Some node's plugin gives whole NVIDIA GPUs."""
    has_slots: bool = False
    """Some node's gives less under the same name."""


class Shares(NamedTuple):
    each: list[Share]
    """The most wanted first."""
    asked_by: str
    """The annotation or resource."""
    replaced: Collection[str] = ()
    """The pod's resources that they stand for."""
    scheduler: str | None = None
    """Who alone can give them."""
    or_whole: bool = False
    """The pod can have whole GPUs instead, on other nodes."""
    hint: str = ""
    """What a node must say to give any."""


def is_asked(pod: PodInfo, requests: Requests) -> bool:
    """In so many words. On some nodes, plain GPUs are shares too."""
    return kai.speaks(pod) or not _RESOURCES.isdisjoint(requests.resources)


def has_only_slots(requests: Requests, offer: ShareOffer) -> bool:
    """All GPUs that the pod could have are HAMi's."""
    needs_slots = NVIDIA in requests.gpus and not offer.has_whole
    return needs_slots and any(one.having(hami.SLOTS) for one in offer.cards)


def shares_of(pod: PodInfo, requests: Requests, offer: ShareOffer) -> Shares | None:
    """None if it takes whole GPUs or none."""
    asked = requests.resources
    if key := kai.asked_by(pod, bool(requests.gpus)):
        each = kai.shares(pod, key, offer.sizes)
        return Shares(each, key, (), "KAI", hint=f", by the label {NVIDIA}.memory")
    if names := sorted(koordinator.RESOURCES & asked.keys()):
        if requests.gpus:
            raise ValueError(f"{names[0]} cannot go with {min(requests.gpus)}")
        return Shares(koordinator.shares(pod, asked, offer.cards), names[0], (), "Koordinator")
    if names := sorted(hami.RESOURCES & asked.keys()):
        return Shares(hami.shares(pod, offer.cards), names[0], {NVIDIA}, "HAMi", hint=f", by {hami.REGISTER}")
    if count := int(asked.get(replicas.RENAMED, 0)):
        each = replicas.shares(replicas.RENAMED, count, offer.cards, bool(pod.node))
        return Shares(each, replicas.RENAMED)
    count = requests.gpus.get(NVIDIA, 0)
    if count and offer.cards and (each := replicas.shares(NVIDIA, count, offer.cards, bool(pod.node))):
        return Shares(each, NVIDIA, {NVIDIA}, or_whole=True)
    return None


def left_to_another(requests: Requests) -> tuple[str, str] | None:
    """Such a resource of the pod, and its scheduler."""
    return next(((name, _ELSEWHERE[name]) for name in requests.resources if name in _ELSEWHERE), None)
