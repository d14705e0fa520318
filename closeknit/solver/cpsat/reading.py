"""From the values of a solved model to decisions."""

from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple, Protocol

from closeknit.solver.cpsat.builder import Amount
from closeknit.solver.cpsat.model import RoundModel
from closeknit.solver.cpsat.variables import GangVariables, NodeGroup
from closeknit.solver.problem.devices.choice import assign, match
from closeknit.solver.problem.devices.layout import DeviceDemand
from closeknit.solver.problem.specs import Change, Decisions


class Valuation(Protocol):
    """CP-SAT after a solve, or the values of another solver."""

    def value(self, expression: Amount) -> int: ...


class _PlacedPod(NamedTuple):
    request: DeviceDemand
    gang: GangVariables
    pod_set: int


def _hardest_first(pod: _PlacedPod) -> tuple[int, ...]:
    return -pod.request.gpus, pod.request.allowed.bit_count(), -len(pod.request.required)


def _gpus(group: NodeGroup, solver: Valuation, wanted: list[_PlacedPod]) -> list[int] | None:
    """The GPUs for the pods of one node. It sorts the pods."""
    free = group.free_devices.gpus
    for held_pod, stays in group.stays:
        free &= ~held_pod.devices if solver.value(stays) else -1
    wanted.sort(key=_hardest_first)
    asking = [placed for placed in wanted if placed.request.gpus]
    rest = [0] * (len(wanted) - len(asking))
    if group.exclusive or len({placed.gang.account for placed in asking}) < 2:
        chosen = assign(group.layout, free, tuple(placed.request for placed in asking))
        return None if chosen is None else [*chosen.gpus, *rest]
    # Stages are settled one after another, so the points may not be shared out anew among them.
    scopes: dict[Hashable, list[int]] = defaultdict(list)
    for draw in group.draws:
        scopes[draw.owner] += [draw.scope & free] * solver.value(draw.pods)
    masks = match([(scopes[one.request, one.gang.account].pop(), one.request.gpus) for one in asking])
    return None if masks is None else masks + rest


def read(model: RoundModel, solver: Valuation) -> Decisions | None:
    """Give the counts nodes, and the pods of each node their devices."""
    pods: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
    for group in model.groups:
        for pod in group.pods:
            if solver.value(pod.taken):
                devices = sum(bit for bit, flag in pod.devices.items() if solver.value(flag))
                pods[pod.gang.number].append((pod.pod_set, pod.node, devices))
    unused = {group: iter(group.nodes) for group in model.groups}
    by_node: dict[tuple[NodeGroup, int], list[_PlacedPod]] = defaultdict(list)
    for gang in model.gangs:
        for pod_set, counts in enumerate(gang.counts) if solver.value(gang.started) else ():
            for group, count in counts.items():
                request = gang.spec.pod_sets[pod_set].pod_type.requests[model.solution.layout[group.nodes[0]]]
                by_pod = group.by_pod and (request.gpus or request.details)
                for _ in range(0 if by_pod else solver.value(count)):
                    node = next(unused[group]) if group.exclusive else group.nodes[0]
                    by_node[group, node].append(_PlacedPod(request, gang, pod_set))
    for (group, node), wanted in by_node.items():
        masks = _gpus(group, solver, wanted)
        if masks is None:
            return None
        for placed, devices in zip(wanted, masks, strict=True):
            pods[placed.gang.number].append((placed.pod_set, node, devices))
    decisions = {number: Change(tuple(sorted(found))) for number, found in pods.items()}
    for gang in model.gangs:
        if gang.flavors and gang.number in decisions and solver.value(gang.started):
            names = (name for flags in gang.flavors for name, flag in flags.items() if solver.value(flag))
            decisions[gang.number] = decisions[gang.number]._replace(flavors=tuple(names))
    for victim in model.victims:
        if stopped := tuple(at for at, flag in enumerate(victim.stopped) if solver.value(flag)):
            causes = (*victim.preempted_for.items(), *victim.moved_for.items())
            cause = next((gang for gang, flag in causes if solver.value(flag)), victim.number)
            change = decisions.get(victim.number, Change())
            decisions[victim.number] = change._replace(stopped=stopped, cause=cause)
    return decisions
