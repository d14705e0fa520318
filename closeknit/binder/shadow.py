"""Each gang that another scheduler has bound, beside the place that we would have given it."""

import logging
import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass

from closeknit.adapters.kubernetes import Translation
from closeknit.binder.metrics import Metrics
from closeknit.binder.observed.view import pods_of
from closeknit.binder.plan.overlay import is_whole
from closeknit.models import Gang, Placement, Plan, Round
from closeknit.solver.api import Solver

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
    def __init__(self, metrics: Metrics) -> None:
        self._metrics, self._solver = metrics, Solver(Round())
        self._seen: set[frozenset[str]] | None = None

    def compare_all(self, found: Translation) -> list[ShadowComparison]:
        return [self._compare(found.round, gang) for _, gang in _running(found)]

    def see(self, found: Translation, now: float) -> float:
        """Gangs that ran before we came are left out: the room that they chose from is unknown."""
        running = dict(_running(found))
        for pods in running.keys() - (running if self._seen is None else self._seen):
            one = self._compare(found.round, running[pods])
            log.info("compared", extra=asdict(one))
            if one.our_hops is not None:
                self._metrics.shadow_gangs.inc()
                for by, hops, points in (
                    ("them", one.hops, one.locality),
                    ("us", one.our_hops, one.our_locality),
                ):
                    self._metrics.shadow_hops.labels(by).inc(hops)
                    self._metrics.shadow_locality.labels(by).inc(points or 0)
        if self._seen is None:
            log.info("following", extra={"running": len(running)})
        self._seen = set(running)
        return math.inf

    def _compare(self, round: Round, gang: Gang) -> ShadowComparison:
        """The same pods, on the room that is free without them. All others stay, and nobody else waits."""
        self._metrics.beat()
        held = [pod.role for pod in gang.placement]
        counts = {role.name: held.count(role.name) for role in gang.roles}
        roles = tuple(role.model_copy(update={"min_replicas": counts[role.name]}) for role in gang.roles)
        topology = gang.topology.model_copy(update={"patience": 0})
        lifted = gang.model_copy(update={"placement": (), "hold": None, "roles": roles, "topology": topology})
        fixed = {"preemptible": False, "movable": False, "hold": "it is not compared"}
        others = (one.model_copy(update=fixed) for one in round.gangs if one.placement and one is not gang)
        self._solver.follow(round.model_copy(update={"gangs": (*others, lifted), "reservations": ()}))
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


def _running(found: Translation) -> Iterator[tuple[frozenset[str], Gang]]:
    """Those with GPUs whose pods are all bound, each with the uids of its pods."""
    nodes = {node.name for node in found.round.nodes}
    for gang in found.round.gangs:
        pods = pods_of(found, gang.name)
        bound = pods and all(pod.node and not pod.terminating for pod in pods)
        if bound and any(role.gpus for role in gang.roles) and is_whole(gang, nodes):
            yield frozenset(pod.uid for pod in pods), gang
