"""From an earlier plan back to decisions, which greedy may start from."""

from collections.abc import Iterable
from contextlib import suppress

from closeknit.models import Eviction, Plan, Pod
from closeknit.solver.build.builder import ProblemBuilder
from closeknit.solver.problem.specs import Change, Decisions, Pods


def _places(builder: ProblemBuilder, number: int, moved: bool, listed: Iterable[Pod]) -> Pods:
    """The reverse of `output.ranks`. Raises `KeyError` for a pod that the round has no room or use for."""
    cluster, roles = builder.cluster, builder.gangs[number].roles
    pod_sets = {
        (roles[role].name, rank): pod_set
        for pod_set, own in enumerate(builder.ranks[number, moved])
        for role, ranks in own
        for rank in ranks
    }
    pods = []
    for pod in listed:
        node, names = cluster.number[pod.node], {*pod.gpus, *pod.nics}.union(*pod.devices.values())
        bits = cluster.bits[cluster.layout[node]]
        pods.append((pod_sets[pod.role, pod.index], node, sum(bits[name] for name in names)))
    return tuple(pods)


def _stopped(builder: ProblemBuilder, number: int, eviction: Eviction) -> tuple[int, ...]:
    roles, held = builder.gangs[number].roles, builder.problem.gangs[number].held
    if eviction.action == "move" or not eviction.pods:
        return tuple(range(len(held)))
    positions = {(roles[one.role].name, one.rank): at for at, one in enumerate(held)}
    return tuple(sorted(positions[pod.role, pod.index] for pod in eviction.pods))


def decisions_of(builder: ProblemBuilder, plan: Plan) -> Decisions:
    """What a plan does to the gangs that may still be changed. The solution refuses what is stale."""
    numbers, decisions = {gang.name: number for number, gang in enumerate(builder.gangs)}, {}
    for placement in plan.placements:
        with suppress(KeyError):
            number = numbers[placement.gang]
            decisions[number] = Change(_places(builder, number, False, placement.pods))
    for eviction in plan.evictions:
        with suppress(KeyError):
            number, cause = numbers[eviction.gang], numbers[eviction.for_]
            pods = _places(builder, number, True, eviction.pods) if eviction.action == "move" else ()
            victim, helped = builder.problem.gangs[number], builder.problem.gangs[cause]
            if cause == number:
                applies = victim.state == "overdue"
            else:
                evictable = bool(pods or victim.preemptible)
                applies = evictable and cause in decisions and helped.state != "running"
            if applies and (stopped := _stopped(builder, number, eviction)):
                decisions[number] = Change(pods, stopped, cause)
    return dict(sorted(decisions.items()))
