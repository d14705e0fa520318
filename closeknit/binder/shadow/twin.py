"""The cluster as closeknit would have filled it: the same pods at the same times, on places of its choice.

So no room is counted twice, and each choice lives with the earlier ones.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from closeknit.adapters.kubernetes import GangOrigin, Translation
from closeknit.binder.plan.timers import timeless
from closeknit.binder.shadow.fairness import among, as_started, at_once, can_be_placed_anew, has_gpus
from closeknit.check import Verifier
from closeknit.models import Gang, Plan, Pod, Round, Unplaced
from closeknit.solver.api import Solver
from closeknit.state.cluster.tree import Cluster
from closeknit.state.gangs.as_held import real_indexes
from closeknit.state.gangs.minimum import has_minimum, held_pods
from closeknit.state.outcome import Pods

SETTLE = 5.0
"""Seconds for which a gang must stay as it is to count as waiting. Its pods may be on their way."""
_LASTING = {
    "noNodes",
    "noUsableNode",
    "noSuchModel",
    "podTooLarge",
    "inNoNode",
    "leftToChance",
    "evenIfEmpty",
}
"""The causes that no free room would end."""


@dataclass
class Counterpart:
    """A gang with GPUs, in the cluster and in the twin."""

    gang: Gang
    origin: GangOrigin
    theirs: Pods
    has_started: bool
    is_new: bool
    """None of its pods ran at the last look, or before the first."""
    is_settled: bool = False
    ours: Pods = ()
    is_compared: bool = False
    """The twin has chosen the place of each of its pods."""
    is_late: bool = False
    """It has started, and the twin has no room for it."""
    has_room: bool = False
    """It waits, and the twin has room for it."""

    @property
    def waits(self) -> bool:
        """For room, as far as can be told. Not for its pods to be made, or for a gate."""
        return self.is_settled and not self.has_started and can_be_placed_anew(self.gang) and self.is_short

    @property
    def is_short(self) -> bool:
        return not all(pod.node for pod in self.origin.pods.values())

    def uid(self, pod: Pod) -> str:
        return self.origin.pods[pod.role, pod.index].uid


class Twin:
    def __init__(self, places: dict[str, Pod | None] | None) -> None:
        """By uid, the place of each pod that has started. With None, it is where it really is."""
        self.places, self._is_first_look = dict(places or {}), places is None
        self._started = set(self.places)
        """Also the pods that the twin has no place for yet."""
        self.round = Round()
        self.tree = Cluster(self.round)
        self.others: list[Gang] = []
        """Those without GPUs, and what else takes room. They stay where they are."""
        self.settles_at = math.inf
        self._since: dict[str, tuple[int, float]] = {}
        """By gang, how many of its pods are bound, and since when."""
        self._starting, self._waiting = _RepeatedSolve(), _RepeatedSolve()

    def follow(self, cluster: Translation, now: float) -> list[Counterpart]:
        self._follow_nodes(cluster.round)
        gangs = list(self._counterparts(cluster))
        self._settle(gangs, now)
        last, self.places, self._started = self.places, {}, set()
        for one in gangs:
            uids = [pod.uid for pod in one.origin.pods.values() if pod.node] if one.has_started else []
            self._started.update(uids)
            known = {uid: last.get(uid) for uid in uids if uid in last or self._is_first_look}
            is_void = any(place and not self._is_there(place) for place in known.values())
            self.places |= {uid: place for uid, place in known.items() if not (is_void and place)}
            self._look_up(one)
        self._is_first_look = False
        self._leave_in_place([one for one in gangs if not can_be_placed_anew(one.gang)], gangs)
        while stuck := self._start(gangs):
            self._leave_in_place(stuck, gangs)
        self._find_room(gangs)
        return gangs

    def holders(self, gangs: list[Counterpart]) -> list[Gang]:
        return [*self.others, *(one.gang.replace(placement=one.ours) for one in gangs if one.ours)]

    def _follow_nodes(self, round: Round) -> None:
        last, self.round = self.round, round
        if (round.nodes, round.machines, round.levels) != (last.nodes, last.machines, last.levels):
            self.tree = Cluster(round)

    def _is_there(self, place: Pod) -> bool:
        site = self.tree.sites.get(place.node)
        names = {*place.gpus, *place.nics}.union(*place.devices.values())
        return site is not None and not site.node.down and names <= site.layout.devices.keys()

    def _counterparts(self, cluster: Translation) -> Iterator[Counterpart]:
        up, self.others = self.round.nodes_up(), []
        for gang in self.round.gangs:
            origin = cluster.gangs[gang.name]
            if origin.pods and has_gpus(gang):
                ran = any(pod.uid in self._started for pod in origin.pods.values())
                is_leaving = all(pod.terminating for pod in origin.pods.values())
                held = held_pods(gang, up)
                has_started = ran or (bool(held) and has_minimum(gang, up) and not is_leaving)
                yield Counterpart(gang, origin, held, has_started, not ran and not self._is_first_look)
            elif gang.placement and not origin.nominated:
                self.others.append(gang)

    def _settle(self, gangs: list[Counterpart], now: float) -> None:
        """A gang that has started is waited for once only, or a steady stream of pods would never settle."""
        last, self._since, self.settles_at = self._since, {}, math.inf
        for one in gangs:
            bound = -1 if one.has_started else len(one.theirs)
            earlier, since = last.get(one.gang.name, (None, now))
            self._since[one.gang.name] = bound, (since := since if earlier == bound else now)
            is_whole = one.has_started and not one.is_short and not one.origin.arriving
            one.is_settled = is_whole or now >= since + SETTLE
            if not one.is_settled:
                self.settles_at = min(self.settles_at, since + SETTLE)

    def _look_up(self, one: Counterpart) -> None:
        """A pod's role and index may change, as they do when it is being deleted."""
        gpus, ours, chosen = {role.name: role.gpus for role in one.gang.roles}, [], 0
        for pod in (pod for pod in one.theirs if one.uid(pod) in self.places):
            place = self.places[one.uid(pod)]
            if place and (place.role, place.index) != (pod.role, pod.index):
                place = place.replace(role=pod.role, index=pod.index)
            if place and len(place.gpus) not in (0, gpus[pod.role]):
                place = place.replace(gpus=())
            ours.append(place or pod)
            chosen += place is not None
        one.ours, one.is_compared = tuple(ours), 0 < chosen == len(one.theirs)

    def _lacks_places(self, one: Counterpart) -> bool:
        return one.has_started and len(one.ours) < len(one.theirs)

    def _leave_in_place(self, staying: list[Counterpart], gangs: list[Counterpart]) -> None:
        """Those that the twin had put there would have gone elsewhere, so they are placed again."""
        nodes = set()
        for one in filter(self._lacks_places, staying):
            new = [pod for pod in one.theirs if one.uid(pod) not in self.places]
            self.places |= dict.fromkeys(map(one.uid, new))
            nodes |= {pod.node for pod in new}
            self._look_up(one)
        if nodes:
            nodes &= Verifier(among(self.round, (), self.holders(gangs))).overfilled.keys()
        for one in gangs if nodes else ():
            if (
                one.is_compared
                and can_be_placed_anew(one.gang)
                and any(pod.node in nodes for pod in one.ours)
            ):
                self.places = _without(self.places, one)
                self._look_up(one)

    def _start(self, gangs: list[Counterpart]) -> list[Counterpart]:
        """Gives those that no room would help. They were let in, so no queue's limit counts."""
        asking = {one.gang.name: one for one in gangs if one.is_settled and self._lacks_places(one)}
        if not asking:
            return []
        staying = self.holders([one for one in gangs if one.gang.name not in asking])
        round = among(self.round, map(_asking_for_the_rest, asking.values()), staying).replace(queues=())
        plan = self._starting.solve(round, thorough=True)
        for placement in plan.placements:
            (one := asking.pop(placement.gang)).is_late = False
            real = {(pod.role, pod.index): pod for pod in one.theirs}
            for pod in real_indexes(placement.pods, one.theirs):
                is_named = real[pod.role, pod.index].gpus  # otherwise the node picks them, under either
                self.places[one.uid(pod)] = pod if is_named else pod.replace(gpus=())
            self._look_up(one)
        for why in plan.unplaced:
            asking[why.gang].is_late = not _is_lasting(why)
        return [one for one in asking.values() if not one.is_late]

    def _find_room(self, gangs: list[Counterpart]) -> None:
        """For all that wait together, within their queues' limits. A gang that is late would go first."""
        waiting = {one.gang.name: one for one in gangs if one.waits}
        if waiting and not any(map(self._lacks_places, gangs)):
            round = among(self.round, (at_once(one.gang) for one in waiting.values()), self.holders(gangs))
            for placement in self._waiting.solve(round, thorough=False).placements:
                waiting[placement.gang].has_room = True


class _RepeatedSolve:
    """It searches only when other gangs ask than last time, and solves only when the round has changed."""

    def __init__(self) -> None:
        self._solver, self._plan = Solver(Round()), Plan(placements=())
        self._solved: object = None

    def solve(self, round: Round, thorough: bool) -> Plan:
        if (same := timeless(round)) != self._solved:
            tried = {one.gang for one in self._plan.unplaced}
            searches = thorough and any(gang.name not in tried for gang in round.gangs)
            self._solver.follow(round)
            self._plan, self._solved = self._solver.solve(None if searches else 0), same
        return self._plan


def _asking_for_the_rest(one: Counterpart) -> Gang:
    """With the indexes of `as_started`, which numbers each role's pods from 0."""
    gang, ours = as_started(one.gang, one.theirs), {(pod.role, pod.index): pod for pod in one.ours}
    slots = [Pod(role=role.name, index=at, node="-") for role in gang.roles for at in range(role.replicas)]
    pairs = zip(slots, real_indexes(slots, one.theirs), strict=True)
    held = ((ours.get((real.role, real.index)), slot.index) for slot, real in pairs)
    return gang.replace(placement=tuple(pod.replace(index=index) for pod, index in held if pod))


def _without(places: dict[str, Pod | None], one: Counterpart) -> dict[str, Pod | None]:
    own = set(map(one.uid, one.theirs))
    return {uid: place for uid, place in places.items() if uid not in own}


def _is_lasting(why: Unplaced) -> bool:
    """As when its node was cordoned just after it started, or its pods were made with their nodes."""
    return any(one.code in _LASTING for one in why.causes)
