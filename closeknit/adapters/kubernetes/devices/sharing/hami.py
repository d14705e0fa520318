"""HAMi: each NVIDIA card has slots, memory and cores, of which a container takes a part.

Under HAMi, a pod asks for `nvidia.com/gpu` cards, with `gpumem`, `gpumem-percentage` and `gpucores`. One that
states no memory takes all of it. `hami.io/node-nvidia-register` gives the memory, cores and slots of each
healthy card, and `hami.io/vgpu-devices-allocated` a running pod's cards. The binder gives no GPU of a HAMi
node.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

import orjson

from closeknit.adapters.kubernetes.devices.sharing.cards import MIB, NVIDIA, Card, Cards, Share, part, sized
from closeknit.adapters.kubernetes.objects.fields import Raw, entries, mapping, quantities, whole
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.models.errors import quoted
from closeknit.models.limits import MAX_GPUS_PER_NODE

MEMORY, PERCENTAGE, CORES = "nvidia.com/gpumem", "nvidia.com/gpumem-percentage", "nvidia.com/gpucores"
RESOURCES = frozenset((MEMORY, PERCENTAGE, CORES, "nvidia.com/priority"))
SLOTS = "hami.io/slots"
REGISTER, _CORDON = "hami.io/node-nvidia-register", "hami.io/device-cordon"
_ALLOCATED = "hami.io/vgpu-devices-allocated"
_COLUMNS = ("id", "count", "devmem", "devcore", "type", "numa", "health", "index", "mode")

_Ask = tuple[int, float, float, int]
"""Cards, and of each the memory in MiB, the cores and the slots."""


def _registered(text: str) -> list[Raw]:
    try:
        if text.lstrip().startswith("["):
            return entries({"cards": orjson.loads(text)}, "cards")
        rows = [row.split(",") for row in text.strip().split(":") if row]
        if all(len(row) in (7, 9) for row in rows):
            return [dict(zip(_COLUMNS, row, strict=False)) for row in rows]
    except ValueError:
        pass
    raise ValueError(f"{REGISTER} is no list of cards: {quoted(text)}")


def cards_of(notes: Mapping[str, str], model: str | None, has_binder: bool) -> Cards | None:
    """Its plugin starts only the pods that its scheduler has placed, so a binder has no use of the cards."""
    if REGISTER not in notes:
        return None
    cordoned = notes.get(_CORDON, "").replace(",", " ").split()
    registered = _registered(notes[REGISTER])
    healthy = (one for one in registered if str(one.get("health")).lower() in ("true", "t", "1"))
    stated = [one for one in healthy if one["id"] not in cordoned]
    if len(stated) > MAX_GPUS_PER_NODE:
        raise ValueError(f"it has {len(stated):,} GPUs, and the limit is {MAX_GPUS_PER_NODE}")
    is_alike, cards = len({one.get("type") for one in stated}) == 1, []
    for one in stated:
        memory = whole(one, "devmem", least=1)
        cores, slots = whole(one, "devcore"), whole(one, "count")
        resources = (sized(MEMORY, memory), memory), (CORES, cores), (SLOTS, slots)
        own = (is_alike and model) or str(one.get("type") or "") or None
        numa = whole(one, "numa", least=-1)
        drawn = () if one.get("mode") == "mig" else resources
        cards.append(Card(drawn, own, memory * MIB, str(numa) if numa >= 0 else None))
    ids = tuple(str(one["id"]) for one in stated)
    return Cards(tuple(cards), ((SLOTS if has_binder else NVIDIA, len(cards)),), ids)


def _asks(pod: PodInfo, size: float) -> Iterator[_Ask]:
    for container in entries(pod.spec, "containers") + entries(pod.spec, "initContainers"):
        stated = mapping(container, "resources")
        asked = quantities(stated, "requests") | quantities(stated, "limits")
        if count := int(asked.get(NVIDIA, not asked.keys().isdisjoint((MEMORY, PERCENTAGE, CORES)))):
            memory = asked.get(MEMORY) or size * min(100, asked.get(PERCENTAGE) or 100) // 100
            yield count, memory, min(100, asked.get(CORES, 0)), 1


def _share(ask: _Ask, size: float, is_running: bool) -> Share:
    count, memory, cores, slots = ask
    # A pod that asks for no cores does not start on a card whose cores are all taken.
    draws = {sized(MEMORY, size): memory, CORES: cores or 0.001 * (not is_running), SLOTS: slots}
    return Share(count, 1000 if cores >= 100 else part(memory, size), draws)


def shares(pod: PodInfo, nodes: Iterable[Cards]) -> list[Share]:
    """For each size of card, the smallest first: its containers on the same cards, or else on their own."""
    found = []
    for size in sorted({size for cards in nodes for _, size in cards.having(f"{MEMORY}-of-")}):
        if asks := list(_asks(pod, size)):
            counts, memories, cores, _ = zip(*asks, strict=True)
            together = max(counts), sum(memories), sum(cores), len(asks)
            for ask in dict.fromkeys([together, (sum(counts), max(memories), max(cores), 1)]):
                if ask[1] <= size and ask[2] <= 100:
                    found.append(_share(ask, size, bool(pod.node)))
    return found


def allocated(pod: PodInfo, cards: Cards) -> Share | None:
    """What its scheduler says that a running pod has. Of unlike parts, it counts as having the largest."""
    used: dict[str, list[int]] = defaultdict(lambda: [0, 0, 0])
    with suppress(ValueError):
        for row in filter(None, pod.annotations.get(_ALLOCATED, "").replace(";", ":").split(":")):
            card, _, memory, cores = row.split(",")[:4]
            own = used[card.partition("[")[0]]
            own[:] = own[0] + max(0, int(memory)), own[1] + max(0, int(cores)), own[2] + 1
        if not used:
            return None
        there = {card: one for card, one in zip(cards.ids, cards.each, strict=False) if card in used}
        sizes = {one.memory if one.resources else None for one in there.values()}
        if len(sizes) != 1 or not (size := sizes.pop()):
            return Share(len(there), cards=tuple(there))
        most = [max(column) for column in zip(*used.values(), strict=True)]
        return _share((len(there), most[0], most[1], most[2]), size / MIB, True)._replace(cards=tuple(there))
    return None
