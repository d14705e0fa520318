"""The restart that saves a spread gang most: on idle nodes now or later, or once other gangs make way."""

import math
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

import numpy as np

from closeknit.ask.forecasts import Mend
from closeknit.ask.frozen_round import asking
from closeknit.ask.premises import HOUR
from closeknit.models import NODE, Gang, Pod, Role, Round
from closeknit.models.role import Slice
from closeknit.models.selection import SelectorTerm, SelectorTerms
from closeknit.numerics.arrays import Ints
from closeknit.planning.forecast.futures import Futures
from closeknit.planning.forecast.outlook import Outlook
from closeknit.planning.timeline.live import live_jobs
from closeknit.planning.timeline.outages import windows_at
from closeknit.planning.timeline.slowdown import SlowdownModel
from closeknit.planning.timeline.state import JobPlacement, Spell
from closeknit.state.cluster.least_excess import fewest_domains
from closeknit.state.cluster.tree import Cluster
from closeknit.state.gangs.age import old_enough
from closeknit.state.gangs.as_held import as_held

_MOST_MOMENTS = 200
_MOST_SOLVES = 4
"""For one gang, on idle nodes."""


class Mender:
    """Jobs go by their numbers in the outlook."""

    def __init__(self, outlook: Outlook, move_any: bool) -> None:
        self._outlook, self._move_any, self._cluster = outlook, move_any, Cluster(outlook.round)
        self._slowdown = SlowdownModel(outlook.round)
        self._live = Futures(outlook.round, live_jobs(outlook.round), ()).to_limits()
        self._gangs = {gang.name: gang for gang in outlook.round.occupants()}
        self._restart = outlook.restarts.of_a_move
        self._numbers = {node: number for number, node in enumerate(self._cluster.sites)}
        self._domains = np.array([site.domains for site in self._cluster.sites.values()]).T
        self._idle_at = cache(self._idle)
        self._claims: dict[str, int] = {}
        self.jobs = self._live.jobs

    def seat(self, job: int, pods: Sequence[Pod] | None = None) -> JobPlacement:
        """By default the one that it has."""
        return self._slowdown.seat(self.jobs[job], self._ring(job, pods))

    def time_left(self, job: int) -> float:
        return self.jobs[job].arrival + self.jobs[job].work

    def excess_domains(self, job: int, pods: Sequence[Pod] | None = None) -> dict[str, tuple[int, int]]:
        paths = (self._cluster.sites[pod.node].domains for pod in self._ring(job, pods))
        used = (len(set(domains)) for domains in zip(*paths, strict=True))
        counts = zip(self._cluster.levels, used, self._fewest(job), strict=True)
        return {level: (count, fewest) for level, count, fewest in counts if count > fewest}

    def mend(self, job: int) -> Mend | None:
        """It keeps off the nodes of the mends before it, if another will do."""
        if mend := self._best(job):
            self._claims |= dict.fromkeys((pod.node for pod in mend.pods), job)
            return mend
        claims, self._claims = self._claims, {}
        mend = self._best(job) if claims else None
        self._claims = claims
        rivals = (self.jobs[claims[pod.node]].name for pod in mend.pods if pod.node in claims) if mend else ()
        return mend and mend.replace(instead_of=tuple(dict.fromkeys(rivals)))

    def _claimed(self, moment: float) -> list[str]:
        return [node for node, job in self._claims.items() if self.time_left(job) > moment]

    def _best(self, job: int) -> Mend | None:
        best, solves = self._mend(job, 0, by_moves=True), 0
        for moment in self._moments:
            most = self._saved(job, moment, 1) - self.jobs[job].gpus * self._restart / HOUR
            if solves == _MOST_SOLVES or most <= (best.gpu_hours_saved if best else 0):
                break
            if self._may_be_tighter(job, moment, best):
                solves += 1
                best = max(filter(None, [best, self._mend(job, moment)]), key=_saving, default=None)
        return best

    @cached_property
    def _spells(self) -> Sequence[Spell]:
        return self._outlook.replay(self._live).spells

    @cached_property
    def _moments(self) -> list[float]:
        ends = sorted({0, *(spell.until for spell in self._spells if spell.until < math.inf)})
        return ends[:: math.ceil(len(ends) / _MOST_MOMENTS)]

    def _running(self, moment: float) -> Iterator[Spell]:
        return (spell for spell in self._spells if spell.since <= moment < spell.until)

    def _ring(self, job: int, pods: Sequence[Pod] | None = None) -> tuple[Pod, ...]:
        pods = self._live.seats[job].pods if pods is None else pods
        roles = {role.name for role in self.jobs[job].asks.roles if role.gpus}
        return tuple(pod for pod in pods if pod.role in roles) or tuple(pods)

    def _fewest(self, job: int) -> list[int]:
        return fewest_domains(self._cluster, round(1000 * self.jobs[job].gpus))

    def _saved(self, job: int, moment: float, rate: float) -> float:
        """In GPU-hours, if it runs at this rate from then on."""
        return self.jobs[job].gpus * (self.time_left(job) - moment) * (1 - self.seat(job).rate / rate) / HOUR

    def _idle(self, moment: float) -> Ints:
        idle = np.array(
            [site.layout.count * (not site.node.is_closed) for site in self._cluster.sites.values()]
        )
        for spell in self._running(moment):
            for pod in spell.seat.pods:
                idle[self._numbers[pod.node]] -= len(pod.gpus)
        return idle

    def _may_be_tighter(self, job: int, moment: float, best: Mend | None) -> bool:
        """By a count of GPUs, some level need not have the excess hops of now, or of a sooner mend."""
        idle, pods = self._idle_at(moment).copy(), self._ring(job)
        for pod in pods:
            idle[self._numbers[pod.node]] += len(pod.gpus)
        idle[[self._numbers[node] for node in self._claimed(moment)]] = 0
        each = max(1, min(len(pod.gpus) for pod in pods))
        usable, needed = idle.clip(0) // each * each, self.jobs[job].gpus
        unavoidable = {
            level
            for level, domains, fewest in zip(
                self._cluster.levels, self._domains, self._fewest(job), strict=True
            )
            if np.sort(np.bincount(domains, usable))[-fewest:].sum() < needed
        }
        sooner = best.pods if best and not best.moves else None
        return not unavoidable >= self.excess_domains(job, sooner).keys()

    def _mend(self, job: int, moment: float, by_moves: bool = False) -> Mend | None:
        if (round := self._round(job, moment, by_moves)) is None:
            return None
        plan = self._outlook.session.solve(round, effort=0)
        if not plan.placements:
            return None
        seat = self.seat(job, pods := plan.placements[0].pods)
        spent = (self.jobs[job].gpus + plan.score.moved_gpus) * self._restart / HOUR
        if (saved := self._saved(job, moment, seat.rate) - spent) <= 0:
            return None
        return Mend(
            starts_in=moment,
            pods=pods,
            excess_hops=seat.excess_hops,
            moves=tuple(one.gang for one in plan.evictions),
            unpins=self._unpinned(job) != self.jobs[job].asks.roles,
            gpu_hours_spent=spent,
            gpu_hours_saved=saved,
        )

    def _round(self, job: int, moment: float, by_moves: bool) -> Round | None:
        """Of that moment. Only this gang waits, and nobody is preempted."""
        others, today = [], self._outlook.round
        for spell in self._running(moment):
            if spell.job != job:
                gang = as_held(self._gangs[self.jobs[spell.job].name], spell.seat.pods)
                movable = by_moves and not gang.hold and (gang.movable or self._move_any)
                others.append(old_enough(gang).replace(preemptible=False, movable=movable))
        asks, name = asking(self.jobs[job].asks), self.jobs[job].name
        roles = tuple(role.replace(min_replicas=None) for role in self._unpinned(job))
        own = asks.replace(name=name, roles=roles, duration=self.time_left(job) - moment)
        if by_moves and (not any(gang.movable for gang in others) or own is (own := self._tight(job, own))):
            return None
        own = own.replace(topology=own.topology.replace(patience=0))
        windows = windows_at(today.maintenance, moment)
        round = today.replace(gangs=(*others, own), held_room=(), reservations=(), maintenance=windows)
        round = round.with_nodes(set(self._claimed(moment)), unschedulable=True)
        return round.with_options(move_budget=math.ceil(self.jobs[job].gpus) * by_moves)

    def _unpinned(self, job: int) -> tuple[Role, ...]:
        nodes = {pod.node for pod in self._live.seats[job].pods}
        return tuple(_without_pin(role, nodes) for role in self.jobs[job].asks.roles)

    def _tight(self, job: int, gang: Gang) -> Gang:
        """With rules that ask for the fewest domains, since the solver moves nobody for a mere preference."""
        cluster, excess = self._cluster, self.excess_domains(job)
        single = [
            level for level, fewest in zip(cluster.levels, self._fewest(job), strict=True) if fewest == 1
        ]
        if single and single[-1] in excess and gang.topology.required in (None, *single):
            gang = gang.replace(topology=gang.topology.replace(required=single[-1]))
        role, leaf = gang.roles[0], cluster.levels[-2:][0]
        if leaf in excess and leaf not in (NODE, *single) and len(gang.roles) == 1 and not role.slices:
            size = cluster.largest[-2] // role.gpus
            if role.replicas % size == 0:
                gang = gang.replace(roles=(role.replace(slices=(Slice(size=size, required=leaf),)),))
        return gang


def _without_pin(role: Role, nodes: set[str]) -> Role:
    """A gang that asks by name for the very nodes that it has can only be mended without that list."""

    def freed(term: SelectorTerm) -> SelectorTerm:
        kept = (one for one in term.match_fields if one.operator != "In" or not nodes.issuperset(one.values))
        return term.replace(match_fields=tuple(kept))

    if (affinity := role.node_affinity) is None or (
        terms := tuple(map(freed, affinity.terms))
    ) == affinity.terms:
        return role
    is_free = any(not term.match_fields and not term.match_expressions for term in terms)
    required = None if is_free else SelectorTerms(node_selector_terms=terms)
    return role.replace(
        node_affinity=affinity.replace(required_during_scheduling_ignored_during_execution=required)
    )


def _saving(mend: Mend) -> float:
    return mend.gpu_hours_saved
