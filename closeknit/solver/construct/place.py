"""Find places for one whole gang, in the room that is free."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from closeknit.numerics.arrays import Flags
from closeknit.solver.construct.best_fit import best_fit
from closeknit.solver.construct.pod_by_pod import pod_by_pod
from closeknit.solver.problem.modes import larger, modes
from closeknit.solver.problem.specs import GangSpec, Mode, Pods
from closeknit.solver.rules.devices import has_details
from closeknit.solver.solution.solution import Solution
from closeknit.solver.state.ends import postponement
from closeknit.solver.state.fits import may_fit

_FREE_STEPS = 40
"""Steps that it takes to see that a gang plainly does not fit. They are not waste."""
_REFUSALS = 24
"""Placements of one mode that the solution may refuse before the next mode is tried."""
_PACKED_BY_ENDS = 1000
"""The first gangs of a round. It ranks every node for each, which a long backlog has no time for."""


def packs_by_ends(solution: Solution) -> bool:
    return solution.ends is not None and len(solution.decisions) < _PACKED_BY_ENDS


def narrowed(allowed: Flags | None, nodes: Flags) -> Flags:
    """None allows every node."""
    return nodes if allowed is None else allowed & nodes


def _tries(solution: Solution) -> int:
    return 3 if solution.throttle_level else _REFUSALS


def _proposals(
    solution: Solution, gang: int, spec: GangSpec, mode: Mode, allowed: Flags | None
) -> Iterator[Pods]:
    slots = solution.slots(mode.demands[0].pod_type)
    if (slots if allowed is None else slots[allowed]).sum() < mode.demands[0].pods:
        return
    if spec.plain and mode.networked:
        ends, late = solution.ends, None
        if ends and packs_by_ends(solution):
            late = postponement(solution.tree, ends.nodes, solution.problem.gangs[gang].remaining)
        yield from islice(best_fit(solution, spec, mode, allowed, late), _tries(solution))
        if len(mode.demands) == 1 and not has_details(spec) and not solution.problem.has_user_rules:
            return
    loosest = mode.broken == max(other.broken for other in modes(solution.tree, spec, mode.counts))
    # Pod by pod, preferences are kept wherever they can be.
    if loosest and may_fit(solution, mode, allowed):
        yield from islice(pod_by_pod(solution, gang, spec, mode, allowed), _REFUSALS)
        if solution.problem.gang_rules and spec.plain and mode.networked:
            yield from _scattered(solution, gang, spec, mode, allowed)


def _scattered(
    solution: Solution, gang: int, spec: GangSpec, mode: Mode, allowed: Flags | None
) -> Iterator[Pods]:
    """Best fit on ever fewer nodes, drawn at random. A user's rule may refuse every tight place."""
    slots, draws = solution.slots(mode.demands[0].pod_type).copy(), np.random.default_rng(gang)
    nodes = np.flatnonzero(narrowed(allowed, slots > 0))
    if not len(nodes):
        return
    fewest = np.ceil(mode.demands[0].pods / slots.max())
    for count in np.geomspace(len(nodes), fewest or 1, _tries(solution)).round().clip(max=len(nodes)):
        inside = solution.tree.mask(draws.choice(nodes, int(count), replace=False))
        yield from islice(best_fit(solution, spec, mode, narrowed(allowed, inside | (slots == 0))), 1)


def place(
    solution: Solution, gang: int, counts: tuple[int, ...] | None = None, inside: Flags | None = None
) -> bool:
    """In the best mode that fits. A gang whose pods the solution has stopped is placed from scratch."""
    stopped = solution.decisions.get(gang)
    spec = solution.problem.spec_of(gang, stopped is not None)
    allowed = solution.open_to(gang, stopped.cause if stopped else -1)
    if inside is not None:
        allowed = narrowed(allowed, inside)
    steps = solution.steps
    for mode in modes(solution.tree, spec, counts):
        if not solution.rules_out(spec, mode):
            for pods in _proposals(solution, gang, spec, mode, allowed):
                if solution.place(gang, pods) is None:
                    return True
    solution.wasted += max(0, solution.steps - steps - _FREE_STEPS)
    return False


def resize(solution: Solution, gang: int, counts: tuple[int, ...]) -> bool:
    """Place a gang again at another size, or leave it as it is."""
    checkpoint = solution.checkpoint()
    if gang in solution.decisions:
        solution.unplace(gang)
    if place(solution, gang, counts) and not solution.audit([gang]):
        return True
    solution.rollback(checkpoint)
    return False


def grow(solution: Solution, gang: int) -> None:
    """Give a gang that has its minimum as many extras as fit, role by role."""
    change = solution.decisions.get(gang)
    spec = solution.problem.spec_of(gang, bool(change and change.stopped))
    counts = spec.counts_of(change.pods if change else ())
    for role in dict.fromkeys(pod_set.role for pod_set in spec.pod_sets):
        sizes = larger(spec, counts, role)
        low, high, middle = 0, len(sizes), 0  # most often there is no room at all, so the least comes first
        while low < high:
            if resize(solution, gang, sizes[middle]):
                counts, low = sizes[middle], middle + 1
            else:
                high = middle
            middle = (low + high) // 2
