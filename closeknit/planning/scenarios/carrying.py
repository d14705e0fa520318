"""What holds of one round's plan in another round."""

from collections.abc import Container

from closeknit.adapters.outcome import Outcome
from closeknit.models import Plan, Round
from closeknit.planning.explain.alone import content
from closeknit.planning.workbench import Workbench
from closeknit.solver.alone import outlook
from closeknit.solver.goal import Costs, Goal
from closeknit.solver.greedy.filler import Filler
from closeknit.solver.greedy.search import fill_up
from closeknit.solver.ledger import Ledger
from closeknit.solver.plans import Plans
from closeknit.solver.ranks import draft_of


class Carrier:
    """Into one round."""

    def __init__(self, workbench: Workbench, round: Round) -> None:
        self._workbench, self._round = workbench, round
        solver = workbench.following(round)
        self._judge, self._indexer = solver.judge(), solver.indexer()
        self._goal = Goal(self._indexer.index, fit=False)

    def costs(self, plan: Plan) -> Costs:
        """Once every gang that still fits is added. It takes a fraction of the time of a solve."""
        ledger = Ledger(self._indexer.index, draft_of(self._indexer, plan))
        fill_up(ledger, self._goal.gangs)
        return self._goal.costs(ledger)

    def patched(self, plan: Plan, changed: Container[str], effort: int) -> Plan | None:
        """Keeps what holds, and solves only for the room that is left. It has the cheap bounds alone."""
        kept = self._holding(plan, changed)
        if not kept.placements:
            return None
        outcome, gangs = Outcome(self._round, kept), []
        for gang in self._round.gangs:
            if gang.name not in outcome.placed and gang.name not in outcome.evicted:
                gangs.append(gang)
            elif pods := outcome.after(gang.name):
                gangs.append(content(gang, pods).model_copy(update={"ran_for": 0}))
        rest = self._workbench.solve(self._round.model_copy(update={"gangs": tuple(gangs)}), effort=effort)
        both = Plan(placements=rest.placements + kept.placements, evictions=rest.evictions + kept.evictions)
        empty = Ledger(self._indexer.index)
        plans = Plans(self._indexer, self._judge, empty, self._goal)
        ledger = plans.finish(draft_of(self._indexer, both), empty)
        cheap = outlook(empty, self._goal, ledger.draft, self._goal.costs(ledger))
        if (verified := plans.verify(ledger)) is None:
            return None
        return plans.plan(verified, verified.verdict.score, cheap.most_gpus, cheap.bounds, True)

    def _holding(self, plan: Plan, changed: Container[str]) -> Plan:
        """Gangs that have changed, and find no room beside the plan, take it from those of a later turn."""
        index, members = self._indexer.index, self._indexer.index.gangs
        draft = draft_of(self._indexer, plan)
        ledger = Ledger(index, draft)
        last = max((members[gang].turn for gang in ledger.draft if members[gang].shape), default=None)
        ahead = [
            gang
            for gang in self._goal.gangs
            if members[gang].name in changed and gang not in ledger.draft
            if last and members[gang].turn < last
        ]
        Filler(ledger).fill(ahead, extras=False)
        if any(gang not in ledger.draft for gang in ahead):
            ledger = Ledger(index)
            Filler(ledger).fill(ahead, extras=False)
            ledger.apply_what_holds(draft)
        names = {members[gang].name for gang, change in draft.items() if ledger.draft.get(gang) == change}
        return Plan(
            placements=tuple(one for one in plan.placements if one.gang in names),
            evictions=tuple(one for one in plan.evictions if one.gang in names),
        )
