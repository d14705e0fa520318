"""What holds of one round's plan in another round."""

from collections.abc import Container

from closeknit.models import Plan, Round
from closeknit.planning.session import Session
from closeknit.solver.bounds.single_gang import quick_bounds
from closeknit.solver.build.warm_start import decisions_of
from closeknit.solver.construct.greedy import fill_up
from closeknit.solver.construct.insertion import GreedyInsertion
from closeknit.solver.output.finalise import Finaliser
from closeknit.solver.solution.objective import Costs, LexicographicObjective
from closeknit.solver.solution.solution import Solution
from closeknit.state.gangs.as_held import as_held
from closeknit.state.outcome import Outcome


class WarmStart:
    """Into one round."""

    def __init__(self, session: Session, round: Round) -> None:
        self._session, self._round = session, round
        solver = session.following(round)
        self._verifier, self._builder = solver.verifier(), solver.builder()
        self._goal = LexicographicObjective(self._builder.problem, fit=False)

    def costs(self, plan: Plan) -> Costs:
        """Once every gang that still fits is added. It takes a fraction of the time of a solve."""
        solution = Solution(self._builder.problem, decisions_of(self._builder, plan))
        fill_up(solution, self._goal.gangs)
        return self._goal.costs(solution)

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
                gangs.append(as_held(gang, pods).replace(ran_for=0))
        rest = self._session.solve(self._round.replace(gangs=tuple(gangs)), effort=effort)
        both = Plan(placements=rest.placements + kept.placements, evictions=rest.evictions + kept.evictions)
        empty = Solution(self._builder.problem)
        plans = Finaliser(self._builder, self._verifier, empty, self._goal)
        solution = plans.finish(decisions_of(self._builder, both), empty)
        cheap = quick_bounds(empty, self._goal, solution.decisions, self._goal.costs(solution))
        if (verified := plans.verify(solution)) is None:
            return None
        return plans.plan(verified, verified.verdict.score, cheap.most_gpus, cheap.bounds, True)

    def _holding(self, plan: Plan, changed: Container[str]) -> Plan:
        """Gangs that have changed, and find no room beside the plan, take it from those of a later turn."""
        problem, gang_data = self._builder.problem, self._builder.problem.gangs
        decisions = decisions_of(self._builder, plan)
        solution = Solution(problem, decisions)
        last = max(
            (gang_data[gang].turn for gang in solution.decisions if gang_data[gang].spec), default=None
        )
        ahead = [
            gang
            for gang in self._goal.gangs
            if gang_data[gang].name in changed and gang not in solution.decisions
            if last and gang_data[gang].turn < last
        ]
        GreedyInsertion(solution).fill(ahead, extras=False)
        if any(gang not in solution.decisions for gang in ahead):
            solution = Solution(problem)
            GreedyInsertion(solution).fill(ahead, extras=False)
            solution.apply_what_holds(decisions)
        names = {
            gang_data[gang].name
            for gang, change in decisions.items()
            if solution.decisions.get(gang) == change
        }
        return Plan(
            placements=tuple(one for one in plan.placements if one.gang in names),
            evictions=tuple(one for one in plan.evictions if one.gang in names),
        )
