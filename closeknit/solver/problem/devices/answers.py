"""Answer a pod's device requests."""

from collections.abc import Iterator
from itertools import combinations, islice, product

from closeknit.solver.problem.devices.layout import DeviceDetails, DeviceLayout, bits

Answer = tuple[tuple[int, int], ...]
"""(option, devices) for each request."""

TRIES = 300
"""Choices that are tried at one point of a search. More exist only on machines with very many devices."""


def subsets(devices: int, size: int) -> Iterator[int]:
    return map(sum, islice(combinations(bits(devices), size), TRIES))


def best_answer(
    layout: DeviceLayout, details: DeviceDetails, pool: int, used: int, must_use: int = 0
) -> Answer | None:
    """The earliest options that the pool can serve, within the counters that `used` has drawn on."""
    best: Answer | None = None
    least, steps = 1 << 30, 20 * TRIES

    def extend(pools: list[list[int]], answer: Answer, taken: int, cost: int) -> None:
        nonlocal best, least, steps
        if len(answer) == len(pools):
            if not must_use & ~taken:
                best, least = answer, cost
            return
        for position, option in enumerate(details.requests[len(answer)]):
            for devices in subsets(option.devices & pools[len(answer)][position] & ~taken, option.size):
                steps -= 1
                if cost + position >= least or steps < 0:
                    return
                if layout.within_counters(used | taken, devices):
                    extend(pools, (*answer, (position, devices)), taken | devices, cost + position)

    for values in islice(product(*(values or (0,) for _, values in details.matches)), TRIES):
        pools = [[pool] * len(options) for options in details.requests]
        for (covered, _), value in zip(details.matches, values, strict=True):
            for request, option in covered:
                pools[request][option] &= value
        extend(pools, (), 0, 0)
        if not least:
            break
    return best


def answer_of(layout: DeviceLayout, details: DeviceDetails, devices: int) -> Answer | None:
    """How a pod's devices answer its requests. Those that are neither GPUs nor NICs must all serve."""
    return best_answer(layout, details, devices, devices, devices & ~layout.full & ~layout.nics)
