"""Queues stay within their limits, in all and by flavor."""

import math
from collections import defaultdict
from collections.abc import Iterator

from closeknit.solver.cpsat.builder import Amount
from closeknit.solver.cpsat.model import RoundModel
from closeknit.solver.cpsat.variables import GangVariables
from closeknit.solver.problem.data import QueueLimit
from closeknit.solver.rules.limits import left
from closeknit.solver.state.usage import held_toward, of_one_pod


def choose_one_flavor(model: RoundModel) -> None:
    for gang in model.gangs:
        for choice in gang.spec.choices:
            flags = {name: model.flag() for name in choice.pools}
            gang.flavors.append(flags)
            model.cp.add(model.sum(flags.values()) == gang.started)
            pod_sets = [at for at, pod_set in enumerate(gang.spec.pod_sets) if pod_set.role in choice.roles]
            for name, pool in choice.pools.items():
                counts = (entry for pod_set in pod_sets for entry in gang.counts[pod_set].items())
                if outside := [count for group, count in counts if not pool.nodes[group.nodes[0]]]:
                    model.cp.add(model.sum(outside) == 0).only_enforce_if(flags[name])


_LARGEST = 1 << 61


_Weighted = list[tuple[int, Amount]]
"""A sum of (what one counts for, how many)."""


def _placed_terms(model: RoundModel, gang: GangVariables, cap: QueueLimit) -> Iterator[tuple[int, Amount]]:
    for number, pod_set in enumerate(gang.spec.pod_sets):
        if not (amount := of_one_pod(cap, pod_set.pod_type)):
            continue
        if cap.model is not None:
            yield pod_set.pod_type.each, model.gpus_by_model(gang, number).get(cap.model, 0)
        elif cap.flavor is None:
            yield amount, gang.sizes[number]
        else:
            for choice, flags in zip(gang.spec.choices, gang.flavors, strict=True):
                if cap.flavor in flags and (pod_set.role, cap.resource) in choice.charged:
                    flag, most = flags[cap.flavor], pod_set.most
                    fixed = pod_set.count == most
                    yield amount, most * flag if fixed else model.when(flag, gang.sizes[number], most)


def keep_within_limits(model: RoundModel) -> None:
    problem, solution = model.problem, model.solution
    placed: dict[int, _Weighted] = defaultdict(list)
    freed: dict[int, _Weighted] = defaultdict(list)
    for gang in model.gangs:
        for number in gang.spec.caps:
            placed[number] += _placed_terms(model, gang, problem.caps[number])
    for victim in model.victims:
        for number in victim.data.caps:
            cap = problem.caps[number]
            freed[number] += [(held_toward(problem, cap, victim.data, [pod]), s) for pod, s in victim.pods]
    for number in sorted(placed.keys() | freed.keys()):
        cap = problem.caps[number]
        if not cap.binds or not (placed[number] or solution.cap_placed[number]):
            continue
        rooms = {at: problem.caps[at].room - solution.cap_used[at] for at in (number, *cap.guarantees)}
        # Bytes in thousandths would overflow. The guarantees are exact multiples of the unit, too.
        amounts = [amount for amount, _ in (*placed[number], *freed[number])]
        unit = math.gcd(*amounts, *(rooms[at] for at in cap.guarantees)) or 1
        new, net = {}, {}
        for at in rooms:
            new[at] = model.sum(amount // unit * count for amount, count in placed[at])
            net[at] = new[at] - model.sum(amount // unit * count for amount, count in freed[at])
        idle: dict[int, Amount] = {}
        for at in cap.guarantees:
            idle[at] = model.count(max(0, rooms[at] + sum(amount for amount, _ in freed[at])) // unit)
            below = model.sum(idle[other] for other in problem.caps[at].guarantees)
            model.cp.add(idle[at] + below + net[at] >= rooms[at] // unit)
        sides = [(net[number], rooms[number])]
        sides += [(net[number] + model.sum(idle.values()), rooms[number] + cap.overdrawn)] * bool(idle)
        for total, room in sides:
            fits = model.cp.add(total <= max(-_LARGEST, min(room // unit, _LARGEST)))
            if left(solution, number) < 0 and not solution.cap_placed[number]:
                fits.only_enforce_if(model.positive(new[number]))


CONSTRAINTS = {"flavors": choose_one_flavor, "limits": keep_within_limits}
