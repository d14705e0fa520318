"""The nodes that are set aside: those held for a gang that restarts, and the spares.

They follow from the round alone, so a spare that is used up is replaced by the next node to come free.

Each request takes the first `count` of a domain's usable nodes that are not held for a restart. A gang's
take none of its own, and must suit its role with most GPUs a pod. The order is: fewest GPUs of gangs that do
not borrow; not reserved; borrowed; fewest idle nodes in its narrowest domain; last in the round. So requests
share their spares, and one that is used up is replaced by the next node to come free. A gang that does not
recover gets pods only in domains where its spares hold nothing but borrowers, and in that plan only gangs
that borrow or recover may take them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from copy import copy
from functools import cached_property
from typing import NamedTuple, Self

from closeknit.models import Gang, Pod, Restart, Role, Round, Spares
from closeknit.models.gang import matches
from closeknit.state.cluster.hardware import Hardware
from closeknit.state.cluster.selection import closed
from closeknit.state.cluster.slots import shape_of
from closeknit.state.cluster.tree import Site
from closeknit.state.gangs.standing import GangStanding

ByDomain = dict[int | None, list[Site]]
"""None is the whole cluster."""


class SpareChoice(NamedTuple):
    """The spares that a gang would have in each domain of a level."""

    level: str | None
    nodes: frozenset[str]
    barred: frozenset[str]
    """These nodes, and all of the domains in which they are too few, or not clear."""


def spares_level(round: Round, gang: Gang) -> str | None:
    required = gang.topology.required
    return (gang.spares and gang.spares.level) or (required if required != "node" else None) or round.boundary


class SetAside:
    def __init__(
        self, round: Round, hardware: Hardware, known: Mapping[str, Gang], gangs: Mapping[str, GangStanding]
    ) -> None:
        self._round, self._hardware, self._known, self._gangs = round, hardware, known, gangs
        self._sites = hardware.cluster.sites
        self._lends = round.allows_evictions()
        self.restarts = {
            one.gang: one
            for one in round.restarts
            if one.seconds_left(round.options.restart_hold)
            if one.gang not in gangs or gangs[one.gang].state != "running"
        }
        """Those that hold."""
        self.held: dict[str, list[Restart]] = {}
        """By node."""
        for restart in self.restarts.values():
            for node in filter(self._sites.__contains__, restart.all_nodes):
                self.held.setdefault(node, []).append(restart)
        self.spares: dict[str, set[str | None]] = {}
        """By node, the gangs that it is a spare for. None is any gang."""
        self._barred: dict[object, frozenset[str]] = {}
        self._choices: dict[object, SpareChoice] = {}
        self.going_first: list[str] = []
        """The gangs with a place to come back to, or a spare to take back, in their turn."""
        if round.sets_nodes_aside():
            self._choose_spares()
            first = (gang.name for gang in round.gangs if self._goes_first(gang))
            self.going_first = sorted(first, key=lambda name: gangs[name].turn)

    def afterwards(self) -> Self:
        """For a round that is derived from this one, and must keep the same nodes aside."""
        later = copy(self)
        later.going_first = []
        return later

    def recovers(self, gang: str) -> bool:
        return gang in self.restarts or self._gangs[gang].state in ("broken", "overdue")

    def borrows(self, gang: str) -> bool:
        """It may use spares until they are needed. None is lent that could not be taken back."""
        return self._lends and self._known[gang].preemptible and not self._known[gang].spares

    def comes_back(self, gang: str, pods: Iterable[Pod]) -> bool:
        """One of these new pods is on the node that its rank had."""
        if gang not in self.restarts:
            return False
        places = {(pod.role, pod.index, pod.node) for pod in self.restarts[gang].pods}
        return any((pod.role, pod.index, pod.node) in places for pod in pods)

    def may_take_back(self, gang: str, victim: str) -> bool:
        """The victim has borrowed a spare that the gang may need."""
        own, other = self._known[gang], self._known[victim]
        if not self.recovers(gang) or not self.borrows(victim) or self._gangs[victim].state != "running":
            return False
        outranked = own.preemptible and own.priority < other.priority
        return not outranked and any(self._is_spare_for(gang, pod.node) for pod in self._gangs[victim].held)

    def holder_against(self, gang: str, node: str) -> Restart | None:
        """A restart that keeps the gang off the node."""
        restarts, priority = self.held.get(node, ()), self._known[gang].priority
        if any(one.gang == gang for one in restarts):
            return None
        return next(
            (one for one in restarts if one.yields_above is None or priority <= one.yields_above), None
        )

    def is_spare_against(self, gang: str, node: str) -> bool:
        if node not in self.spares or self.borrows(gang):
            return False
        return not (self.recovers(gang) and self._is_spare_for(gang, node))

    def choice(self, gang: str) -> SpareChoice | None:
        """For a gang that asks for spares. One that recovers may do without."""
        own = self._known[gang]
        if not own.spares or self.recovers(gang) or not any(role.gpus for role in own.roles):
            return None
        level, held = spares_level(self._round, own), self._nodes_of(gang)
        key = level, own.spares.count, held, shape_of(_largest(own))
        if key not in self._choices:
            chosen = self._best(own.spares.count, level, self._suiting(own), held)
            clear = (
                at for at, sites in chosen.items() if sum(map(self._is_clear, sites)) == own.spares.count
            )
            able, nodes = set(clear), frozenset(site.node.name for sites in chosen.values() for site in sites)
            unable = (name for name, site in self._sites.items() if self._domain(site, level) not in able)
            self._choices[key] = SpareChoice(level, nodes, nodes.union(unable))
        return self._choices[key]

    def barred(self, gang: str) -> frozenset[str]:
        """The nodes that are closed to its GPU pods, whatever else the plan does."""
        own = self._known[gang]
        if not (self.held or self.spares or own.spares):
            return frozenset()
        key = gang if own.spares or self.recovers(gang) else (self.borrows(gang), own.priority)
        if key not in self._barred:
            nodes = {node for node in self.held if self.holder_against(gang, node)}
            nodes.update(node for node in self.spares if self.is_spare_against(gang, node))
            self._barred[key] = frozenset(nodes.union(choice.barred if (choice := self.choice(gang)) else ()))
        return self._barred[key]

    def _goes_first(self, gang: Gang) -> bool:
        if gang.hold or not self.recovers(gang.name):
            return False
        if gang.name in self.restarts and self.restarts[gang.name].pods:
            return True
        return bool(self.spares) and any(self.may_take_back(gang.name, one) for one in self._gangs)

    def _is_spare_for(self, gang: str, node: str) -> bool:
        return not self.spares.get(node, set()).isdisjoint((gang, None))

    def _choose_spares(self) -> None:
        with_gpus = [site for site in self._sites.values() if site.layout.count and not closed(site)]
        for asked in self._round.spares:
            level = asked.level or self._round.boundary
            sites = (site for site in with_gpus if matches(asked.node_selector, site.node.labels))
            inside = (site for site in sites if level is None or level in site.node.topology)
            self._keep(None, self._best(asked.count, level, inside).values())
        for gang in self._round.gangs:
            if gang.spares and any(role.gpus for role in gang.roles):
                self._keep_beside(
                    gang.name, gang.spares, spares_level(self._round, gang), self._suiting(gang)
                )
        for name, restart in self.restarts.items():
            if restart.spares and name not in self._known:
                layouts = {self._sites[node].layout for node in restart.all_nodes if node in self._sites}
                alike = (site for site in with_gpus if site.layout in layouts)
                self._keep_beside(name, restart.spares, restart.spares.level or self._round.boundary, alike)

    def _keep_beside(self, gang: str, asked: Spares, level: str | None, sites: Iterable[Site]) -> None:
        own = self._nodes_of(gang)
        if domains := {self._domain(self._sites[node], level) for node in own}:
            near = (site for site in sites if self._domain(site, level) in domains)
            self._keep(gang, self._best(asked.count, level, near, own).values())

    def _keep(self, gang: str | None, chosen: Iterable[list[Site]]) -> None:
        for site in (site for sites in chosen for site in sites):
            self.spares.setdefault(site.node.name, set()).add(gang)

    def _nodes_of(self, gang: str) -> frozenset[str]:
        """Those of its GPU pods, with the lost ones, and those that are held for it."""
        nodes = list(self.restarts[gang].all_nodes if gang in self.restarts else ())
        if own := self._known.get(gang):
            roles = {role.name for role in own.roles if role.gpus}
            nodes += (pod.node for pod in own.placement if pod.role in roles)
        return frozenset(filter(self._sites.__contains__, nodes))

    def _suiting(self, gang: Gang) -> Iterable[Site]:
        return (site for pool, _ in self._hardware.slots.of(_largest(gang)) for site in pool.sites)

    def _domain(self, site: Site, level: str | None) -> int | None:
        return None if level is None else site.places[self._hardware.cluster.depth[level]]

    def _best(
        self, count: int, level: str | None, sites: Iterable[Site], but: frozenset[str] = frozenset()
    ) -> ByDomain:
        order, found = self._order, defaultdict(list)
        for site in sites:
            if site in order and site.node.name not in but:
                found[self._domain(site, level)].append(site)
        return {domain: sorted(own, key=order.__getitem__)[:count] for domain, own in found.items()}

    def _is_clear(self, site: Site) -> bool:
        return not self._use[False][site.node.name]

    @cached_property
    def _use(self) -> dict[bool, Counter[str]]:
        """The GPUs in use on each node, by whether their gangs borrow."""
        use = {True: Counter[str](), False: Counter[str]()}
        for name, own in self._gangs.items():
            milli = {role.name: role.milli_gpus for role in self._known[name].roles} if own.held else {}
            for pod in own.held:
                use[self.borrows(name)][pod.node] += milli[pod.role]
        return use

    @cached_property
    def _order(self) -> dict[Site, tuple[int, ...]]:
        """The nodes that can be spares. Those come first that cost the other gangs least."""
        firm, lent = self._use[False], self._use[True]
        out = self._round.under_maintenance() | self.held.keys()
        reserved = {node for one in self._round.reservations if one.lasts for node in one.nodes}
        sites = {name: site for name, site in self._sites.items() if site.layout.count and name not in out}
        free = (site for name, site in sites.items() if not (firm[name] or lent[name] or closed(site)))
        idle = Counter(site.domains[-2:-1] for site in free)
        return {
            site: (firm[name], name in reserved, not lent[name], idle[site.domains[-2:-1]], -at)
            for at, (name, site) in enumerate(sites.items())
        }


def _largest(gang: Gang) -> Role:
    """A spare must hold a pod of this role."""
    return max(gang.roles, key=lambda role: (role.milli_gpus, role.replicas))
