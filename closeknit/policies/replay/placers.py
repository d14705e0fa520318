"""Places one round's gangs on the nodes, around those that stay."""

from collections.abc import Callable, Sequence

from closeknit.models import Gang, Plan, Pod, Round
from closeknit.planning.replay.baselines import BASELINES
from closeknit.planning.replay.baselines.capacity import FreeCapacity
from closeknit.planning.replay.baselines.request import RequestBuilder
from closeknit.planning.replay.simulation import SOLVER
from closeknit.planning.session import Solver, uninterrupted
from closeknit.state.cluster.tree import Cluster

Pods = tuple[Pod, ...]
Placer = Callable[[Sequence[Gang], Sequence[tuple[Gang, Pods]]], list[Pods]]
"""The pods of each new gang, or none. The answer depends on nothing that was asked before."""
_NO_HINT = Plan(placements=())


def placer(name: str, nodes: Round) -> Placer:
    return _solving(nodes) if name == SOLVER else _one_by_one(name, nodes)


def _solving(nodes: Round) -> Placer:
    solver = Solver(nodes)

    def place(new: Sequence[Gang], staying: Sequence[tuple[Gang, Pods]]) -> list[Pods]:
        gangs = tuple(
            gang.replace(name=str(number), placement=pods)
            for number, (gang, pods) in enumerate([*((gang, ()) for gang in new), *staying])
        )
        solver.follow(nodes.replace(gangs=gangs))
        # A poor fit around others is mended by placing all anew, so only that is worth a search.
        plan = uninterrupted(solver.solve(time_limit=0, hint=_NO_HINT))
        if not staying and (plan.unplaced or plan.score.excess_hops):
            plan = uninterrupted(solver.solve(hint=_NO_HINT))
        placed = {one.gang: one.pods for one in plan.placements}
        return [placed.get(str(number), ()) for number in range(len(new))]

    return place


def _one_by_one(name: str, nodes: Round) -> Placer:
    capacity, choose = FreeCapacity(nodes, Cluster(nodes)), BASELINES[name].choose
    requests = RequestBuilder(capacity)

    def place(new: Sequence[Gang], staying: Sequence[tuple[Gang, Pods]]) -> list[Pods]:
        for gang, pods in staying:
            capacity.take(gang.roles[0], pods)
        placed = []
        for gang in new:
            request = requests.of(gang, capacity.slots(gang.roles[0]))
            placed.append(capacity.seat(gang.roles[0], (request and choose(*request)) or ()))
        for gang, pods in [*staying, *zip(new, placed, strict=True)]:
            capacity.release(gang.roles[0], pods)
        return placed

    return place
