"""Put each rank of a gang that restarts on its old node, where that still has room for it."""

from collections.abc import Iterator

from closeknit.models import Gang, Pod, Restart
from closeknit.solver.build.builder import ProblemBuilder
from closeknit.solver.output.ranks import PlanPods
from closeknit.solver.problem.specs import Change, PodDemand
from closeknit.solver.solution.solution import Solution

Seats = tuple[Pod, ...]


def old_seats(builder: ProblemBuilder) -> dict[str, Seats]:
    """For each gang that goes first. They are checked against no rule between pods."""
    aside, room = builder.standing.aside, Solution(builder.problem)
    numbers = {gang.name: number for number, gang in enumerate(builder.gangs)}
    return {
        name: tuple(_seats(builder, room, numbers[name], aside.restarts[name]))
        if name in aside.restarts
        else ()
        for name in aside.going_first
        if name in numbers
    }


def in_whole_slices(gang: Gang, seats: Seats) -> Seats:
    """Without the rest of each slice that has lost a pod, which may then go to another domain together."""
    sizes = {role.name: role.slices[0].size if role.slices else 1 for role in gang.roles}
    there = {(pod.role, pod.index) for pod in (*gang.placement, *seats)}

    def is_whole(pod: Pod) -> bool:
        first = pod.index - pod.index % sizes[pod.role]
        return all((pod.role, index) in there for index in range(first, first + sizes[pod.role]))

    return tuple(filter(is_whole, seats))


def _seats(builder: ProblemBuilder, room: Solution, number: int, restart: Restart) -> Iterator[Pod]:
    spec, roles, named = builder.problem.spec_of(number), builder.gangs[number].roles, PlanPods(builder)
    pod_sets = {
        (roles[role].name, rank): pod_set
        for pod_set, own in enumerate(builder.ranks[number, False])
        for role, ranks in own
        for rank in ranks
    }
    for pod in restart.pods:
        pod_set, node = pod_sets.get((pod.role, pod.index)), builder.cluster.number.get(pod.node)
        if pod_set is None or node is None or not room.slots_at(spec.pod_sets[pod_set].pod_type, node):
            continue
        demand = PodDemand(pod_set, spec.pod_sets[pod_set].pod_type, 1, ())
        if found := room.with_devices(demand, [(node, 1)]):
            room.occupy(spec, found)
            yield named.of(number, Change(found))[0].replace(role=pod.role, index=pod.index)
