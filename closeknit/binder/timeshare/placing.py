"""Plan the places of a round's turns together, although their pods will come one gang after another."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass

from closeknit.binder.timeshare.gpus import size_of
from closeknit.models import Gang, Round
from closeknit.solver.api import Solver


@dataclass(frozen=True)
class TurnPlacement:
    kept: set[str]
    """The gangs that stay on their GPUs."""
    nodes: Mapping[str, list[str]]
    """Of the others that found a place."""


def asking(gang: Gang) -> Gang:
    """A turn is short, so the gang holds out for nothing. Nor does it preempt or reserve."""
    topology = gang.topology.replace(patience=0)
    return gang.replace(topology=topology, waited=0, preempts=False, movable=False)


def place(
    solver: Solver, round: Round, others: Sequence[Gang], turns: Sequence[Gang], keepers: Container[str]
) -> TurnPlacement:
    """`turns` are confined to their types. The keepers stay, unless placing all anew runs more GPUs."""

    def beside(staying: list[Gang]) -> TurnPlacement:
        kept = {gang.name for gang in staying}
        lifted = [asking(g).replace(placement=()) for g in turns if g.name not in kept]
        if not lifted:
            return TurnPlacement(kept, {})
        solver.follow(round.replace(gangs=tuple(lifted), held_room=(*others, *staying), reservations=()))
        placed = solver.solve().placements
        return TurnPlacement(kept, {one.gang: sorted({pod.node for pod in one.pods}) for one in placed})

    def gpus(places: TurnPlacement) -> int:
        return sum(size_of(gang) for gang in turns if gang.name in places.kept or gang.name in places.nodes)

    staying = [gang for gang in turns if gang.name in keepers]
    best = beside(staying)
    if not staying or gpus(best) == sum(map(size_of, turns)) or gpus(anew := beside([])) <= gpus(best):
        return best
    # Those that the new plan can do with where they are need not move after all.
    unmoved = [g for g in staying if anew.nodes.get(g.name) == sorted({pod.node for pod in g.placement})]
    return max(beside(unmoved), anew, key=gpus) if unmoved else anew
