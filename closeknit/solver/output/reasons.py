"""Why a gang waits: the first true reason, with numbers and a remedy, cheap enough for every gang."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from functools import cached_property
from itertools import islice

import numpy as np

from closeknit.models import Unplaced
from closeknit.solver.build.builder import ProblemBuilder
from closeknit.solver.construct.best_fit import best_fit
from closeknit.solver.output.shortage import Reason, Shortage, some, span
from closeknit.solver.problem.data import GangData
from closeknit.solver.problem.modes import loosest, modes
from closeknit.solver.problem.specs import Change, GangSpec, Mode
from closeknit.solver.rules import reservations
from closeknit.solver.rules.nodes import closing_windows
from closeknit.solver.rules.preemption import may_preempt
from closeknit.solver.solution.solution import Solution
from closeknit.solver.state.fits import may_fit


class Reasons:
    def __init__(self, builder: ProblemBuilder, before: Solution, after: Solution) -> None:
        """The ledgers are the cluster without the plan, and with it."""
        self._builder, self._before, self._after, self._problem = builder, before, after, after.problem
        self._shortage = Shortage(builder)
        self._blank: Solution | None = None
        self._known: dict[Hashable, Reason] = {}

    def unplaced(self, number: int) -> Unplaced:
        gang, data, after = self._builder.gangs[number], self._problem.gangs[number], self._after
        own = (
            data.held
            or after.reservations
            or self._problem.spec_of(number).max_excess is not None
            or gang.topology.patience
        )
        key = number if own else (data.spec, *(role.name for role in gang.roles))
        if key not in self._known:
            self._known[key] = self._reason(number, self._problem.spec_of(number))
        reason, message = self._known[key]
        if number in after.evicted and data.state == "overdue":
            message += f". It has been broken for {span(data.waited)}, so its pods are released"
        if reserved := [held.nodes for held in reservations.in_force(after) if held.gang == number]:
            message += f". {some(int(np.logical_or.reduce(reserved).sum()), 'node')} reserved for it"
        return Unplaced(gang=gang.name, reason=reason, message=message)

    def _reason(self, number: int, spec: GangSpec) -> Reason:
        tree, shortage, gang = self._problem.tree, self._shortage, self._builder.gangs[number]
        mode = loosest(tree, spec)
        patient = self._patience(number, spec)
        if not may_fit(self._before, mode):
            self._blank = self._blank or Solution(self._problem, blank=True)
            if not may_fit(self._blank, mode):
                reason, message = shortage.no_node(gang, spec) or shortage.no_room(self._blank, mode)
                if not (patient and reason == "topology"):
                    where = ", even on the empty cluster"
                    if closing_windows(self._builder.round, gang):
                        where += " less the nodes that go into maintenance before it ends"
                    return reason, message + where * (reason in ("capacity", "topology"))
            return self._with_remedy(number, shortage.no_room(self._before, mode), patient)
        if refusal := self._after.rules_out(spec, mode):
            return "quota", refusal.message
        if found := self._reserved(number, spec, mode):
            return found
        if not may_fit(self._after, mode):
            reason, message = shortage.no_room(self._after, mode, self._winners(number, mode))
            return self._with_remedy(number, (reason, message), patient)
        if lack := shortage.no_room_aside(self._before, spec, mode):
            return "topology", lack + self._no_victims(number)
        if lack := shortage.no_room_aside(self._after, spec, mode):
            return "topology", lack + self._winners(number, mode)
        return self._refused(number, spec, mode, patient)

    def _patience(self, number: int, spec: GangSpec) -> str:
        left = self._problem.gangs[number].patience
        return f"it takes a worse place in {span(left)}" if left else ""

    def _with_remedy(self, number: int, found: Reason, patient: str) -> Reason:
        reason, message = found
        topology = self._builder.gangs[number].topology
        if patient and reason == "topology" and topology.preferred not in (None, topology.required):
            return "patience", f"{message}; {patient}"
        return reason, message + self._no_victims(number)

    @cached_property
    def _preemptible(self) -> list[tuple[GangData, int]]:
        """Of those that the plan leaves alone: one of each rank, and the GPUs of all like it."""
        alike = defaultdict(list)
        for gang, one in enumerate(self._problem.gangs):
            if one.preemptible and gang not in self._after.decisions:
                alike[one.rank].append(one)
        return [(gang_data[0], sum(one.milli for one in gang_data)) for gang_data in alike.values()]

    @cached_property
    def _protected(self) -> Counter[tuple[int, bool]]:
        """The GPUs of the running gangs that no plan may preempt, by priority and by `preemptible`."""
        gpus, standings = Counter[tuple[int, bool]](), self._builder.standing.gangs
        for gang in self._builder.round.gangs:
            own = standings[gang.name]
            if own.held_gpus and not (gang.preemptible and own.seasoned):
                gpus[gang.priority, gang.preemptible] += own.held_gpus
        return gpus

    @cached_property
    def _min_runtimes(self) -> set[tuple[int, float]]:
        """With their priorities, of the preemptible gangs that have not reached theirs."""
        round, standings = self._builder.round, self._builder.standing.gangs
        young = (one for one in round.gangs if one.preemptible and not standings[one.name].seasoned)
        return {(one.priority, round.options.min_runtime_of(one)) for one in young}

    def _no_victims(self, number: int) -> str:
        """Why the running gangs do not make room for it, if there are any that might."""
        data, gang = self._problem.gangs[number], self._builder.gangs[number]
        if data.backs_off:
            return "; it has just been evicted, and evicts nobody yet"
        gpus = sum(milli for one, milli in self._preemptible if may_preempt(self._problem, data, one))
        causes = [
            f"no way was found to make room from the {some(gpus / 1000, 'GPU')} that it may preempt"
        ] * bool(gpus)
        runtime = span(max((own for at, own in self._min_runtimes if at < gang.priority), default=0))
        for yields, why in ((False, "not preemptible"), (True, f"within minRuntime, {runtime}")):
            lower = (n for (at, own), n in self._protected.items() if at < gang.priority and own == yields)
            if gang.preempts and (milli := sum(lower)):
                causes.append(f"the gangs of lower priority on {some(milli / 1000, 'GPU')} are {why}")
        if self._preemptible and not causes:
            causes.append("it may preempt no running gang")
        return "".join(f"; {cause}" for cause in causes)

    def _winners(self, number: int, mode: Mode) -> str:
        """Who took the room."""
        problem, useful = self._problem, self._before.slots(mode.demands[0].pod_type) > 0
        took = [
            g
            for g, change in islice(self._after.decisions.items(), 400)
            if any(useful[node] for _, node, _ in change.pods)
        ]
        if len(self._after.decisions) > 400 or not took:
            return " once the others have started"
        first = [gang for gang in took if problem.gangs[gang].turn < problem.gangs[number].turn]
        names = ", ".join(problem.gangs[gang].name for gang in (first or took)[:2])
        more = (
            f" and {len(took) - len((first or took)[:2]):,} more"
            if len(took) > len((first or took)[:2])
            else ""
        )
        return f" once {names}{more} {'has' if len(took) == 1 else 'have'} started" + (
            ", ahead of it" if first == took else ""
        )

    def _reserved(self, number: int, spec: GangSpec, mode: Mode) -> Reason | None:
        """If it would fit, before or after the others start, only on nodes that are reserved."""
        problem = self._problem
        for held in reservations.in_force(self._after):
            for solution in (
                (self._before, self._after) if reservations.keeps_out(problem, held, number, number) else ()
            ):
                if (
                    mode.networked
                    and any(best_fit(solution, spec, mode))
                    and not any(best_fit(solution, spec, mode, ~held.nodes))
                ):
                    nodes, holder = some(int(held.nodes.sum()), "node"), problem.gangs[held.gang].name
                    ends = f", which only gangs that end within {span(held.horizon)} may use" * (
                        held.horizon > 0
                    )
                    return "reservation", f"its room is in the {nodes} reserved for {holder}{ends}"
        return None

    def _refused(self, number: int, spec: GangSpec, mode: Mode, patient: str) -> Reason:
        """There is room, so some rule is in the way. Ask the ledger which."""
        after, problem = self._after, self._problem
        confined = [
            one
            for one in modes(problem.tree, spec)
            if all(demand.pod_type.model is not None for demand in one.demands[: one.networked])
        ]
        for one in confined:
            if may_fit(after, one) and (refusal := after.rules_out(spec, one)):
                return "quota", refusal.message
        for pods in (
            islice(best_fit(after, spec, mode), 1) if mode.networked and number not in after.decisions else ()
        ):
            checkpoint = after.checkpoint()
            refusal = after.apply({number: Change(pods)})
            after.rollback(checkpoint)
            if refusal and refusal.rule == "patience":
                return "patience", f"{refusal.message}; {patient}"
            if refusal:
                found = (
                    f"there is room for its {some(len(pods), 'pod')}, but none was found that keeps its rules"
                )
                return _REASONS.get(refusal.rule, refusal.rule), f"{found}: at the best, {refusal.message}"
        return "rules", "each of its roles has room, but no place was found for all together under its rules"


_REASONS = {
    **dict.fromkeys(["levels", "slices"], "topology"),
    **dict.fromkeys(["models", "rails", "requests", "locality"], "devices"),
    "anti_affinity": "antiAffinity",
    "flavors": "quota",
    "limits": "quota",
    "reservations": "reservation",
}
