"""Which GPUs a pod, or several pods on one node, should get."""

from collections.abc import Hashable, Iterator
from functools import lru_cache
from typing import NamedTuple

from closeknit.solver.problem.devices.layout import DeviceDemand, DeviceLayout, bits, nested

_CACHED = 1 << 16


class GpuChoice(NamedTuple):
    points: int
    gpus: tuple[int, ...]
    """One mask for each pod."""


def _tidy(layout: DeviceLayout, free: int, scope: int, count: int) -> int:
    """Take GPUs from the sets that are most broken already, so that whole ones stay whole."""

    def damage(cell: int) -> tuple[float, list[int]]:
        left = [(group & free).bit_count() for group in layout.sets if group & cell]
        return layout.memory[cell.bit_length() - 1], left

    taken = 0
    while count:
        cells = [cell & scope & free for cell in layout.cells if cell & scope & free]
        if sum(cells).bit_count() == count:
            return taken | sum(cells)
        for bit in bits(min(cells, key=damage)):
            if count:
                taken, free, count = taken | bit, free ^ bit, count - 1
    return taken


def best_points(layout: DeviceLayout, free: int, request: DeviceDemand) -> int:
    """The most that one pod can score, or -1 if it does not fit."""
    for points, scope in layout.scopes(request):
        if (scope & free).bit_count() >= request.gpus:
            return points
    return -1


def tidy_options(layout: DeviceLayout, free: int, request: DeviceDemand) -> Iterator[int]:
    """One choice for each scope: the best points first, and among those the tightest fit."""

    def order(entry: tuple[int, int]) -> tuple[int, list[int]]:
        around = [(group & free).bit_count() for group in layout.sets if group & entry[1] == entry[1]]
        return -entry[0], around

    roomy = [entry for entry in layout.scopes(request) if (entry[1] & free).bit_count() >= request.gpus]
    for _, scope in sorted(roomy, key=order) if len(roomy) > 1 else roomy:
        yield _tidy(layout, free, scope, request.gpus)


@lru_cache(_CACHED)
def _options(layout: DeviceLayout, free: int, request: DeviceDemand) -> tuple[int, ...]:
    """Every different choice for one pod, best first. On a very large machine, one for each scope."""
    if not layout.enumerable:
        return tuple(tidy_options(layout, free, request))
    masks = [0]
    for cell in layout.cells:
        prefixes = [0]
        for bit in bits(cell & free & request.allowed):
            prefixes.append(prefixes[-1] | bit)
        masks = [mask | more for mask in masks for more in prefixes[: request.gpus - mask.bit_count() + 1]]
    distinct: dict[Hashable, int] = {}
    for mask in masks:
        if mask.bit_count() == request.gpus and request.required <= layout.shared(mask):
            distinct.setdefault((layout.points(mask), layout.signature(free ^ mask)), mask)
    return tuple(sorted(distinct.values(), key=layout.points, reverse=True))


@lru_cache(_CACHED)
def slots(layout: DeviceLayout, free: int, request: DeviceDemand) -> int:
    """How many such pods fit. Never too few, and exact unless large islands overlap."""
    scopes = {s & free for _, s in layout.scopes(request) if (s & free).bit_count() >= request.gpus}
    reach = 0
    for scope in scopes:
        reach |= scope
    most = reach.bit_count() // request.gpus
    if reach in scopes:
        return most
    if nested(scopes):
        outer = (s for s in scopes if not any(t != s and t & s == s for t in scopes))
        return sum(scope.bit_count() // request.gpus for scope in outer)
    while layout.enumerable and assign(layout, free, (request,) * most) is None:
        most -= 1
    return most


@lru_cache(_CACHED)
def take(layout: DeviceLayout, free: int, request: DeviceDemand, pods: int) -> GpuChoice | None:
    """The GPUs for alike pods. One by one is best where sets nest; elsewhere it takes a search."""
    if not request.gpus:
        return GpuChoice(0, (0,) * pods)
    if pods > 1 and not layout.nested and layout.enumerable:
        return assign(layout, free, (request,) * pods)
    first = next(tidy_options(layout, free, request), None)
    if first is None:
        return None
    rest = take(layout, free ^ first, request, pods - 1) if pods > 1 else GpuChoice(0, ())
    return rest and GpuChoice(layout.points(first) + rest.points, (first, *rest.gpus))


@lru_cache(_CACHED)
def assign(layout: DeviceLayout, free: int, requests: tuple[DeviceDemand, ...]) -> GpuChoice | None:
    """The most points for several pods together; quickest with the largest first.

    It is exact for an enumerable layout. On a larger one it tries a few choices for the first pods.
    """
    if not requests:
        return GpuChoice(0, ())
    ceilings = [best_points(layout, free, request) for request in requests]
    if min(ceilings) < 0 or sum(request.gpus for request in requests) > free.bit_count():
        return None
    tidiest = next(tidy_options(layout, free, requests[0]))
    options = list(dict.fromkeys([tidiest, *_options(layout, free, requests[0])]))
    if not layout.enumerable:
        del options[3 if len(requests) <= 4 else 1 :]
    best = None
    for first in options:
        points = layout.points(first)
        if best and points + sum(ceilings[1:]) <= best.points:
            break
        rest = assign(layout, free ^ first, requests[1:])
        if rest and (not best or points + rest.points > best.points):
            best = GpuChoice(points + rest.points, (first, *rest.gpus))
    return best


def match(wanted: list[tuple[int, int]]) -> list[int] | None:
    """For each (scope, how many), GPUs from that scope, none given twice. By augmenting paths."""
    holder: dict[int, int] = {}

    def find(pod: int, seen: set[int]) -> bool:
        for gpu in sorted(bits(wanted[pod][0]), key=holder.__contains__):
            if gpu not in seen:
                seen.add(gpu)
                if gpu not in holder or find(holder[gpu], seen):
                    holder[gpu] = pod
                    return True
        return False

    smallest_first = sorted(range(len(wanted)), key=lambda pod: wanted[pod][0].bit_count())
    if not all(find(pod, set()) for pod in smallest_first for _ in range(wanted[pod][1])):
        return None
    return [sum(gpu for gpu, owner in holder.items() if owner == pod) for pod in range(len(wanted))]


def residue(layout: DeviceLayout, free: int) -> Hashable:
    """What the arc-flow model keeps of free GPUs: their wiring, or on a large machine their number."""
    return layout.signature(free) if layout.enumerable else free.bit_count()


@lru_cache(_CACHED)
def outcomes(layout: DeviceLayout, free: int, request: DeviceDemand, pods: int) -> dict[Hashable, GpuChoice]:
    """For each residue that alike pods can leave, their best choice that leaves it."""
    if not layout.enumerable:
        choice = take(layout, free, request, pods)
        return {residue(layout, free ^ sum(choice.gpus)): choice} if choice else {}
    if not pods:
        return {residue(layout, free): GpuChoice(0, ())}
    found: dict[Hashable, GpuChoice] = {}
    for first in _options(layout, free, request):
        for left, rest in outcomes(layout, free ^ first, request, pods - 1).items():
            points = layout.points(first) + rest.points
            if left not in found or points > found[left].points:
                found[left] = GpuChoice(points, (first, *rest.gpus))
    return found
