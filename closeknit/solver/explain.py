"""Why a gang waits: the first true reason, with numbers and a remedy, cheap enough for every gang."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from functools import cached_property
from itertools import islice

import numpy as np

from closeknit.models import Unplaced
from closeknit.solver.greedy.best_fit import best_fit
from closeknit.solver.index import Member
from closeknit.solver.indexing.indexer import Indexer
from closeknit.solver.ledger import Ledger
from closeknit.solver.rules import maintenance, reservations
from closeknit.solver.rules.preemption import may_preempt
from closeknit.solver.shapes import Change, Shape, Way
from closeknit.solver.shortage import Reason, Shortage, some, span
from closeknit.solver.state.fits import may_fit
from closeknit.solver.ways import loosest, ways


class Explainer:
    def __init__(self, indexer: Indexer, before: Ledger, after: Ledger) -> None:
        """The ledgers are the cluster without the plan, and with it."""
        self._indexer, self._before, self._after, self._index = indexer, before, after, after.index
        self._shortage = Shortage(indexer)
        self._blank: Ledger | None = None
        self._known: dict[Hashable, Reason] = {}

    def unplaced(self, number: int) -> Unplaced:
        gang, member, after = self._indexer.gangs[number], self._index.gangs[number], self._after
        own = (
            member.held
            or after.holds
            or self._index.asks(number).most_excess is not None
            or gang.topology.patience
        )
        key = number if own else (member.shape, *(role.name for role in gang.roles))
        if key not in self._known:
            self._known[key] = self._reason(number, self._index.asks(number))
        reason, message = self._known[key]
        if number in after.evicted and member.state == "overdue":
            message += f". It has been broken for {span(member.waited)}, so its pods are released"
        if reserved := [held.nodes for held in reservations.in_force(after) if held.gang == number]:
            message += f". {some(int(np.logical_or.reduce(reserved).sum()), 'node')} reserved for it"
        return Unplaced(gang=gang.name, reason=reason, message=message)

    def _reason(self, number: int, shape: Shape) -> Reason:
        tree, shortage, gang = self._index.tree, self._shortage, self._indexer.gangs[number]
        way = loosest(tree, shape)
        patient = self._patience(number, shape)
        if not may_fit(self._before, way):
            self._blank = self._blank or Ledger(self._index, blank=True)
            if not may_fit(self._blank, way):
                reason, message = shortage.no_node(gang, shape) or shortage.no_room(self._blank, way)
                if not (patient and reason == "topology"):
                    where = ", even on the empty cluster"
                    if maintenance.closing(self._indexer.round, gang):
                        where += " less the nodes that go into maintenance before it ends"
                    return reason, message + where * (reason in ("capacity", "topology"))
            return self._with_remedy(number, shortage.no_room(self._before, way), patient)
        if refusal := self._after.rules_out(shape, way):
            return "quota", refusal.message
        if found := self._reserved(number, shape, way):
            return found
        if not may_fit(self._after, way):
            reason, message = shortage.no_room(self._after, way, self._winners(number, way))
            return self._with_remedy(number, (reason, message), patient)
        if lack := shortage.no_room_aside(self._before, shape, way):
            return "topology", lack + self._no_victims(number)
        if lack := shortage.no_room_aside(self._after, shape, way):
            return "topology", lack + self._winners(number, way)
        return self._refused(number, shape, way, patient)

    def _patience(self, number: int, shape: Shape) -> str:
        left = self._index.gangs[number].patience
        return f"it takes a worse place in {span(left)}" if left else ""

    def _with_remedy(self, number: int, found: Reason, patient: str) -> Reason:
        reason, message = found
        topology = self._indexer.gangs[number].topology
        if patient and reason == "topology" and topology.preferred not in (None, topology.required):
            return "patience", f"{message}; {patient}"
        return reason, message + self._no_victims(number)

    @cached_property
    def _preemptible(self) -> list[tuple[Member, int]]:
        """Of those that the plan leaves alone: one of each rank, and the GPUs of all like it."""
        alike = defaultdict(list)
        for gang, one in enumerate(self._index.gangs):
            if one.preemptible and gang not in self._after.draft:
                alike[one.rank].append(one)
        return [(members[0], sum(one.milli for one in members)) for members in alike.values()]

    @cached_property
    def _protected(self) -> Counter[tuple[int, bool]]:
        """The GPUs of the running gangs that no plan may preempt, by priority and by `preemptible`."""
        gpus, standings = Counter[tuple[int, bool]](), self._indexer.standing.gangs
        for gang in self._indexer.round.gangs:
            own = standings[gang.name]
            if own.held_gpus and not (gang.preemptible and own.seasoned):
                gpus[gang.priority, gang.preemptible] += own.held_gpus
        return gpus

    @cached_property
    def _min_runtimes(self) -> set[tuple[int, float]]:
        """With their priorities, of the preemptible gangs that have not reached theirs."""
        round, standings = self._indexer.round, self._indexer.standing.gangs
        young = (one for one in round.gangs if one.preemptible and not standings[one.name].seasoned)
        return {(one.priority, round.options.min_runtime_of(one)) for one in young}

    def _no_victims(self, number: int) -> str:
        """Why the running gangs do not make room for it, if there are any that might."""
        member, gang = self._index.gangs[number], self._indexer.gangs[number]
        if member.backs_off:
            return "; it has just been evicted, and evicts nobody yet"
        gpus = sum(milli for one, milli in self._preemptible if may_preempt(self._index, member, one))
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

    def _winners(self, number: int, way: Way) -> str:
        """Who took the room."""
        index, useful = self._index, self._before.slots(way.lots[0].kind) > 0
        took = [
            g
            for g, change in islice(self._after.draft.items(), 400)
            if any(useful[node] for _, node, _ in change.pods)
        ]
        if len(self._after.draft) > 400 or not took:
            return " once the others have started"
        first = [gang for gang in took if index.gangs[gang].turn < index.gangs[number].turn]
        names = ", ".join(index.gangs[gang].name for gang in (first or took)[:2])
        more = (
            f" and {len(took) - len((first or took)[:2]):,} more"
            if len(took) > len((first or took)[:2])
            else ""
        )
        return f" once {names}{more} {'has' if len(took) == 1 else 'have'} started" + (
            ", ahead of it" if first == took else ""
        )

    def _reserved(self, number: int, shape: Shape, way: Way) -> Reason | None:
        """If it would fit, before or after the others start, only on nodes that are reserved."""
        index = self._index
        for held in reservations.in_force(self._after):
            for ledger in (
                (self._before, self._after) if reservations.keeps_out(index, held, number, number) else ()
            ):
                if (
                    way.walked
                    and any(best_fit(ledger, shape, way))
                    and not any(best_fit(ledger, shape, way, ~held.nodes))
                ):
                    nodes, holder = some(int(held.nodes.sum()), "node"), index.gangs[held.gang].name
                    ends = f", which only gangs that end within {span(held.horizon)} may use" * (
                        held.horizon > 0
                    )
                    return "reservation", f"its room is in the {nodes} reserved for {holder}{ends}"
        return None

    def _refused(self, number: int, shape: Shape, way: Way, patient: str) -> Reason:
        """There is room, so some rule is in the way. Ask the ledger which."""
        after, index = self._after, self._index
        confined = [
            one
            for one in ways(index.tree, shape)
            if all(lot.kind.model is not None for lot in one.lots[: one.walked])
        ]
        for one in confined:
            if may_fit(after, one) and (refusal := after.rules_out(shape, one)):
                return "quota", refusal.message
        for pods in (
            islice(best_fit(after, shape, way), 1) if way.walked and number not in after.draft else ()
        ):
            mark = after.mark()
            refusal = after.apply({number: Change(pods)})
            after.undo(mark)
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
