"""The free devices of a node, and what any pod can get from them."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from closeknit.solver.problem.devices import choice
from closeknit.solver.problem.devices.answers import best_answer, subsets
from closeknit.solver.problem.devices.choice import GpuChoice
from closeknit.solver.problem.devices.layout import DeviceDemand, DeviceDetails, DeviceLayout, Draws, bits

PLENTY = 1 << 30

Shares = tuple[tuple[int, int, Draws], ...]
"""(GPU, thousandths in use, what is drawn) for each GPU that pods share. Such a GPU is not free."""


class FreeDevices(NamedTuple):
    layout: DeviceLayout
    free: int
    shares: Shares = ()

    @property
    def gpus(self) -> int:
        return self.free & self.layout.full

    def without(self, devices: int, details: DeviceDetails | None) -> "FreeDevices":
        if not details or not details.share:
            return FreeDevices(self.layout, self.free ^ devices, self.shares)
        return self.shifted(devices, details.share, details.draws)

    def shifted(self, devices: int, share: int, draws: Draws, sign: int = 1) -> "FreeDevices":
        """Add a pod that shares its GPUs, or with -1 remove it."""
        shares, flipped = {entry[0]: entry for entry in self.shares}, devices
        for gpu in bits(devices & self.layout.full):
            was_shared = gpu in shares
            _, used, drawn = shares.pop(gpu, (gpu, 0, ()))
            if draws:
                sums = Counter(dict(drawn))
                sums.update({name: sign * amount for name, amount in draws})
                drawn = tuple(sorted(entry for entry in sums.items() if entry[1]))
            if used + sign * share or drawn:
                shares[gpu] = gpu, used + sign * share, drawn
            if was_shared == (gpu in shares):
                flipped ^= gpu
        return FreeDevices(self.layout, self.free ^ flipped, tuple(sorted(shares.values())))

    def open_shares(self, details: DeviceDetails) -> dict[int, int]:
        """The thousandths in use of each shared GPU that has room for such a pod."""
        shares = self.shares if details.share else ()
        return {gpu: used for gpu, used, drawn in shares if _pods_on(self.layout, details, gpu, used, drawn)}


def _pods_on(layout: DeviceLayout, details: DeviceDetails, gpu: int, used: int = 0, drawn: Draws = ()) -> int:
    most = (1000 - used) // details.share
    return max(0, min(most, *layout.draws_left(gpu, drawn, details.draws)) if details.draws else most)


def left_of_shares(free_devices: FreeDevices) -> int:
    return sum(max(0, 1000 - used) for _, used, _ in free_devices.shares)


def gap(free_devices: FreeDevices, request: DeviceDemand) -> int:
    """The thousandths left of the fullest GPU that has room for the share. 1000 if no shared one has."""
    shared = free_devices.open_shares(request.details or DeviceDetails())
    return min((1000 - used for gpu, used in shared.items() if gpu & request.allowed), default=1000)


def _gpu_choices(
    have: FreeDevices, request: DeviceDemand, details: DeviceDetails, evenly: bool
) -> Iterable[int]:
    layout, free = have.layout, have.gpus
    if not request.gpus:
        return [0]
    shared = {gpu: used for gpu, used in have.open_shares(details).items() if gpu & request.allowed}
    fullest = sorted(shared, key=lambda gpu: -shared[gpu])
    if request.gpus == 1:
        first = [*fullest, *choice.tidy_options(layout, free, request.plain)]
    else:
        order = [*fullest, *bits(free & request.allowed)][:: -1 if evenly else 1]
        first = [sum(order[: request.gpus])] if shared and len(order) >= request.gpus else []
        free |= sum(shared)
        first += choice.tidy_options(layout, free, request.plain)
    # Devices that a request singles out are tried early, since on a large machine not every choice is.
    wanted = [option.devices & free & request.allowed for options in details.requests for option in options]
    others = chain.from_iterable(subsets(pool, request.gpus) for pool in [*wanted, free & request.allowed])
    found = (gpus for gpus in dict.fromkeys([*first, *others]) if request.required <= layout.shared(gpus))
    return found if evenly else sorted(found, key=layout.points, reverse=True)


def _nic_choices(free_devices: FreeDevices, details: DeviceDetails, gpus: int) -> Iterator[int]:
    """The best first: paired NICs, one on each switch before a second on any."""
    layout = free_devices.layout
    near = layout.beside(gpus) if gpus else layout.nics
    pool = free_devices.free & details.allowed_nics & (near if details.paired else layout.nics)

    def order(nic: int) -> tuple[bool, int]:
        switch = next((switch for switch in layout.switches if switch & nic), nic)
        return not nic & near, (pool & switch & (nic - 1)).bit_count()

    if pool.bit_count() >= details.nics:
        yield sum(sorted(bits(pool), key=order)[: details.nics])
        if details.nics and (details.requests or details.rails or layout.counters):
            yield from subsets(pool, details.nics)


@lru_cache(1 << 16)
def bundle(free_devices: FreeDevices, request: DeviceDemand, evenly: bool = False) -> int | None:
    """One pod's devices: the most points, then the fewest unpaired NICs, then the earliest options.

    With `evenly`, a pod that shares several GPUs takes the emptiest, which leaves room for the most like it.
    """
    layout, details = free_devices.layout, request.details or DeviceDetails()
    used, best = layout.every & ~free_devices.free, None
    others = free_devices.free & ~layout.full & ~layout.nics
    for gpus in _gpu_choices(free_devices, request, details, evenly):
        if best and (evenly or (-layout.points(gpus), 0, 0) >= best[0]):
            break
        for nics in _nic_choices(free_devices, details, gpus):
            own, key = gpus | nics, (-layout.points(gpus), layout.unpaired(gpus | nics), 0)
            if (best and key >= best[0]) or details.rails not in (None, layout.rails(nics)):
                continue
            if not layout.within_counters(used, own):
                continue
            if (answer := best_answer(layout, details, own | others, used | own)) is not None:
                key = (*key[:2], sum(position for position, _ in answer))
                if not best or key < best[0]:
                    best = key, own | sum(devices for _, devices in answer)
    return best[1] if best else None


def slots(free_devices: FreeDevices, request: DeviceDemand) -> int:
    """How many such pods fit. With details it may be too many, but it is 0 if not even one does."""
    layout, details, free = free_devices.layout, request.details, free_devices.free
    if not details:
        return choice.slots(layout, free & layout.full, request) if request.gpus else PLENTY
    if bundle(free_devices, request) is None:
        return 0
    if details.share:
        shared = (entry for entry in free_devices.shares if entry[0] & request.allowed)
        each = [_pods_on(layout, details, *entry) for entry in shared]
        each += (_pods_on(layout, details, gpu) for gpu in bits(free & request.allowed))
        each.sort()  # a pod has a GPU once, so the roomiest few count for no more than one each
        most = min(sum(each[: len(each) - few]) // (request.gpus - few) for few in range(request.gpus))
    else:
        most = choice.slots(layout, free & layout.full, request.plain) if request.gpus else PLENTY
    if details.nics:
        most = min(most, (free & details.allowed_nics).bit_count() // details.nics)
    for options in details.requests:
        if not (details.share and any(option.devices & layout.full for option in options)):
            most = min(most, math.floor(sum((free & o.devices).bit_count() / o.size for o in options) + 1e-9))
    return most


def take(free_devices: FreeDevices, request: DeviceDemand, pods: int) -> GpuChoice | None:
    layout = free_devices.layout
    if not request.details:
        return choice.take(layout, free_devices.gpus, request, pods)
    for evenly in (False, True) if request.details.share and request.gpus > 1 else (False,):
        left, taken = free_devices, list[int]()
        while len(taken) < pods and (devices := bundle(left, request, evenly)) is not None:
            taken.append(devices)
            left = left.without(devices, request.details)
        if len(taken) == pods:
            return GpuChoice(sum(map(layout.points, taken)), tuple(taken))
    return None


def points(free_devices: FreeDevices, request: DeviceDemand, pods: int) -> int:
    """What so many pods score together, less one for each unpaired NIC. Far below 0 if they do not fit."""
    layout = free_devices.layout
    if not request.details and pods == 1:
        return choice.best_points(layout, free_devices.gpus, request)
    taken = take(free_devices, request, pods) if pods <= slots(free_devices, request) else None
    return taken.points - sum(map(layout.unpaired, taken.gpus)) if taken else -1000
