"""The cluster as a baseline sees it: who holds what, and where its rule would put the next gang."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product

import numpy as np

from closeknit.models import NODE, Gang, Pod, Queue, Role, Round
from closeknit.models.slowdown import Slowdown
from closeknit.numerics.arrays import Flags, Ints
from closeknit.planning.replay.baselines import Choose
from closeknit.planning.replay.baselines.capacity import FreeCapacity
from closeknit.planning.replay.baselines.request import RequestBuilder
from closeknit.planning.timeline.engine import Replay
from closeknit.planning.timeline.slowdown import SlowdownModel
from closeknit.state.cluster.tree import Cluster
from closeknit.state.gangs.flavors import given, is_of
from closeknit.state.queues.limits import Caps, Used


class _QuotaAdmission:
    """Queue limits, quotas and guarantees, which bind a baseline as they bind the solver."""

    def __init__(self, queues: Sequence[Queue], cluster: Cluster) -> None:
        self._caps, self._sites, self._has_queues = Caps(queues, cluster.sites), cluster.sites, bool(queues)
        self._held = self._caps.held_by(())

    def admit(self, gang: Gang, pods: Sequence[Pod], is_fact: bool = False) -> bool:
        if not self._has_queues:
            return True
        asked = self._counted(gang, pods)
        after = self._held + asked
        if not is_fact and any(self._caps.fault(cap, self._held, after) for cap in asked):
            return False
        self._held = after
        return True

    def release(self, gang: Gang, pods: Sequence[Pod]) -> None:
        if self._has_queues:
            self._held.subtract(self._counted(gang, pods))

    def _counted(self, gang: Gang, pods: Sequence[Pod]) -> Used:
        return self._caps.used_by(gang, pods, given(gang, pods, self._sites))


def roles_apart(gang: Gang) -> list[set[str]]:
    """A role alone has one pod on a node, and several have none on each other's. Baselines keep no other."""
    rules = (one for one in gang.anti_affinity if one.required and one.selector is None and one.level == NODE)
    return [set(rule.roles or (role.name for role in gang.roles)) for rule in rules]


class Seating:
    def __init__(self, choose: Choose, round: Round, slowdown: Slowdown | None) -> None:
        cluster = Cluster(round)
        self.room = FreeCapacity(round, cluster)
        self.up: Flags = np.ones(len(round.nodes), bool)
        self.held: dict[int, tuple[Pod, ...]] = {}
        self._choose, self._slowdown = choose, SlowdownModel(round, slowdown)
        self._requests = RequestBuilder(self.room, round.options.seed)
        self._quotas = _QuotaAdmission(round.queues, cluster)

    def flags(self, names: Sequence[str]) -> Flags:
        flags = np.zeros(len(self.up), bool)
        flags[[self.room.number[name] for name in names]] = True
        return flags

    def adopt(self, job: int, asks: Gang, pods: tuple[Pod, ...]) -> None:
        """A job that was running already."""
        self.held[job] = pods
        self._take(asks, pods, 1)
        self._quotas.admit(asks, pods, is_fact=True)

    def release(self, job: int, asks: Gang) -> None:
        pods = self.held.pop(job)
        self._take(asks, pods, -1)
        self._quotas.release(asks, pods)

    def may_fit(self, asks: Gang) -> bool:
        """A quick test, which counts only slots."""
        return all(self.room.count(role) >= role.replicas for role in asks.roles)

    def start(self, replay: Replay, job: int, asks: Gang, open: Flags) -> bool:
        """On these nodes, if it fits there and its queue admits it."""
        open = open & self.up
        for scope in self._scopes(asks):
            pods = list[Pod]()
            for role, nodes in self._by_role(asks, lambda role: self.room.slots(role) * open, scope):
                pods += self.room.seat(role, nodes)
            if len(pods) == sum(role.replicas for role in asks.roles) and self._quotas.admit(asks, pods):
                self.held[job] = tuple(pods)
                replay.start(job, self._slowdown.seat(replay.jobs[job], self.held[job]))
                return True
            self._take(asks, pods, -1)
        return False

    def nodes_for(self, asks: Gang, slots_of: Callable[[Role], Ints]) -> list[int]:
        """Where it would go, given these slots, or nowhere. Its roles with GPUs then share no node."""
        for scope in self._scopes(asks):
            nodes = list[int]()
            left = np.ones(len(self.up), bool)

            def slots_left(role: Role, left: Flags = left) -> Ints:
                return slots_of(role) * left if role.gpus else slots_of(role)

            for role, more in self._by_role(asks, slots_left, scope):
                nodes += more
                left[more] &= not role.gpus
            if len(nodes) == sum(role.replicas for role in asks.roles):
                return nodes
        return []

    def any_nodes(self, slots: Ints, pods: int) -> list[int]:
        """For pods with no rule of their own. The slots must hold them."""
        return self._choose(*self._requests.plain(slots, pods)) or []

    def holds(self, asks: Gang, slots_of: Callable[[Role], Ints]) -> bool:
        if len(asks.roles) > 1 or asks.flavors or asks.anti_affinity:
            return bool(self.nodes_for(asks, slots_of))
        return self._requests.of(asks, slots_of(asks.roles[0])) is not None

    def _by_role(
        self, asks: Gang, slots_of: Callable[[Role], Ints], scope: dict[str, Flags]
    ) -> Iterator[tuple[Role, list[int]]]:
        """The role with the least choice first. It stops at one that does not fit."""
        apart, chosen = roles_apart(asks), dict[str, list[int]]()
        roles = asks.roles
        for role in sorted(roles, key=self._choice) if len(roles) > 1 else roles:
            slots = slots_of(role) * scope[role.name] if scope else slots_of(role)
            for names in (names for names in apart if role.name in names):
                slots = np.minimum(slots, 1) if len(names) == 1 else slots.copy()
                slots[[node for name in names & chosen.keys() for node in chosen[name]]] = 0
            request = self._requests.of(asks, slots, role)
            if not (nodes := self._choose(*request) if request else None):
                return
            chosen[role.name] = nodes
            yield role, nodes

    def _choice(self, role: Role) -> float:
        return float(self.room.slots_when_empty(role).sum()) / role.replicas

    def _scopes(self, asks: Gang) -> Iterator[dict[str, Flags]]:
        """The nodes of each role, under each choice of flavors and of a domain for the whole gang."""
        homes = self._requests.homes(asks) if len(asks.roles) > 1 else []
        if not homes and not asks.flavors:
            yield {}
            return
        choices = product(*(one.one_of for one in asks.flavors))
        for flavors, home in product(choices, homes or [np.ones_like(self.up)]):
            scope = dict.fromkeys((role.name for role in asks.roles), home)
            for choice, flavor in zip(asks.flavors, flavors, strict=True):
                suited = np.array([is_of(site.node, flavor) for site in self.room.sites])
                scope |= {name: nodes & suited for name, nodes in scope.items() if choice.covers(name)}
            yield scope

    def _take(self, asks: Gang, pods: Sequence[Pod], sign: int) -> None:
        for role in asks.roles if pods else ():
            self.room.take(role, [pod for pod in pods if pod.role == role.name], sign)
