"""What a patient gang may hope for. It waits only for a place that can come.

A waiting gang that is not starving is **patient** while `waited` is below its `patience`, or
`options.patience`. It then takes only a place that meets its `topology.preferred`. With none stated, it
takes only a place with no more excess hops than its minimum would have at best on the nodes of the empty
cluster that it may use. That best heeds the gang's required level, the `boundary` and required slices on the
main tree, and nothing else between pods. For a gang whose GPU roles differ, it takes each node to hold the
most GPUs that any one role could use there, and heeds no slices. Roles with a minimum of 0 play no part. In
that empty cluster maintenance that is under way goes on, and so do daemons: gangs with a `hold`, no GPUs and
no `duration`.

A gang is not patient if its better place may never come. With a preferred level, that is when no domain of
it has the GPUs for the gang and the slots for each role. Without one, it is when its GPU roles select
different nodes, as pinned pods do, or when it has a `spread`, or `exclusive` slices or an anti-affinity of
its own pods that slots do not already keep.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from closeknit.models import NODE, Gang, Role, Round
from closeknit.state.cluster.hardware import Hardware
from closeknit.state.cluster.least_excess import ReducedSlots
from closeknit.state.cluster.slots import shape_of
from closeknit.state.cluster.tree import Site, amounts
from closeknit.state.gangs.minimum import minimum_gpus
from closeknit.state.gangs.standing import GangStanding


class BetterPlaces:
    """The empty cluster still has the nodes under maintenance closed, and its daemons on the others."""

    def __init__(self, round: Round, hardware: Hardware, standings: Mapping[str, GangStanding]) -> None:
        self._hardware, sites = hardware, hardware.cluster.sites
        self._serviced = {sites[name] for name in round.under_maintenance() if name in sites}
        self._daemons: dict[Site, Counter[str]] = defaultdict(Counter)
        for gang in round.gangs:
            if gang.hold and gang.duration is None and not any(role.gpus for role in gang.roles):
                roles = {role.name: amounts(role.resources) for role in gang.roles}
                for pod in standings[gang.name].held:
                    self._daemons[sites[pod.node]].update(roles[pod.role])
        self._reduced: dict[object, ReducedSlots] = {}
        self._hosted: dict[object, bool] = {}
        self._gpus: dict[int, Counter[int]] = {}

    def can_come(self, gang: Gang) -> bool:
        """False also where the fewest hops are not known, so that the gang might wait for the impossible."""
        if level := gang.topology.preferred:
            key = level, *((shape_of(role), role.minimum) for role in gang.roles)
            if key not in self._hosted:
                self._hosted[key] = self._has_a_host(gang, self._hardware.cluster.depth[level])
            return self._hosted[key]
        ring = [role for role in gang.roles if role.gpus] or gang.roles
        if len({(*role.node_selector.items(), role.node_affinity) for role in ring}) > 1:
            return False
        apart = {rule.level for rule in gang.anti_affinity if rule.selector is None}
        apart |= {one.required or NODE for role in gang.roles for one in role.slices if one.exclusive}
        shares_nodes = (slots > 1 for role in ring for _, slots in self._hardware.slots.of(role))
        return not (gang.spread or apart - {NODE} or (apart and any(shares_nodes)))

    def least_excess(self, gang: Gang) -> int:
        return self._hardware.least_excess.of(gang, self._reduced_slots)

    def _has_a_host(self, gang: Gang, depth: int) -> bool:
        """Some one domain has GPUs enough for the gang, and slots enough for each role."""
        if depth not in self._gpus:
            self._gpus[depth] = Counter()
            for site in self._hardware.cluster.sites.values():
                self._gpus[depth][site.places[depth]] += 1000 * site.layout.count
        need = minimum_gpus(gang)
        hosts = {domain for domain, gpus in self._gpus[depth].items() if gpus >= need}
        for role in gang.roles:
            room, reduced = Counter[int](), dict(self._reduced_slots(role))
            for pool, slots in self._hardware.slots.of(role):
                for site in pool.sites:
                    room[site.places[depth]] += reduced.get(site, slots)
            hosts = {domain for domain in hosts if room[domain] >= role.minimum}
        return bool(hosts)

    def _reduced_slots(self, role: Role) -> ReducedSlots:
        if not self._serviced and not self._daemons:
            return frozenset()
        if (key := shape_of(role)) not in self._reduced:
            needs = amounts(role.resources).items()
            self._reduced[key] = frozenset(
                (site, left)
                for pool, slots in self._hardware.slots.of(role)
                for site in pool.sites
                if (left := self._slots_left(site, slots, needs)) < slots
            )
        return self._reduced[key]

    def _slots_left(self, site: Site, slots: int, needs: Iterable[tuple[str, int]]) -> int:
        if site in self._serviced:
            return 0
        if not (taken := self._daemons.get(site)):
            return slots
        fits = (max(0, site.capacity.get(name, 0) - taken[name]) // need for name, need in needs)
        return min([slots, *fits])
