"""What holds of one round's plan in another round."""

from collections.abc import Container
from functools import partial

from closeknit.check import Verifier
from closeknit.models import Plan
from closeknit.solver.api import Solver
from closeknit.solver.bounds.single_gang import quick_bounds
from closeknit.solver.build.builder import ProblemBuilder
from closeknit.solver.build.warm_start import decisions_of
from closeknit.solver.construct.greedy import fill_up
from closeknit.solver.construct.insertion import GreedyInsertion
from closeknit.solver.output.finalise import Finaliser
from closeknit.solver.process.runner import INTERRUPTED
from closeknit.solver.solution.objective import Costs, LexicographicObjective
from closeknit.solver.solution.solution import Solution


def solve_from(solver: Solver, start: Plan, fit: bool) -> Plan:
    """Without `fit`, what still holds of `start` is given up only for a gain on objectives 1 to 6."""
    return uninterrupted(solver.solve(goal=partial(LexicographicObjective, fit=fit), hint=start))


def uninterrupted(plan: Plan) -> Plan:
    """For one solve of many. Ctrl-C is raised, since a plan cut short is not comparable."""
    if INTERRUPTED in plan.warnings:
        raise KeyboardInterrupt
    return plan


class WarmStart:
    """Into one round."""

    def __init__(self, builder: ProblemBuilder, verifier: Verifier) -> None:
        self._builder, self._verifier, self._problem = builder, verifier, builder.problem
        self._goal = LexicographicObjective(builder.problem, fit=False)

    def costs(self, plan: Plan) -> Costs:
        """Once every gang that still fits is added. It takes a fraction of the time of a solve."""
        solution = Solution(self._problem, decisions_of(self._builder, plan))
        fill_up(solution, self._goal.gangs)
        return self._goal.costs(solution)

    def finished(self, plan: Plan) -> Plan | None:
        """Filled up, verified, and with the cheap bounds alone. None if it breaks a rule."""
        empty = Solution(self._problem)
        finaliser = Finaliser(self._builder, self._verifier, empty, self._goal)
        solution = finaliser.finish(decisions_of(self._builder, plan), empty)
        cheap = quick_bounds(empty, self._goal, solution.decisions, self._goal.costs(solution))
        if (verified := finaliser.verify(solution)) is None:
            return None
        return finaliser.plan(verified, verified.verdict.score, cheap.most_gpus, cheap.bounds, True)

    def kept(self, plan: Plan, changed: Container[str]) -> Plan:
        """Gangs that have changed, and find no room beside the plan, take it from those of a later turn."""
        gangs, decisions = self._problem.gangs, decisions_of(self._builder, plan)
        solution = Solution(self._problem, decisions)
        last = max((gangs[gang].turn for gang in solution.decisions if gangs[gang].spec), default=None)
        ahead = [
            gang
            for gang in self._goal.gangs
            if gangs[gang].name in changed and gang not in solution.decisions
            if last and gangs[gang].turn < last
        ]
        GreedyInsertion(solution).fill(ahead, extras=False)
        if any(gang not in solution.decisions for gang in ahead):
            solution = Solution(self._problem)
            GreedyInsertion(solution).fill(ahead, extras=False)
            solution.apply_what_holds(decisions)
        names = {gangs[gang].name for gang, one in decisions.items() if solution.decisions.get(gang) == one}
        return Plan(
            placements=tuple(one for one in plan.placements if one.gang in names),
            evictions=tuple(one for one in plan.evictions if one.gang in names),
        )
