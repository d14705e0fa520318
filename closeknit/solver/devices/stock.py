"""The free devices of a node, and what a pod of any sort can get from them."""

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from closeknit.solver.devices import choice
from closeknit.solver.devices.answers import best_answer, subsets
from closeknit.solver.devices.choice import Choice
from closeknit.solver.devices.layout import Extras, Layout, Request, bits

PLENTY = 1 << 30

Shares = tuple[tuple[int, int], ...]
"""(GPU, thousandths in use) for each GPU that pods share. Such a GPU does not count as free."""


class Stock(NamedTuple):
    layout: Layout
    free: int
    shares: Shares = ()

    def without(self, devices: int, share: int) -> "Stock":
        if not share:
            return Stock(self.layout, self.free ^ devices, self.shares)
        return Stock(
            self.layout, *shifted(self.free, self.shares, devices, devices & self.layout.full, share)
        )


def shifted(free: int, shares: Shares, devices: int, gpu: int, change: int) -> tuple[int, Shares]:
    """Add a pod that shares a GPU, or with a negative change remove it."""
    used = dict(shares)
    before = used.pop(gpu, 0)
    if before + change:
        used[gpu] = before + change
    flipped = devices if not before or not before + change else devices ^ gpu
    return free ^ flipped, tuple(sorted(used.items()))


def left_of_shares(stock: Stock) -> int:
    return sum(max(0, 1000 - used) for _, used in stock.shares)


def gap(stock: Stock, request: Request) -> int:
    """The thousandths left of the fullest GPU that has room for the share. 1000 if no shared one has."""
    share = request.extras.share if request.extras else 1000
    left = (1000 - used for gpu, used in stock.shares if gpu & request.allowed)
    return min((room for room in left if room >= share), default=1000)


def _gpu_choices(stock: Stock, request: Request, extras: Extras) -> Iterable[int]:
    layout, free = stock.layout, stock.free & stock.layout.full
    if not request.gpus:
        return [0]
    tidy = choice.tidy_options(layout, free, request.plain)
    fullest = sorted(stock.shares, key=lambda entry: -entry[1]) if extras.share else []
    shared = [gpu for gpu, used in fullest if gpu & request.allowed and used + extras.share <= 1000]
    # Devices that a request singles out are tried early, since on a large machine not every choice is.
    wanted = [option.devices & free & request.allowed for options in extras.requests for option in options]
    others = chain.from_iterable(subsets(pool, request.gpus) for pool in [*wanted, free & request.allowed])
    found = (
        gpus for gpus in dict.fromkeys([*shared, *tidy, *others]) if request.required <= layout.shared(gpus)
    )
    return sorted(found, key=layout.points, reverse=True)


def _nic_choices(stock: Stock, extras: Extras, gpus: int) -> Iterator[int]:
    """The best first: paired NICs, one on each switch before a second on any."""
    layout = stock.layout
    near = layout.beside(gpus) if gpus else layout.nics
    pool = stock.free & extras.allowed_nics & (near if extras.paired else layout.nics)

    def order(nic: int) -> tuple[bool, int]:
        switch = next((switch for switch in layout.switches if switch & nic), nic)
        return not nic & near, (pool & switch & (nic - 1)).bit_count()

    if pool.bit_count() >= extras.nics:
        yield sum(sorted(bits(pool), key=order)[: extras.nics])
        if extras.nics and (extras.requests or extras.rails or layout.counters):
            yield from subsets(pool, extras.nics)


@lru_cache(1 << 16)
def bundle(stock: Stock, request: Request) -> int | None:
    """One pod's devices: the most points, then the fewest unpaired NICs, then the earliest options."""
    layout, extras = stock.layout, request.extras or Extras()
    used, best = layout.every & ~stock.free, None
    for gpus in _gpu_choices(stock, request, extras):
        if best and (-layout.points(gpus), 0, 0) >= best[0]:
            break
        for nics in _nic_choices(stock, extras, gpus):
            own, key = gpus | nics, (-layout.points(gpus), layout.unpaired(gpus | nics), 0)
            if (best and key >= best[0]) or extras.rails not in (None, layout.rails(nics)):
                continue
            if not layout.within_counters(used, own):
                continue
            answer = best_answer(layout, extras, own | (stock.free & ~layout.full & ~layout.nics), used | own)
            if answer is not None:
                key = (*key[:2], sum(position for position, _ in answer))
                if not best or key < best[0]:
                    best = key, own | sum(devices for _, devices in answer)
    return best[1] if best else None


def slots(stock: Stock, request: Request) -> int:
    """How many such pods fit. With extras it may be too many, but it is 0 if not even one does."""
    layout, extras, free = stock.layout, request.extras, stock.free
    if not extras:
        return choice.slots(layout, free & layout.full, request) if request.gpus else PLENTY
    if bundle(stock, request) is None:
        return 0
    most = choice.slots(layout, free & layout.full, request.plain) if request.gpus else PLENTY
    if extras.share:
        left = (1000 - used for gpu, used in stock.shares if gpu & request.allowed and used < 1000)
        most = sum(room // extras.share for room in [*left, *[1000] * most])
    if extras.nics:
        most = min(most, (free & extras.allowed_nics).bit_count() // extras.nics)
    for options in extras.requests:
        if not (extras.share and any(option.devices & layout.full for option in options)):
            most = min(most, math.floor(sum((free & o.devices).bit_count() / o.size for o in options) + 1e-9))
    return most


def take(stock: Stock, request: Request, pods: int) -> Choice | None:
    layout = stock.layout
    if not request.extras:
        return choice.take(layout, stock.free & layout.full, request, pods)
    taken = []
    for _ in range(pods):
        devices = bundle(stock, request)
        if devices is None:
            return None
        taken.append(devices)
        stock = stock.without(devices, request.extras.share)
    return Choice(sum(map(layout.points, taken)), tuple(taken))


def points(stock: Stock, request: Request, pods: int) -> int:
    """What so many pods score together, less one for each unpaired NIC. Far below 0 if they do not fit."""
    layout, free = stock.layout, stock.free & stock.layout.full
    if not request.extras and pods == 1:
        return choice.best_points(layout, free, request)
    taken = take(stock, request, pods) if pods <= slots(stock, request) else None
    return taken.points - sum(map(layout.unpaired, taken.gpus)) if taken else -1000
