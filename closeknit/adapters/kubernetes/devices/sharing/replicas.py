"""Time-slicing and MPS: a device plugin offers each GPU several times, and the kubelet picks the replicas.

Under time-slicing and MPS, a pod asks for replicas by `nvidia.com/gpu` or `nvidia.com/gpu.shared`, and under
MPS for only one. The label `nvidia.com/gpu.replicas`, or GKE's `gke-max-shared-clients-per-gpu`, says how
many a card has. Nothing tells which card a running pod has.
"""

from collections.abc import Collection, Mapping

from closeknit.adapters.kubernetes.devices.sharing.cards import NVIDIA, Card, Cards, Share, part, sized
from closeknit.models.limits import MAX_GPUS_PER_NODE

RENAMED = f"{NVIDIA}.shared"
MAX_REPLICAS = 1000
"""A share is at least a thousandth."""
_REPLICAS = (f"{NVIDIA}.replicas", "cloud.google.com/gke-max-shared-clients-per-gpu")
_STRATEGY, _MPS = f"{NVIDIA}.sharing-strategy", "/mps"


def _number(text: str | None) -> int:
    return int(text) if text and text.isascii() and text.isdecimal() and len(text) < 10 else 0


def cards_of(labels: Mapping[str, str], amounts: Mapping[str, float]) -> Cards | None:
    resource = RENAMED if amounts.get(RENAMED, 0) >= 1 else NVIDIA
    slots, count = int(amounts.get(resource, 0)), _number(labels.get(f"{NVIDIA}.count"))
    whole = int(amounts.get(NVIDIA, 0)) if resource == RENAMED else 0
    replicas = max(_number(labels.get(label)) for label in _REPLICAS)
    product = labels.get(f"{NVIDIA}.product", "")
    says_so = labels.get(_STRATEGY, "none") != "none" or product.endswith("-SHARED")
    if replicas < 2 and (resource == RENAMED or (says_so and count)):
        replicas = -(-slots // max(1, count - whole))
    if not slots or (resource == NVIDIA and (replicas < 2 or slots == count)):  # labels may be out of date
        return None
    if replicas > MAX_REPLICAS or whole + slots / replicas > MAX_GPUS_PER_NODE:
        raise ValueError(f"the limit is {MAX_GPUS_PER_NODE} GPUs of {MAX_REPLICAS:,} replicas each")
    name = sized(f"{resource}/replicas", replicas) + _MPS * (labels.get(_STRATEGY) == "mps")
    shared = [Card(((name, min(replicas, left)),)) for left in range(slots, 0, -replicas)]
    return Cards((*[Card()] * whole, *shared), ((NVIDIA, whole), (RENAMED, len(shared))))


def shares(resource: str, count: int, nodes: Collection[Cards], is_running: bool = False) -> list[Share]:
    """The plugin spreads a pod's replicas over the cards. Under MPS it refuses more than one."""
    # Advice must hold for every card of a node, and some nodes share only a few.
    found, is_advice = {}, all(card.resources for cards in nodes for card in cards.each)
    for cards in nodes:
        if own := cards.having(f"{resource}/replicas-of-"):
            name, gpus = own[0][0], min(count, len(own))
            if is_running or count == 1 or not name.endswith(_MPS):
                milli = part(count / gpus, int(name.removesuffix(_MPS).rpartition("-")[2]))
                found[name, gpus] = Share(gpus, milli, {name: 1000 * count // gpus / 1000}, (), is_advice)
    return sorted(found.values(), key=lambda share: (-share.milli * share.gpus, -share.gpus, *share.draws))
