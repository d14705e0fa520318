"""From solutions to verified plans. Nothing leaves the solver without passing through here."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from closeknit.check import Verdict, Verifier
from closeknit.models import Placement, Plan, Role, Score, Status
from closeknit.models.document import once_each
from closeknit.solver.build.builder import ProblemBuilder
from closeknit.solver.construct.greedy import fill_up, keep_room_of_the_patient
from closeknit.solver.construct.reserve import settle
from closeknit.solver.output.bounds import summary
from closeknit.solver.output.ranks import PlanPods
from closeknit.solver.output.reasons import Reasons
from closeknit.solver.output.reservations import handed_over
from closeknit.solver.problem.specs import Decisions
from closeknit.solver.solution.objective import Bound, LexicographicObjective
from closeknit.solver.solution.solution import Solution
from closeknit.solver.state.losses import left_nodes

log = logging.getLogger("closeknit")


@dataclass(frozen=True)
class VerifiedPlan:
    solution: Solution
    plan: Plan
    verdict: Verdict


class Finaliser:
    def __init__(
        self, builder: ProblemBuilder, verifier: Verifier, empty: Solution, goal: LexicographicObjective
    ) -> None:
        self._builder, self._verifier, self._empty, self._goal = builder, verifier, empty, goal
        self._pods = PlanPods(builder)
        self.warnings: list[str] = []

    def finish(self, decisions: Decisions, greedy: Solution) -> Solution:
        """Apply a search's decisions, start any gang that still fits, and let the right gang reserve."""
        solution, gangs = Solution(self._empty.problem, decisions), self._goal.gangs
        solution.wasted = greedy.wasted
        checkpoint = solution.checkpoint()
        before = self._goal.costs(solution) if solution.constrained_gangs else None
        fill_up(solution, gangs)
        if before and self._goal.costs(solution) > before:  # it broke an earlier gang's soft affinity
            solution.rollback(checkpoint)
        if settle(solution, gangs, {held.gang for held in self._builder.problem.reservations}):
            fill_up(solution, gangs)
        keep_room_of_the_patient(solution, gangs)
        return solution

    def verify(self, solution: Solution) -> VerifiedPlan | None:
        builder = self._builder
        held = handed_over(builder, solution)
        evicted = [self._eviction(solution, gang) for gang in _in_order(solution)]
        plan = Plan.model_validate({"placements": (), "evictions": evicted, "reservations": held})
        plan = plan.replace(placements=tuple(self._placements(solution)))
        verdict = self._verifier.verify(plan)
        if verdict.ok:
            reasons = tuple(Reasons(builder, self._empty, solution).unplaced(self._goal.gangs))
            return VerifiedPlan(solution, plan.replace(unplaced=reasons), verdict)
        self.bug(f"a plan failed verification and was dropped: {verdict.violations[0]}")
        return None

    def _placements(self, solution: Solution) -> Iterator[Placement]:
        sample, decisions = once_each(_sample_placement), solution.decisions
        in_turn = {held.gang for held in solution.reservations if held.is_in_turn}
        for number in sorted(decisions):
            if not (change := decisions[number]).stopped:
                gang = self._builder.gangs[number]
                placement = sample(gang.roles).replace(gang=gang.name, pods=self._pods.of(number, change))
                yield placement.replace(in_turn=True) if number in in_turn else placement

    def _eviction(self, solution: Solution, gang: int) -> dict[str, Any]:
        change, gangs = solution.decisions[gang], solution.problem.gangs
        eviction = {"gang": gangs[gang].name, "for": gangs[change.cause].name}
        if change.pods:
            return eviction | {"action": "move", "pods": self._pods.of(gang, change)}
        roles, held = self._builder.gangs[gang].roles, gangs[gang].held
        if len(change.stopped) == len(held):  # only a shrink names pods
            return eviction | {"action": "preempt"}
        stopped = {(roles[held[at].role].name, held[at].rank) for at in change.stopped}
        pods = self._builder.standing.gangs[gangs[gang].name].held
        extras = tuple(pod for pod in pods if (pod.role, pod.index) in stopped)
        return eviction | {"action": "preempt", "pods": extras}

    def bug(self, message: str) -> None:
        log.error("%s", message)
        self.warnings.append(f"{message}. This is a bug in closeknit.")

    def plan(
        self, best: VerifiedPlan, greedy: Score, most_gpus: int, bounds: Iterable[Bound], searched: bool
    ) -> Plan:
        goal, verdict, solution = self._goal, best.verdict, best.solution
        costs = goal.in_order(verdict.costs)
        sound = []
        for bound in bounds:
            at = bound.position
            if bound.least <= costs[at] or goal.lower_bounds(costs, [bound])[at] < bound.least:
                sound.append(bound)
            else:
                self.bug(f"a verified plan beat a bound on {goal.steps[at].measure.name.lower()}")
        gap = goal.first_gap(costs, sound)
        status: Status = "optimal" if gap >= goal.provable else "feasible" if searched else "fallback"
        return best.plan.replace(
            status=status,
            queues=verdict.queues,
            score=verdict.score,
            greedy=greedy,
            bounds=summary(solution.problem, goal, costs, sound, most_gpus),
            warnings=(*verdict.warnings, *self.warnings),
        )


def _sample_placement(roles: tuple[Role, ...]) -> Placement:
    return Placement(gang="sample", pods=(), advice=any(role.gpu_choice == "advice" for role in roles))


def _in_order(solution: Solution) -> list[int]:
    """Preemptions, then each move before those that take its room. Moves in a circle keep their order."""
    gangs = solution.problem.gangs
    order = sorted(gang for gang, change in solution.evicted.items() if not change.pods)
    moves = sorted(solution.evicted.keys() - set(order))
    left = {gang: left_nodes(gangs[gang], solution.decisions[gang]) for gang in moves}
    entered = {gang: {node for _, node, _ in solution.decisions[gang].pods} for gang in moves}
    while moves:
        clear = (g for g in moves if all(g == one or entered[g].isdisjoint(left[one]) for one in moves))
        order.append(next(clear, moves[0]))
        moves.remove(order[-1])
    return order
