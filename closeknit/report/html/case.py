"""One round with its plan, for the view."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from closeknit.adapters.writers.hostfile import in_rank_order
from closeknit.check import verify
from closeknit.models import Eviction, Gang, InputError, Plan, Pod, Reservation, Round
from closeknit.models.units import from_thousandths
from closeknit.models.words import duration, moment
from closeknit.planning.whatif import Result
from closeknit.report.content.locations import named
from closeknit.report.content.scores import in_tree_order
from closeknit.report.html import hardware
from closeknit.report.html.scenarios import changes, counted_apart
from closeknit.report.html.summary import summary
from closeknit.report.html.view import (
    CaseView,
    DisplacedView,
    GangState,
    GangView,
    Listings,
    NodeView,
    PlacementView,
    QueueRow,
    RoleView,
    WaitView,
)
from closeknit.state.cluster.tree import Cluster
from closeknit.state.gangs.hops import hops
from closeknit.state.gangs.pods import look_up
from closeknit.state.outcome import Outcome, Pods

_NODE_LIST_WIDTH = 34
_STATES: dict[str, GangState] = {
    "mended": "mended",
    "moved": "moves",
    "restarted": "moves",
    "shrunk": "shrinks",
    "stalled": "stalls",
    "stopped": "stops",
}
"""For each fate of a gang that a scenario displaces."""


class CaseBuilder:
    def __init__(self, round: Round, plan: Plan, lists: Listings) -> None:
        self._verdict = verify(round, plan)
        if not self._verdict:
            raise InputError(f"the plan is not valid for the round: {self._verdict.violations[0]}")
        self._lists, self._cluster, self._outcome = lists, Cluster(round), Outcome(round, plan)
        layouts = dict.fromkeys(site.layout for site in self._cluster.sites.values())
        machines = {layout: lists.machines[hardware.machine_view(layout)] for layout in layouts}
        self._devices = {layout: {name: at for at, name in enumerate(layout.devices)} for layout in layouts}
        self._nodes: dict[str, int] = {}
        for name, site in self._cluster.sites.items():
            path, facts = hardware.path_of(site, round), self._facts(hardware.node_facts(site, round))
            self._nodes[name] = lists.nodes[NodeView(name, path, machines[site.layout], facts)]
        self._gangs: dict[str, int] = {}

    def view(self, struck: Mapping[str, tuple[GangState, Pods]] | None = None) -> CaseView:
        """`struck` has the fate and the earlier pods of the gangs that lose some to an outage."""
        outcome, nodes, gangs = self._outcome, self._nodes, self._gangs
        round, plan = outcome.round, outcome.plan
        for name, gang in outcome.gangs.items():
            state, before = (struck or {}).get(name) or (_state_of(outcome, name), outcome.held(name))
            gangs[name] = self._lists.gangs[self._gang(gang, state, before)]
        queues = in_tree_order(self._verdict.queues, round.queues)
        return CaseView(
            name="",
            answer=summary(plan, self._verdict.score),
            levels=round.levels,
            nodes=tuple(nodes.values()),
            closed=tuple((nodes[name], why) for name, why in hardware.closed_nodes(round).items()),
            reserved=tuple((nodes[name], gangs[one.gang]) for one in plan.reservations for name in one.nodes),
            gangs=tuple(gangs.values()),
            waits=tuple(sorted(self._waits(), key=lambda wait: -wait.gpus)),
            displaced=tuple(map(self._evicted, plan.evictions)),
            queues=tuple(QueueRow(q.queue, at, q.held, q.fair_share, q.demand, q.quota) for at, q in queues),
            versus=(),
        )

    def scenario(self, result: Result, today: Round) -> CaseView:
        """Before the plan, the gangs that an outage displaces are shown where they run today."""
        hit = {one.gang: one for one in result.displaced if one.by_outage}
        ran = {gang.name: gang.placement for gang in today.gangs if gang.name in hit}
        view = self.view({name: (_STATES[one.fate], ran[name]) for name, one in hit.items()})
        nodes, gangs = self._nodes, self._gangs
        outages = {nodes[name]: "drained" for name in result.drained}
        outages |= {nodes[name]: "failed" for name in result.failed}
        displaced = [
            DisplacedView(gangs[name], one.gpus, one.cause, None, _listed(one.from_), _listed(one.to))
            for name, one in hit.items()
        ]
        struck = {one.gang for one in displaced}
        versus = {
            "Starts here, and not today": result.now_starting,
            "Waits here, and not today": result.now_waiting,
        }
        return replace(
            view,
            name=result.name,
            changes=changes(result),
            answer=replace(view.answer, aside=counted_apart(result)),
            closed=tuple((dict(view.closed) | outages).items()),
            displaced=(*displaced, *(one for one in view.displaced if one.gang not in struck)),
            versus=tuple((label, tuple(gangs[n] for n in names)) for label, names in versus.items() if names),
        )

    def _facts(self, facts: Iterable[tuple[str, str]]) -> tuple[int, ...]:
        return tuple(self._lists.facts[fact] for fact in facts)

    def _gang(self, gang: Gang, state: GangState, before: Pods) -> GangView:
        after = None if state == "runs" else self._placement(gang, self._outcome.after(gang.name))
        facts = self._facts(_gang_facts(gang))
        roles = tuple(RoleView(r.name, r.replicas, from_thousandths(r.milli_gpus)) for r in gang.roles)
        return GangView(gang.name, state, gang.queue, roles, facts, self._placement(gang, before), after)

    def _placement(self, gang: Gang, pods: Pods) -> PlacementView | None:
        if not pods:
            return None
        found = look_up(gang, pods, self._cluster.sites)
        crossed, excess = hops(self._cluster, found)
        roles = {role.name: position for position, role in enumerate(gang.roles)}
        ranks = tuple(
            (roles[pod.role], pod.index, self._nodes[pod.node], self._devices_of(pod))
            for pod in in_rank_order(gang, pods)
            if pod.node in self._nodes
        )
        return PlacementView(ranks, from_thousandths(found.gpus), crossed, sum(excess))

    def _devices_of(self, pod: Pod) -> tuple[int, ...]:
        known = self._devices[self._cluster.sites[pod.node].layout]
        names = {*pod.gpus, *pod.nics}.union(*pod.devices.values())
        return tuple(sorted(known[name] for name in names if name in known))

    def _waits(self) -> Iterator[WaitView]:
        whys = {one.gang: one.message or one.reason for one in self._outcome.plan.unplaced}
        ahead = {one.gang: _outlook(one) for one in self._outcome.plan.reservations if one.nodes}
        for name, position in self._gangs.items():
            if name in whys or _state_of(self._outcome, name) == "waits":
                why = self._lists.reasons[whys.get(name) or "the plan gives no reason"]
                yield WaitView(position, from_thousandths(self._outcome.need(name)), why, ahead.get(name, ""))

    def _evicted(self, eviction: Eviction) -> DisplacedView:
        stopped = self._outcome.stopped(eviction)
        return DisplacedView(
            gang=self._gangs[eviction.gang],
            gpus=from_thousandths(self._outcome.milli_gpus(eviction.gang, stopped)),
            cause=eviction.action,
            helps=self._gangs[eviction.for_],
            source=_listed(pod.node for pod in stopped),
            target=_listed(pod.node for pod in eviction.pods if eviction.action == "move"),
        )


def _listed(nodes: Iterable[str]) -> str:
    return named(nodes)(_NODE_LIST_WIDTH)


def _outlook(reservation: Reservation) -> str:
    nodes = _listed(reservation.nodes)
    if reservation.starts_in is None:
        return f"Reserved for it: {nodes}"
    return f"Expected to start {moment(None, reservation.starts_in)}, on {nodes}"


def _state_of(outcome: Outcome, name: str) -> GangState:
    if name in outcome.evicted:
        if outcome.evicted[name].action == "move":
            return "moves"
        return "shrinks" if outcome.after(name) else "stops"
    held = outcome.held(name)
    broken = outcome.lacking(name, held)
    if name not in outcome.placed:
        return "waits" if broken else "runs"
    if not outcome.gangs[name].placement:
        return "starts"
    return "mended" if broken else "grows"


def _gang_facts(gang: Gang) -> Iterator[tuple[str, str]]:
    if gang.priority:
        yield "priority", str(gang.priority)
    if gang.waited:
        yield "waited", duration(gang.waited)
    if gang.topology.required:
        yield "requires", f"one {gang.topology.required}"
    if gang.topology.preferred:
        yield "prefers", f"one {gang.topology.preferred}"
    for role in gang.roles:
        for rule in role.slices:
            yield "slices", f"{rule.size} of {role.name} to a {rule.required or rule.preferred}"
    if ways := ["preempted"] * gang.preemptible + ["moved"] * gang.movable:
        yield "may be", " or ".join(ways)
