"""The cards that running pods share."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from closeknit.adapters.kubernetes.fields import FAULTS
from closeknit.adapters.kubernetes.nodes import Host
from closeknit.adapters.kubernetes.pods import Member
from closeknit.adapters.kubernetes.requests import Requests
from closeknit.adapters.kubernetes.sharing import hami, kai
from closeknit.adapters.kubernetes.sharing.cards import NVIDIA, Share
from closeknit.adapters.kubernetes.sharing.shares import Offer, shares_of
from closeknit.adapters.kubernetes.store import Name


class Seat(NamedTuple):
    share: Share
    replaced: Collection[str]
    """The pod's resources that the share stands for."""
    gpus: tuple[str, ...] = ()
    """Their names in the round. Empty if the node has too few."""


def seat_of(host: Host, pod: Member, requests: Requests) -> Seat | None:
    of_hami, gpus = {NVIDIA, *hami.RESOURCES}, sum(requests.gpus.values())
    if host.cards and (share := hami.allocated(pod, host.cards)):
        return Seat(share, of_hami)
    try:
        found = shares_of(
            pod, requests, Offer([host.cards] if host.cards else [], [kai.size_of(host.labels)])
        )
    except FAULTS:  # it runs, so it has a card
        return Seat(Share(gpus or 1), of_hami)
    if found:
        return Seat(found.each[0] if found.each else Share(gpus or 1), found.replaced)
    return Seat(Share(gpus), of_hami) if gpus and host.cards and host.cards.having(hami.SLOTS) else None


def seats_on(host: Host, names: Sequence[str], pods: list[tuple[Member, Requests]]) -> dict[Name, Seat]:
    """`names` are those of the node's GPUs. A pod without a seat has what its resources say."""
    seats = {pod: seat for pod, requests in pods if (seat := seat_of(host, pod, requests))}
    named = {card: None for seat in seats.values() for card in seat.share.cards}
    stated = dict(zip(host.cards.ids, range(len(names)), strict=False)) if host.cards else {}
    whole = 0
    for pod, requests in pods:
        if pod not in seats and (reserved := kai.reserved_by(pod)) and reserved[0] in named:
            seats[pod] = Seat(Share(0), {NVIDIA})  # its card is counted with the pods that share it
            if reserved[1] in range(len(names)) and reserved[1] not in stated.values():
                stated[reserved[0]] = reserved[1] or 0
        elif pod not in seats:
            whole += sum(requests.gpus.values())
        elif seats[pod].share.is_whole and not seats[pod].share.cards:
            whole += seats[pod].share.gpus
    positions = {card: stated[card] for card in named if card in stated}
    idle = [at for at in range(len(names)) if at not in positions.values()]
    positions |= {card: idle.pop() for card in named if card not in positions and idle}
    loads = Counter(dict.fromkeys([*idle[whole:], *positions.values()], 0))
    found: dict[Name, Seat] = {}
    # Shares that name no card are spread out, which leaves the fewest whole cards and the least room on one.
    for pod, seat in sorted(
        seats.items(), key=lambda entry: (not entry[1].share.cards, -entry[1].share.milli)
    ):
        share = seat.share
        own = list(dict.fromkeys(positions[card] for card in share.cards if card in positions))[: share.gpus]
        if not share.is_whole:
            others = (at for at in loads if at not in own and _has(host, at, share))
            own += sorted(others, key=lambda at: (loads[at], at))[: share.gpus - len(own)]
        loads.update(dict.fromkeys(own, share.milli))
        gpus = tuple(names[at] for at in sorted(own)) if len(own) == share.gpus else ()
        found[pod.namespace, pod.name] = seat._replace(gpus=gpus)
    return found


def _has(host: Host, at: int, share: Share) -> bool:
    return (
        not host.cards
        or at >= len(host.cards.each)
        or share.draws.keys() <= dict(host.cards.each[at].resources).keys()
    )
