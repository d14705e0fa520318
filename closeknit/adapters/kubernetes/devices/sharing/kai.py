"""KAI's fractions of GPUs, and the reservation pods that hold their cards.

Under KAI, a pod asks by `gpu-fraction` or `gpu-memory`, with `gpu-fraction-num-devices`. A node's cards are
known from `nvidia.com/gpu` and the label `nvidia.com/gpu.memory`, and a running pod's from `runai-gpu-group`.
Its reservation pod takes nothing more.
"""

from collections.abc import Iterable, Mapping

from closeknit.adapters.kubernetes.devices.sharing.cards import MIB, Share, part, sized
from closeknit.adapters.kubernetes.objects import gpus
from closeknit.adapters.kubernetes.objects.fields import whole
from closeknit.adapters.kubernetes.objects.pods import PodInfo
from closeknit.models.errors import quoted
from closeknit.models.units import thousandths

MEMORY = "kai.scheduler/gpu-memory"
_FRACTION, _MEMORY, _DEVICES = "gpu-fraction", "gpu-memory", "gpu-fraction-num-devices"
_GROUP, _INDEX = "runai-gpu-group", "run.ai/reserve_for_gpu_index"


def speaks(pod: PodInfo) -> bool:
    notes = pod.annotations
    return _FRACTION in notes or _MEMORY in notes or _DEVICES in notes or _GROUP in pod.labels


def asked_by(pod: PodInfo, has_gpus: bool) -> str | None:
    """The annotation by which it asks for a share. Beside whole GPUs, `gpu-memory` may be anybody's note."""
    keys = [key for key in (_FRACTION, _MEMORY) if key in pod.annotations]
    if has_gpus and keys != [_FRACTION] and "kai" not in str(pod.spec.get("schedulerName")):
        return None
    if len(keys) + has_gpus > 1:
        raise ValueError(f"{keys[0]} cannot go with {'whole GPUs' if has_gpus else keys[1]}")
    if not keys and _DEVICES in pod.annotations:
        raise ValueError(f"{_DEVICES} needs {_FRACTION} or {_MEMORY}")
    return next(iter(keys), None)


def size_of(labels: Mapping[str, str]) -> int:
    """Of a node's cards in MiB, of which KAI uses whole hundreds."""
    return int((gpus.memory_of(labels) or 0) // MIB // 100 * 100)


def shares(pod: PodInfo, key: str, sizes: Iterable[int]) -> list[Share]:
    """One for each size of card that will do, the smallest first."""
    count = whole(pod.annotations, _DEVICES, 1, 1)
    named = tuple(card for label, card in pod.labels.items() if label.partition("/")[0] == _GROUP)
    cards = tuple(dict.fromkeys(named)) if pod.node else ()
    if key == _FRACTION:
        return [Share(count, _fraction(pod.annotations[key]), {}, cards)]
    memory = whole(pod.annotations, _MEMORY, least=1)
    return [
        Share(count, part(memory, size), {sized(MEMORY, size): memory}, cards)
        for size in sorted(sizes)
        if size >= memory
    ]


def _fraction(text: str) -> int:
    try:
        if 0 < float(text) <= 1:
            return max(1, thousandths(float(text)))
    except ValueError:
        pass
    raise ValueError(f"{_FRACTION} must be above 0 and at most 1, not {quoted(text)}")


def reserved_by(pod: PodInfo) -> tuple[str, int | None] | None:
    """The card that a reservation pod holds for the pods that share it, and its position if it says."""
    if _GROUP not in pod.labels or _FRACTION in pod.annotations or _MEMORY in pod.annotations:
        return None
    return pod.labels[_GROUP], pod.number(_INDEX)
