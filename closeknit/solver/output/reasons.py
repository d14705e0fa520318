"""Why a gang waits: the first true reason, with numbers and a remedy, cheap enough for every gang."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from itertools import islice

import numpy as np

from closeknit.check.rules import CHECKS
from closeknit.models import Unplaced
from closeknit.models.reason_codes import REASONS
from closeknit.models.reasons import Cause, cause
from closeknit.models.units import from_thousandths
from closeknit.solver.build.builder import ProblemBuilder
from closeknit.solver.construct.best_fit import best_fit
from closeknit.solver.output.aside import set_aside_from
from closeknit.solver.output.min_runtime import YoungVictims
from closeknit.solver.output.shortage import Reason, Shortage
from closeknit.solver.problem.data import GangData
from closeknit.solver.problem.modes import loosest, modes
from closeknit.solver.problem.specs import Change, GangSpec, Mode
from closeknit.solver.rules import reservations
from closeknit.solver.rules.nodes import closing_windows
from closeknit.solver.rules.preemption import may_preempt
from closeknit.solver.rules.rule import Refusal
from closeknit.solver.solution.solution import Solution
from closeknit.solver.state.fits import may_fit


class Reasons:
    def __init__(self, builder: ProblemBuilder, before: Solution, after: Solution) -> None:
        """The solutions are the cluster without the plan, and with it."""
        self._builder, self._before, self._after, self._problem = builder, before, after, after.problem
        self._shortage = Shortage(builder)
        self._blank: Solution | None = None
        self._known: dict[Hashable, Unplaced] = {}

    def unplaced(self, candidates: Iterable[int]) -> Iterator[Unplaced]:
        """Those of these gangs that still wait or are broken, then the gangs on hold."""
        decisions, waiting = self._after.decisions, dict[int, Unplaced]()
        for number in candidates:
            change = decisions.get(number)
            if self._problem.gangs[number].state != "running" and not (change and change.pods):
                waiting[number] = self._unplaced(number)
        short = (at for at, why in waiting.items() if at not in decisions and _evictions_may_help(why))
        for number, until in YoungVictims(self._builder, self._after).holding_back(short).items():
            why = waiting[number]
            waiting[number] = Unplaced.because(why.gang, "minRuntime", [*why.causes, *until])
        yield from waiting.values()
        for gang in self._builder.round.gangs:
            if gang.hold and self._builder.standing.gangs[gang.name].state != "running":
                faults = [
                    cause("invalid", error=one.code, path=one.path or "", detail=one.cause)
                    for one in gang.faults
                ]
                reason = "invalid" if faults else "hold"
                yield Unplaced.because(gang.name, reason, faults or [cause("hold", detail=gang.hold)])

    def _unplaced(self, number: int) -> Unplaced:
        gang, data, after = self._builder.gangs[number], self._problem.gangs[number], self._after
        spec = self._problem.spec_of(number)
        own = [held for held in after.reservations if held.gang == number]
        is_own = data.held or own or spec.max_excess is not None or gang.topology.patience
        in_time = [reservations.ends_in_time(held, data) for held in after.reservations]
        key = (
            number
            if is_own
            else (data.spec, data.turn if in_time else None, *in_time, *(role.name for role in gang.roles))
        )
        if key not in self._known:
            if tighter := next((held for held in own if held.max_excess is not None and held.start), None):
                reason, causes = "patience", [cause("tighterPlace", hops=tighter.max_excess or 0)]
            else:
                reason, causes = self._set_aside(number, spec) or self._reason(number, spec)
            if number in after.evicted and data.state == "overdue":
                causes.append(cause("released", seconds=data.waited))
            if held := min(own, key=lambda held: held.kind == "fallback", default=None):
                causes.append(cause("reserved", nodes=int(held.nodes.sum())))
                causes += [cause("expectedStart", seconds=held.start)] * (0 < held.start < math.inf)
            self._known[key] = Unplaced.because(gang.name, reason, causes)
        return self._known[key].replace(gang=gang.name)

    def _set_aside(self, number: int, spec: GangSpec) -> Reason | None:
        """What it lacks is told of the whole cluster, unless all that it lacks is set aside."""
        gang, tree, after = self._builder.gangs[number], self._problem.tree, self._after
        if not self._builder.standing.aside.barred(gang.name) or may_fit(after, loosest(tree, spec)):
            return None
        mode = loosest(tree, unbarred := self._builder.with_nothing_aside(number))
        if not may_fit(after, mode):
            return self._reason(number, unbarred)
        return set_aside_from(self._builder, gang, after.slots(mode.demands[0].pod_type) > 0)

    def _reason(self, number: int, spec: GangSpec) -> Reason:
        shortage, gang = self._shortage, self._builder.gangs[number]
        mode = loosest(self._problem.tree, spec)
        if not may_fit(self._before, mode):
            self._blank = self._blank or Solution(self._problem, blank=True)
            if not may_fit(self._blank, mode):
                reason, causes = shortage.no_node(gang, spec) or shortage.no_room(self._blank, mode)
                if reason in ("capacity", "topology"):
                    causes.append(cause("evenIfEmpty"))
                    causes += [cause("lessMaintenance")] * bool(closing_windows(self._builder.round, gang))
                if not (reason == "topology" and self._patience(number)):
                    return reason, causes
            reason, causes = shortage.no_room(self._before, mode)
            left = [] if may_fit(self._after, mode) else shortage.no_room(self._after, mode)[1]
            return self._with_remedy(number, reason, self._as_left(number, mode, causes, left))
        if refusal := self._after.rules_out(spec, mode):
            return _reason_for(refusal), [_refused_by(refusal)]
        if reserved := self._reserved(number, spec, mode):
            return "reservation", reserved
        if not may_fit(self._after, mode):
            reason, causes = shortage.no_room(self._after, mode)
            return self._with_remedy(number, reason, causes + self._winners(number, mode))
        if lack := shortage.no_room_aside(self._before, spec, mode):
            left = shortage.no_room_aside(self._after, spec, mode)
            return "topology", self._as_left(number, mode, lack, left) + self._no_victims(number)
        if lack := shortage.no_room_aside(self._after, spec, mode):
            return "topology", lack + self._winners(number, mode)
        return self._refused(number, spec, mode)

    def _as_left(self, number: int, mode: Mode, before: list[Cause], after: list[Cause]) -> list[Cause]:
        """For a gang that did not fit before the plan. A reader sees the cluster as the plan leaves it."""
        if after == before:
            return before
        if not after:
            return [*before, cause("beforePlan")]
        winners = [one for one in self._winners(number, mode) if one.code != "ahead"]
        levels = (one.values["level"] for one in before if one.code in ("noDomain", "noSideDomain"))
        return [*after, *winners, cause("shortBefore", level=next(levels, ""))]

    def _patience(self, number: int) -> list[Cause]:
        left = self._problem.gangs[number].patience
        return [cause("patient", seconds=left)] if left else []

    def _with_remedy(self, number: int, reason: str, causes: list[Cause]) -> Reason:
        topology, patient = self._builder.gangs[number].topology, self._patience(number)
        if patient and reason == "topology" and topology.preferred not in (None, topology.required):
            return "patience", causes + patient
        return reason, causes + self._no_victims(number)

    @cached_property
    def _preemptible(self) -> list[tuple[GangData, int]]:
        """Of those that the plan leaves alone: one of each rank, and the GPUs of all like it."""
        alike = defaultdict(list)
        for gang, one in enumerate(self._problem.gangs):
            if one.preemptible and gang not in self._after.decisions:
                alike[one.rank].append(one)
        return [(gangs[0], sum(one.milli for one in gangs)) for gangs in alike.values()]

    @cached_property
    def _protected(self) -> Counter[tuple[int, bool]]:
        """The GPUs of the running gangs that no plan may preempt, by priority and by `preemptible`."""
        gpus, standings = Counter[tuple[int, bool]](), self._builder.standing.gangs
        for gang in self._builder.round.gangs:
            own = standings[gang.name]
            if own.held_gpus and not (gang.preemptible and own.past_min_runtime):
                gpus[gang.priority, gang.preemptible] += own.held_gpus
        return gpus

    @cached_property
    def _min_runtimes(self) -> set[tuple[int, float]]:
        """With their priorities, of the preemptible gangs that have not reached theirs."""
        round, standings = self._builder.round, self._builder.standing.gangs
        young = (one for one in round.gangs if one.preemptible and not standings[one.name].past_min_runtime)
        return {(one.priority, round.options.min_runtime_of(one)) for one in young}

    def _no_victims(self, number: int) -> list[Cause]:
        """Why the running gangs do not make room for it, if there are any that might."""
        data, gang = self._problem.gangs[number], self._builder.gangs[number]
        if data.backs_off:
            return [cause("backsOff")]
        causes, lower = [], Counter[bool]()
        if milli := sum(milli for one, milli in self._preemptible if may_preempt(self._problem, data, one)):
            causes.append(cause("victimsOfNoUse", gpus=from_thousandths(milli)))
        for (priority, preemptible), milli in self._protected.items():
            lower[preemptible] += milli * (gang.preempts and priority < gang.priority)
        if lower[False]:
            causes.append(cause("notPreemptible", gpus=from_thousandths(lower[False])))
        if lower[True]:
            runtime = max(seconds for priority, seconds in self._min_runtimes if priority < gang.priority)
            causes.append(cause("withinMinRuntime", gpus=from_thousandths(lower[True]), seconds=runtime))
        return causes or [cause("noVictims")] * bool(self._preemptible)

    def _winners(self, number: int, mode: Mode) -> list[Cause]:
        """Who took the room."""
        gangs, useful = self._problem.gangs, self._before.slots(mode.demands[0].pod_type) > 0
        changes = self._after.decisions.items() if len(self._after.decisions) <= 400 else ()
        took = [gang for gang, change in changes if any(useful[node] for _, node, _ in change.pods)]
        if not took:
            return [cause("othersStarted")]
        first = [gang for gang in took if gangs[gang].turn < gangs[number].turn]
        names = tuple(gangs[gang].name for gang in (first or took)[:2])
        started = cause("started", gangs=names, others=len(took) - len(names))
        return [started, cause("ahead")] if first == took else [started]

    def _reserved(self, number: int, spec: GangSpec, mode: Mode) -> list[Cause]:
        """If it would fit, before or after the others start, only on nodes that are reserved."""
        problem, in_force = self._problem, reservations.in_force(self._after) if mode.networked else ()
        barring = [held for held in in_force if reservations.keeps_out(problem, held, number, number)]
        others = ~np.logical_or.reduce([held.nodes for held in barring])
        for solution in (self._before, self._after) if barring else ():
            if (pods := next(best_fit(solution, spec, mode), ())) and not any(
                best_fit(solution, spec, mode, others)
            ):
                held = max(barring, key=lambda held: sum(held.nodes[node] for _, node, _ in pods))
                holder = problem.gangs[held.gang].name
                causes = [cause("reservedForAnother", nodes=int(held.nodes.sum()), gang=holder)]
                return causes + [cause("backfill", seconds=held.horizon)] * (held.horizon > 0)
        return []

    def _refused(self, number: int, spec: GangSpec, mode: Mode) -> Reason:
        """There is room, so some rule is in the way. Try the best place to learn which."""
        after = self._after
        gates = {
            one: after.rules_out(spec, one)
            for one in modes(self._problem.tree, spec)
            if all(demand.pod_type.model is not None for demand in one.demands[: one.networked])
            and may_fit(after, one)
        }
        if refusals := list(filter(None, gates.values())):
            if len(refusals) == len(gates):
                return _reason_for(refusals[0]), [_refused_by(refusals[0])]
            mode = next(one for one in reversed(gates) if not gates[one])  # on a model that is left to it
        can_try = mode.networked and number not in after.decisions
        for pods in islice(best_fit(after, spec, mode), 1) if can_try else ():
            checkpoint = after.checkpoint()
            refusal = after.apply({number: Change(pods)})
            after.rollback(checkpoint)
            if refusal and refusal.rule == "patience":
                return "patience", [_refused_by(refusal), *self._patience(number)]
            if refusal:
                causes = [cause("roomBreaksRules", pods=len(pods)), _refused_by(refusal)]
                return _reason_for(refusal), causes
        return "rules", [cause("noJointPlace")]


def _evictions_may_help(why: Unplaced) -> bool:
    """Not a gang that fits nowhere. One that has room, and waits its turn, has more than one way to start."""
    has_room = why.reason in ("patience", "reservation", "restart", "spares")
    return not has_room and why.reason != "nodes" and all(one.code != "evenIfEmpty" for one in why.causes)


def _reason_for(refusal: Refusal) -> str:
    """A user's rule is named by its cause alone, since reasons are a closed set."""
    reason = _OF_RULES.get(refusal.rule, refusal.rule)
    return reason if refusal.rule in CHECKS and reason in REASONS else "rules"


def _refused_by(refusal: Refusal) -> Cause:
    return cause("refused", rule=refusal.rule, detail=refusal.message)


_OF_RULES = {
    **dict.fromkeys(["levels", "slices"], "topology"),
    **dict.fromkeys(["models", "rails", "requests", "locality"], "devices"),
    "anti_affinity": "antiAffinity",
    "flavors": "quota",
    "limits": "quota",
    "reservations": "reservation",
}
