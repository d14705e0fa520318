"""The terms on which closeknit places a gang beside another scheduler's choice, and how both are measured."""

from collections.abc import Iterable
from dataclasses import dataclass

from closeknit.models import Gang, Round
from closeknit.state.cluster.tree import Cluster
from closeknit.state.gangs.as_held import as_held
from closeknit.state.gangs.hops import hops, slowed_by
from closeknit.state.gangs.pods import look_up
from closeknit.state.outcome import Pods


@dataclass(frozen=True)
class PlaceQuality:
    hops: int
    excess_hops: int
    locality: int | None
    """None unless its pods name their GPUs."""
    slowdown: float
    """The share by which its hops lengthen its run."""


def quality(round: Round, cluster: Cluster, gang: Gang, pods: Pods) -> PlaceQuality:
    crossed, excess = hops(cluster, look_up(gang, pods, cluster.sites))
    named = [pod for pod in pods if pod.gpus]
    points = sum(cluster.sites[pod.node].layout.points(pod.gpus) for pod in named if len(pod.gpus) > 1)
    return PlaceQuality(
        crossed, sum(excess), points if named else None, slowed_by(round.slowdown_of(gang), excess)
    )


def has_gpus(gang: Gang) -> bool:
    return any(role.gpus for role in gang.roles)


def can_be_placed_anew(gang: Gang) -> bool:
    """All that bears on its place is known. The watcher's translation makes every such gang `movable`."""
    return not gang.hold and (gang.movable or not gang.placement)


def at_once(gang: Gang) -> Gang:
    """It holds nothing, and does not wait for a better place, since the other scheduler did not."""
    topology = gang.topology.replace(patience=0)
    return gang.replace(placement=(), topology=topology, overdue=False, preemptible=False, movable=False)


def as_started(gang: Gang, held: Pods) -> Gang:
    """It asks for the pods that the other scheduler has bound: no more, and no fewer."""
    gang = at_once(as_held(gang, held))
    return gang.replace(roles=tuple(role.replace(min_replicas=None) for role in gang.roles), waited=0)


def among(round: Round, asking: Iterable[Gang], staying: Iterable[Gang]) -> Round:
    """Nobody is moved or preempted for them, and no node is kept idle, since none really is."""
    gangs, held_room = (
        tuple(map(_without_spares, own)) for own in (asking, (g for g in staying if g.placement))
    )
    return round.replace(gangs=gangs, held_room=held_room, reservations=(), disruption_budgets=(), spares=())


def _without_spares(gang: Gang) -> Gang:
    return gang.replace(spares=None) if gang.spares else gang
