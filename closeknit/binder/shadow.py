"""Each gang that another scheduler has bound, beside the place that we would have given it."""

import logging
from collections.abc import Iterator
from dataclasses import asdict, dataclass

from closeknit.adapters.kubernetes import Translation
from closeknit.binder.metrics import Metrics
from closeknit.binder.observed.view import pods_of
from closeknit.binder.policy import Amendment
from closeknit.models import Gang, Placement, Plan, Round
from closeknit.solver.api import Solver
from closeknit.state.gangs.minimum import has_minimum

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ShadowComparison:
    gang: str
    pods: int
    hops: int
    our_hops: int | None
    """None if we would have let it wait."""
    locality: int | None
    """None unless DRA says which GPUs its pods have."""
    our_locality: int | None


class Shadow:
    """As the policy of a dry run, it compares, and leaves the pass nobody to place."""

    def __init__(self, metrics: Metrics) -> None:
        self._metrics, self._solver = metrics, Solver(Round())
        self._seen: set[frozenset[str]] | None = None

    def compare_all(self, cluster: Translation) -> list[ShadowComparison]:
        return [self._compare(cluster.round, gang) for _, gang in _running(cluster)]

    def amend(self, cluster: Translation, round: Round, now: float) -> Amendment:
        """Gangs that ran before we came are left out: the room that they chose from is unknown."""
        running = dict(_running(cluster))
        for pods in running.keys() - (running if self._seen is None else self._seen):
            one = self._compare(cluster.round, running[pods])
            log.info("compared", extra=asdict(one))
            if one.our_hops is not None:
                self._metrics.shadow_gangs.inc()
                sides = ("them", one.hops, one.locality), ("us", one.our_hops, one.our_locality)
                for by, hops, points in sides:
                    self._metrics.shadow_hops.labels(by).inc(hops)
                    self._metrics.shadow_locality.labels(by).inc(points or 0)
        if self._seen is None:
            log.info("following", extra={"running": len(running)})
        self._seen = set(running)
        return Amendment(round.replace(gangs=()))

    def _compare(self, round: Round, gang: Gang) -> ShadowComparison:
        """The same pods, on the room that is free without them. All others stay, and nobody else waits."""
        self._metrics.beat()
        held = [pod.role for pod in gang.placement]
        counts = {role.name: held.count(role.name) for role in gang.roles}
        roles = tuple(role.replace(min_replicas=counts[role.name]) for role in gang.roles)
        topology = gang.topology.replace(patience=0)
        lifted = gang.replace(placement=(), hold=None, roles=roles, topology=topology)
        others = tuple(one for one in round.gangs if one.placement and one is not gang)
        self._solver.follow(round.replace(gangs=(lifted,), held_room=others, reservations=()))
        plan, verifier = self._solver.solve(), self._solver.verifier()
        theirs = verifier.verify(Plan(placements=(Placement(gang=gang.name, pods=gang.placement),)))
        ours = verifier.verify(plan)
        named = any(pod.gpus for pod in gang.placement)
        return ShadowComparison(
            gang.name,
            len(gang.placement),
            theirs.hops[gang.name],
            ours.hops.get(gang.name),
            theirs.score.locality if named else None,
            ours.score.locality if named and plan.placements else None,
        )


def _running(cluster: Translation) -> Iterator[tuple[frozenset[str], Gang]]:
    """Those with GPUs whose pods are all bound, each with the uids of its pods."""
    nodes = cluster.round.nodes_up()
    for gang in cluster.round.gangs:
        pods = pods_of(cluster, gang.name)
        bound = pods and all(pod.node and not pod.terminating for pod in pods)
        if bound and any(role.gpus for role in gang.roles) and has_minimum(gang, nodes):
            yield frozenset(pod.uid for pod in pods), gang
