"""From drafts to verified plans. Nothing leaves the solver without passing through here."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from closeknit.check import Judge, Verdict
from closeknit.models import Plan, Score, Status
from closeknit.solver.explain import Explainer
from closeknit.solver.goal import Bound, Goal
from closeknit.solver.greedy.reserve import settle
from closeknit.solver.greedy.search import fill_up, keep_room_of_the_patient
from closeknit.solver.handover import handed_over
from closeknit.solver.indexing.indexer import Indexer
from closeknit.solver.ledger import Ledger
from closeknit.solver.ranks import ranked
from closeknit.solver.rules import hold
from closeknit.solver.shapes import Draft
from closeknit.solver.state.losses import left_nodes
from closeknit.solver.summary import summary

log = logging.getLogger("closeknit")


@dataclass(frozen=True)
class Verified:
    ledger: Ledger
    plan: Plan
    verdict: Verdict


class Plans:
    def __init__(self, indexer: Indexer, judge: Judge, empty: Ledger, goal: Goal) -> None:
        self._indexer, self._judge, self._empty, self._goal = indexer, judge, empty, goal
        self.warnings: list[str] = []

    def finish(self, draft: Draft, greedy: Ledger) -> Ledger:
        """Book a search's draft, start any gang that still fits, and see that the right gang reserves."""
        ledger, gangs = Ledger(self._empty.index, draft), self._goal.gangs
        ledger.wasted = greedy.wasted
        mark, before = ledger.mark(), self._goal.costs(ledger) if ledger.watchers else None
        fill_up(ledger, gangs)
        if before and self._goal.costs(ledger) > before:  # it broke an earlier gang's soft affinity
            ledger.undo(mark)
        if settle(ledger, gangs, {held.gang for held in self._indexer.index.holds}):
            fill_up(ledger, gangs)
        keep_room_of_the_patient(ledger, gangs)
        return ledger

    def verify(self, ledger: Ledger) -> Verified | None:
        indexer, members = self._indexer, ledger.index.gangs
        placements = [
            {
                "gang": members[gang].name,
                "pods": ranked(indexer, gang, change),
                "advice": any(role.gpu_choice == "advice" for role in indexer.gangs[gang].roles),
            }
            for gang, change in sorted(ledger.draft.items())
            if not change.stopped
        ]
        held = handed_over(indexer, ledger)
        evicted = [self._eviction(ledger, gang) for gang in _in_order(ledger)]
        plan = Plan.model_validate({"placements": placements, "evictions": evicted, "reservations": held})
        verdict = self._judge.verify(plan)
        if verdict.ok:
            waiting = (gang for gang in self._goal.gangs if members[gang].state != "running")
            unplaced = (gang for gang in waiting if gang not in ledger.draft or not ledger.draft[gang].pods)
            reasons = tuple(map(Explainer(indexer, self._empty, ledger).unplaced, unplaced))
            reasons += tuple(hold.unplaced(indexer.standing))
            return Verified(ledger, plan.model_copy(update={"unplaced": reasons}), verdict)
        self.bug(f"a plan failed verification and was dropped: {verdict.violations[0]}")
        return None

    def _eviction(self, ledger: Ledger, gang: int) -> dict[str, Any]:
        change, members = ledger.draft[gang], ledger.index.gangs
        eviction = {"gang": members[gang].name, "for": members[change.cause].name}
        if change.pods:
            return eviction | {"action": "move", "pods": ranked(self._indexer, gang, change)}
        stated = self._indexer.gangs[gang]
        stopped = {
            (stated.roles[members[gang].held[at].role].name, members[gang].held[at].rank)
            for at in change.stopped
        }
        whole = len(stopped) == len(members[gang].held)
        held = self._indexer.standing.gangs[stated.name].held
        return eviction | {
            "action": "preempt",
            "pods": [p for p in held if whole or (p.role, p.index) in stopped],
        }

    def bug(self, message: str) -> None:
        log.error("%s", message)
        self.warnings.append(f"{message}. This is a bug in closeknit.")

    def plan(
        self, best: Verified, greedy: Score, most_gpus: int, bounds: Iterable[Bound], searched: bool
    ) -> Plan:
        goal, verdict, ledger = self._goal, best.verdict, best.ledger
        costs = goal.in_order(verdict.costs)
        sound = []
        for bound in bounds:
            if (
                bound.least <= costs[bound.position]
                or goal.floors(costs, [bound])[bound.position] < bound.least
            ):
                sound.append(bound)
            else:
                self.bug(f"a verified plan beat a bound on {goal.steps[bound.position].measure.name.lower()}")
        gap = goal.first_gap(costs, sound)
        status: Status = "optimal" if gap >= goal.provable else "feasible" if searched else "fallback"
        return best.plan.model_copy(
            update={
                "status": status,
                "queues": verdict.queues,
                "score": verdict.score,
                "greedy": greedy,
                "bounds": summary(ledger.index, goal, costs, sound, most_gpus),
                "warnings": (*verdict.warnings, *self.warnings),
            }
        )


def _in_order(ledger: Ledger) -> list[int]:
    """Preemptions, then each move before those that take its room. Moves in a circle keep their order."""
    members = ledger.index.gangs
    order = sorted(gang for gang, change in ledger.evicted.items() if not change.pods)
    moves = sorted(ledger.evicted.keys() - set(order))
    while moves:
        left = {gang: left_nodes(members[gang], ledger.draft[gang]) for gang in moves}
        clear = (
            gang
            for gang in moves
            if not any(
                other != gang and node in left[other]
                for _, node, _ in ledger.draft[gang].pods
                for other in moves
            )
        )
        order.append(next(clear, moves[0]))
        moves.remove(order[-1])
    return order
