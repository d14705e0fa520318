"""The cluster at the end of a pass. It never changes, so other threads may work out its figures."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from closeknit.adapters.kubernetes import GangOrigin
from closeknit.binder.board.rough_starts import rough_starts
from closeknit.models import EvictionAllowance, Plan, QueueShare, Round
from closeknit.models.reasons import render
from closeknit.models.units import from_thousandths
from closeknit.state.free_gpus import free_gpus
from closeknit.state.gangs.minimum import has_minimum, held_pods, need
from closeknit.state.outcome import nodes_of
from closeknit.state.queues.tree import in_all
from closeknit.state.standing import Standing

_COUNT_DOWN = ("expectedStart", "onlyMinRuntime")
"""Causes that would change a message in every round."""
FITS = "fits"
"""The reason of a gang that the plan places, and that has not started yet."""


@dataclass(frozen=True)
class WaitingGang:
    gang: str
    gpus: float
    """Those that it lacks."""
    since: float
    reason: str
    message: str
    starts_at: float | None
    """As far as it can be foreseen."""


@dataclass(frozen=True)
class KeptNodes:
    gang: str | None
    """None for the cluster's own spares."""
    how: str
    nodes: tuple[str, ...]


@dataclass(frozen=True)
class Overview:
    """Times are in seconds since 1970."""

    at: float
    round: Round
    origins: Mapping[str, GangOrigin]
    plan: Plan
    planned_at: float
    """A plan stands for as long as the round stays the same."""
    allowance: EvictionAllowance

    @cached_property
    def waiting(self) -> list[WaitingGang]:
        """Our gangs that are short of their minimum, and have a pod to place. The oldest is first."""
        return sorted(self._waiting(), key=lambda one: (one.since, one.gang))

    def _waiting(self) -> Iterator[WaitingGang]:
        up, unplaced = self.round.nodes_up(), {one.gang: one for one in self.plan.unplaced}
        for gang in self.round.gangs:
            origin = self.origins.get(gang.name)
            if not origin or not origin.ours or all(pod.node for pod in origin.pods.values()):
                continue
            if has_minimum(gang, up):
                continue
            reason, message = FITS, "there is room for it"
            if gang.hold:
                reason, message = "hold", gang.hold
            elif why := unplaced.get(gang.name):
                lasting = (one for one in why.causes if one.code not in _COUNT_DOWN)
                reason, message = why.reason, render(lasting) or why.message
            gpus = from_thousandths(need(gang, held_pods(gang, up)))
            starts_at = self.expected_starts.get(gang.name)
            yield WaitingGang(gang.name, gpus, self.at - gang.waited, reason, message, starts_at)

    @cached_property
    def expected_starts(self) -> dict[str, float]:
        """A plan books places for its first gangs of several nodes. The others' starts are rougher."""
        starts = ((one.gang, one.starts_in) for one in self.plan.reservations)
        booked = {gang: self.planned_at + seconds for gang, seconds in starts if seconds is not None}
        rough = rough_starts(self._standing, self.plan) if self.plan.unplaced else {}
        return {gang: self.at + seconds for gang, seconds in rough.items()} | booked

    @cached_property
    def kept(self) -> list[KeptNodes]:
        """The earliest claim on a node is first."""
        aside, starts = self._standing.aside, self.expected_starts
        nodes = defaultdict[tuple[str | None, str], list[str]](list)
        for gang in self.round.held_room:
            nodes[gang.name, "held"] += nodes_of(gang.placement)
        for node, restarts in aside.held.items():
            nodes[restarts[0].gang, "held for its restart"].append(node)
        for node, gangs in aside.spares.items():
            for name in gangs:
                nodes[name, "spare"].append(node)
        for one in sorted(self.plan.reservations, key=lambda one: starts.get(one.gang, self.at)):
            nodes[one.gang, "reserved"] += one.nodes
        return [KeptNodes(*key, tuple(own)) for key, own in nodes.items() if own]

    @cached_property
    def gpus(self) -> dict[str, int]:
        """Every GPU of the cluster, in one state each. One that is partly in use is used."""
        round, cluster = self.round, self._standing.cluster
        serving = sum(free_gpus(round, cluster, ()).values())
        unused = sum(free_gpus(round, cluster, ((gang, gang.placement) for gang in round.gangs)).values())
        idle, aside = free_gpus(round, cluster), self._standing.aside
        unheld = {
            node: gpus for node, gpus in idle.items() if node not in aside.held and node not in aside.spares
        }
        nodes = {node for one in self.plan.reservations for node in one.nodes}
        reserved = sum(unheld.get(node, 0) for node in nodes)
        return {
            "used": serving - unused,
            "held": unused - sum(unheld.values()),
            "reserved": reserved,
            "free": sum(unheld.values()) - reserved,
            "out_of_service": sum(site.layout.count for site in cluster.sites.values()) - serving,
        }

    @cached_property
    def queues(self) -> list[QueueShare]:
        """Those that have a name."""
        return [
            QueueShare(
                queue=name,
                fair_share=from_thousandths(one.share),
                held=from_thousandths(one.held),
                demand=from_thousandths(one.demand),
                quota=None if one.queue.quota is None else from_thousandths(in_all(one.queue.quota)),
            )
            for name, one in self._standing.queues.items()
            if name
        ]

    @cached_property
    def _standing(self) -> Standing:
        return Standing(self.round)
