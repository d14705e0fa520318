"""A plan laid beside its round: all that a rule or a measure reads."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from closeknit.check.neighbours import Neighbours
from closeknit.models import Eviction, Gang, Plan, Pod
from closeknit.models.steps import EVICTED, Stage
from closeknit.state.cluster.tree import Site
from closeknit.state.gangs.pods import GangPods, look_up
from closeknit.state.gangs.standing import GangStanding
from closeknit.state.running import RunningPods
from closeknit.state.standing import Standing

Faults = Iterator[tuple[str, str]]
"""What a rule's check yields: a gang's name, and what is wrong."""

Kind = Literal["started", "mended", "grown", "moved", "afresh"]
_KINDS: dict[str, Kind] = {"waiting": "started", "broken": "mended", "overdue": "mended", "running": "grown"}


@dataclass(slots=True)
class Placed:
    gang: Gang
    standing: GangStanding
    kind: Kind
    stage: Stage
    """A moved gang has that of the gang that it is for."""
    new: GangPods
    before: GangPods | None
    after: GangPods

    @property
    def charged_to(self) -> Stage:
        """Where the costs of its place fall."""
        return EVICTED if self.kind == "moved" else self.stage

    @property
    def kept(self) -> tuple[Pod, ...]:
        """Its held pods that stay in place."""
        return () if self.kind in ("moved", "afresh") else self.standing.held


@dataclass(slots=True)
class Evicted:
    gang: Gang
    standing: GangStanding
    entry: Eviction
    stage: Stage
    """That of the gang that it is for."""
    gone: GangPods
    """The held pods that stop."""
    own: bool
    """It is overdue, and evicted for itself."""


class PlanContext:
    """It leaves out whatever refers to nothing, or repeats: the rule `whole` reports that."""

    def __init__(self, standing: Standing, running: RunningPods, plan: Plan) -> None:
        self.round, self.cluster = standing.round, standing.cluster
        self.standing, self.running, self.plan = standing, running, plan
        self.placed: dict[str, Placed] = {}
        self.evicted: dict[str, Evicted] = {}
        for entry in plan.evictions:
            name = entry.gang
            if name in standing.gangs and standing.gangs[name].held and name not in self.evicted:
                self._evict(standing.known[name], entry)
        for placement in plan.placements:
            name = placement.gang
            if name in standing.gangs and name not in self.placed and name not in self.evicted:
                self._place(standing.known[name], placement.pods)
        self.gangs = list(self.placed.values())
        self.roles = [role for placed in self.gangs for role in placed.new.roles]
        """The new pods of all placed gangs."""
        stopped = {name: evicted.gone.pods for name, evicted in self.evicted.items()}
        self.held = running.without(stopped)
        """What is still held on each node once the evictions are carried out."""
        self.neighbours = Neighbours(standing, stopped, {n: p.after for n, p in self.placed.items()})

    def new_sites(self, gang: str) -> list[Site]:
        return self.placed[gang].new.sites if gang in self.placed else []

    def _place(self, gang: Gang, pods: tuple[Pod, ...]) -> None:
        sites, standing = self.cluster.sites, self.standing.gangs[gang.name]
        before = look_up(gang, standing.held, sites) if standing.held else None
        new = look_up(gang, pods, sites, before)
        after = look_up(gang, standing.held + pods, sites) if before else new
        kind = _KINDS[standing.state]
        self.placed[gang.name] = Placed(gang, standing, kind, standing.stage, new, before, after)

    def _evict(self, gang: Gang, entry: Eviction) -> None:
        sites, standing = self.cluster.sites, self.standing.gangs[gang.name]
        stage = self.standing.gangs.get(entry.for_, standing).stage
        own = entry.for_ == gang.name and standing.state == "overdue"
        gone = look_up(gang, entry.stops(standing.held), sites)
        self.evicted[gang.name] = Evicted(gang, standing, entry, stage, gone, own)
        if entry.action == "move":
            new = look_up(gang, entry.pods, sites)
            kind: Kind = "afresh" if own else "moved"
            self.placed[gang.name] = Placed(gang, standing, kind, stage, new, gone, new)
