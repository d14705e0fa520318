"""Koordinator counts a GPU as a hundred parts of its cores and of its memory.

Under Koordinator, pods ask for and nodes offer `koordinator.sh/gpu`, `gpu-core`, `gpu-memory`,
`gpu-memory-ratio` and `gpu.shared`, in which 100 is a GPU. `scheduling.koordinator.sh/device-allocated` gives
a running pod's cards.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress

import orjson

from closeknit.adapters.kubernetes.devices.sharing.cards import MIB, Card, Cards, Share, part, sized
from closeknit.adapters.kubernetes.objects import gpus
from closeknit.adapters.kubernetes.objects.faults import FAULTS
from closeknit.adapters.kubernetes.objects.fields import entries, whole
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.models.limits import MAX_GPUS_PER_NODE

_GPU = gpus.HUNDREDTHS
_COUNT, _CORES, _MEMORY, _RATIO = (_GPU + end for end in (".shared", "-core", "-memory", "-memory-ratio"))
RESOURCES = frozenset((_GPU, _COUNT, _CORES, _MEMORY, _RATIO))
_ALLOCATED = "scheduling.koordinator.sh/device-allocated"


def cards_of(amounts: Mapping[str, float]) -> Cards | None:
    count = int(max(amounts.get(name, 0) for name in (_GPU, _CORES, _RATIO)) // 100)
    if not count:
        return None
    if count > MAX_GPUS_PER_NODE:
        raise ValueError(f"it has {count:,} GPUs, and the limit is {MAX_GPUS_PER_NODE}")
    size = amounts.get(_MEMORY, 0) // count // MIB
    card = Card(((_CORES, 100), *[(sized(_MEMORY, size), size)] * bool(size)), memory=size * MIB or None)
    plugins = [(name, min(count, int(has))) for name, has in amounts.items() if gpus.is_gpu(name) and has]
    count = sum(has for _, has in plugins[:1]) or count
    return Cards((card,) * count, tuple(plugins[:1] or [(_GPU, count)]), tuple(map(str, range(count))))


def shares(pod: PodInfo, asked: Mapping[str, float], nodes: Iterable[Cards]) -> list[Share]:
    """For a pod that asks for bytes, one for each size of card that will do, the smallest first."""
    ratio, cores = (asked.get(name, asked.get(_GPU, 0)) for name in (_RATIO, _CORES))
    count = int(asked.get(_COUNT, 0)) or (int(ratio // 100) if ratio % 100 == 0 else 0) or 1
    if not ratio and not asked.get(_MEMORY):
        raise ValueError(f"a pod that shares a GPU by Koordinator needs {_GPU}, {_RATIO} or {_MEMORY}")
    if max(ratio, cores) > 100 * count:
        raise ValueError(f"above 100, {_GPU} and its parts must be whole hundreds or go with {_COUNT}")
    draws, cards = {_CORES: cores // count} if cores else {}, _minors(pod)
    if ratio:
        milli = max(1, int(10 * (ratio // count)))
        return [Share(count, milli, draws if milli < 1000 else {}, cards)]
    memory = asked[_MEMORY] / count / MIB
    return [
        Share(count, part(memory, size), draws | {sized(_MEMORY, size): memory}, cards)
        for size in sorted({size for own in nodes for _, size in own.having(f"{_MEMORY}-of-")})
        if size >= memory
    ]


def _minors(pod: PodInfo) -> tuple[str, ...]:
    with suppress(*FAULTS):
        if pod.node:
            given = entries(orjson.loads(pod.annotations[_ALLOCATED]), "gpu")
            return tuple(str(whole(one, "minor")) for one in given)
    return ()
