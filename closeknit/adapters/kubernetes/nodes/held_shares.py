"""The cards that running pods share."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from closeknit.adapters.kubernetes.devices.sharing import hami, kai
from closeknit.adapters.kubernetes.devices.sharing.cards import NVIDIA, Share
from closeknit.adapters.kubernetes.devices.sharing.shares import ShareOffer, shares_of
from closeknit.adapters.kubernetes.nodes.hosts import Host
from closeknit.adapters.kubernetes.objects.faults import FAULTS
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.adapters.kubernetes.objects.requests import Requests
from closeknit.adapters.kubernetes.objects.store import Name

_PLANNED = "closeknit.io/gpus"
"""On the manifests of a plan."""
_MILLI = ""
_Room = dict[str, float]
"""What is left of a card: its resources, and under `_MILLI` its thousandths."""


class HeldShare(NamedTuple):
    share: Share
    replaced: Collection[str]
    """The pod's resources that the share stands for."""
    gpus: tuple[str, ...] = ()
    """Their names in the round. Empty if the node has too few."""


def share_held_by(host: Host, pod: PodInfo, requests: Requests) -> HeldShare | None:
    gpus, cards = sum(requests.gpus.values()), [host.cards] if host.cards else []
    if host.cards and (share := hami.allocated(pod, host.cards)):
        return HeldShare(share, {NVIDIA})
    try:
        found = shares_of(pod, requests, ShareOffer(cards, [kai.size_of(host.labels)]))
    except FAULTS:  # it runs, so it has a card
        return HeldShare(Share(gpus or 1), set(requests.gpus))
    if found:
        return HeldShare(found.each[0] if found.each else Share(gpus or 1), found.replaced)
    return HeldShare(Share(gpus), {NVIDIA}) if gpus and host.cards and host.cards.having(hami.SLOTS) else None


def shares_held_on(
    host: Host, names: Sequence[str], pods: list[tuple[PodInfo, Requests]]
) -> dict[Name, HeldShare]:
    """`names` are those of the node's GPUs. A pod that holds no share has what its resources say."""
    held_by = {pod: held for pod, requests in pods if (held := share_held_by(host, pod, requests))}
    for pod, held in held_by.items():
        planned = tuple(name for name in pod.annotations.get(_PLANNED, "").split(",") if name in names)
        if planned and not held.share.cards:
            held_by[pod] = held._replace(share=held.share._replace(cards=planned))
    named = {card: None for held in held_by.values() for card in held.share.cards}
    stated = dict(zip(host.cards.ids, range(len(names)), strict=False)) if host.cards else {}
    stated, whole = stated | {name: at for at, name in enumerate(names)}, 0
    for pod, requests in pods:
        if pod not in held_by and (reserved := kai.reserved_by(pod)) and reserved[0] in named:
            held_by[pod] = HeldShare(Share(0), {NVIDIA})  # its card is counted with the pods that share it
            if reserved[1] in range(len(names)) and reserved[1] not in map(stated.get, named):
                stated[reserved[0]] = reserved[1] or 0
        elif pod not in held_by:
            whole += sum(requests.gpus.values())
        elif held_by[pod].share.is_whole and not held_by[pod].share.cards:
            whole += held_by[pod].share.gpus
    positions = {card: stated[card] for card in named if card in stated}
    idle = [at for at in range(len(names)) if at not in positions.values()]
    positions |= {card: idle.pop() for card in named if card not in positions and idle}
    each, usable = host.cards.each if host.cards else (), sorted({*idle[whole:], *positions.values()})
    room = {at: dict(each[at].resources if at < len(each) else ()) | {_MILLI: 1000} for at in usable}
    shares = {pod: held.share for pod, held in held_by.items()}
    # Spread out, the shares that name no card leave the fewest whole cards, and the least room on one.
    given = _packed(shares, positions, room, -1)
    if not given[1] and (tight := _packed(shares, positions, room, 1))[1]:
        given = tight
    return {
        (pod.namespace, pod.name): held._replace(gpus=tuple(names[at] for at in given[0][pod]))
        for pod, held in held_by.items()
    }


def _packed(
    shares: Mapping[PodInfo, Share], positions: Mapping[str, int], room: Mapping[int, _Room], sign: int
) -> tuple[dict[PodInfo, list[int]], bool]:
    """The cards of each pod, the fullest first or with -1 the emptiest, and whether all fit."""
    left, found, all_fit = {at: dict(own) for at, own in room.items()}, {}, True
    for pod, share in sorted(shares.items(), key=lambda entry: (not entry[1].cards, -entry[1].milli)):
        # KAI's memory is on a card only once some pod asks for it.
        draws = {name: one for name, one in share.draws.items() if one and not name.startswith(kai.MEMORY)}
        draws[_MILLI] = share.milli
        pods = {at: min(has.get(name, -1) / one for name, one in draws.items()) for at, has in left.items()}
        own = list(dict.fromkeys(positions[card] for card in share.cards if card in positions))[: share.gpus]
        if not share.is_whole:
            others = sorted((pods[at] < 1, sign * pods[at], at) for at in left if at not in own)
            own += [at for _, _, at in others[: share.gpus - len(own)]]
        for at in own:
            all_fit &= pods[at] >= 1
            left[at] |= {name: left[at].get(name, 0) - one for name, one in draws.items()}
        found[pod] = sorted(own) if len(own) == share.gpus else []
    return found, all_fit
