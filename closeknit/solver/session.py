"""One solve: construct, search, output. It always holds a verified plan, whatever the search does."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from closeknit.check import Verifier
from closeknit.models import Plan
from closeknit.models.steps import better
from closeknit.models.units import from_thousandths, thousandths
from closeknit.solver.bounds.knapsack import KnapsackBounds
from closeknit.solver.bounds.single_gang import quick_bounds
from closeknit.solver.build.builder import ProblemBuilder
from closeknit.solver.construct.ahead.given import skips_a_turn
from closeknit.solver.construct.greedy import greedy
from closeknit.solver.output.finalise import Finaliser, VerifiedPlan
from closeknit.solver.problem.specs import Decisions
from closeknit.solver.process.runner import SearchRunner
from closeknit.solver.search.request import InitialSolution, SearchRequest
from closeknit.solver.search.stopping import lull
from closeknit.solver.solution.solution import Solution
from closeknit.solver.state.losses import lost

OnGreedy = Callable[[Plan], None] | None


@dataclass
class SolveSession:
    runner: SearchRunner
    verifier: Verifier
    builder: ProblemBuilder
    request: SearchRequest

    def solve(self, hint: Decisions, on_greedy: OnGreedy) -> Plan:
        plan = self._run(hint, on_greedy)
        if plan.status == "optimal" or not self._was_undone_by_a_reservation():
            return plan
        self.runner.solutions = []
        costs, found = self._costs, self._found
        problem = replace(found.problem, reservations=tuple(found.reservations))
        self.request = replace(self.request, problem=problem)
        again = self._run(found.decisions, None)
        return plan if self._costs > costs else again.model_copy(update={"greedy": plan.greedy})

    def _run(self, hint: Decisions, on_greedy: OnGreedy) -> Plan:
        runner, goal = self.runner, self.request.goal
        if not self.request.follows_greedy:
            runner.announce(self.request)
        with runner.deferring_interrupt():
            initial = self._construct(hint)
        runner.bounds += initial.bounds
        if goal.first_gap(self._costs, initial.bounds) < len(self._costs) and not runner.interrupted:
            with runner.surviving():
                if on_greedy and runner.searches:
                    score, most = self._greedy.verdict.score, self._quick.most_gpus
                    on_greedy(self._finaliser.plan(self._greedy, score, most, initial.bounds, False))
                runner.search(self.request, initial)
        with runner.deferring_interrupt():
            runner.stop()
            return self._output(initial)

    def _construct(self, hint: Decisions) -> InitialSolution:
        """Greedy's plan, verified, with the bounds that cost next to nothing."""
        runner, goal, started = self.runner, self.request.goal, time.monotonic()
        self._costs, self._filled = greedy(self.request.problem, goal, hint)
        filling = time.monotonic() - started
        self.request = replace(self.request, problem=self._filled.problem)
        if self.request.follows_greedy:
            runner.announce(self.request)
        empty = Solution(self._filled.problem)
        self._quick = quick = quick_bounds(empty, goal, self._filled.decisions, self._costs)
        self._knapsack, started = KnapsackBounds(empty, goal, quick.candidates), time.monotonic()
        quick.bounds.extend(self._knapsack.bounds(self._costs, goal.lower_bounds(self._costs, quick.bounds)))
        bounding = time.monotonic() - started
        initial = InitialSolution(self._filled.decisions, quick.bounds, quick.candidates, self._lull(hint))
        runner.announce(initial)
        self._finaliser, started = Finaliser(self.builder, self.verifier, empty, goal), time.monotonic()
        verified = self._finaliser.verify(self._filled) or self._finaliser.verify(empty)
        assert verified is not None  # a plan that changes nothing breaks no rule
        self._greedy = verified
        # The search's plan will cost as much to verify as greedy's did, and more to book and fill up.
        # That repeats none of greedy's search for victims. To free all that was built takes a fifteenth.
        verifying, freeing = time.monotonic() - started, runner.worked / 15
        runner.keep_back(1.6 * verifying + min(filling, verifying) / 4 + bounding / 2 + freeing)
        return initial

    def _lull(self, hint: Decisions) -> float:
        """Counted work is never cut short, and nor is another solver's."""
        runner, request, changed = self.runner, self.request, self._filled.decisions.keys()
        if not runner.limit or request.milp_solver:
            return math.inf
        changes = len(changed - hint.keys() if request.is_sequel else changed)
        problem, evicted = request.problem, self._filled.evicted.items()
        preempted = sum(lost(problem.gangs[gang], change) for gang, change in evicted if not change.pods)
        gpus = from_thousandths(preempted)
        return lull(runner.limit, changes, gpus, problem.tree.size, runner.worked, request.is_sequel)

    def _output(self, initial: InitialSolution) -> Plan:
        """The verifier's score decides between greedy's plan and the search's last valid one."""
        runner, goal, finaliser, first = self.runner, self.request.goal, self._finaliser, self._greedy

        def finished(decisions: Decisions) -> VerifiedPlan | None:
            is_new = decisions != initial.decisions
            return finaliser.verify(finaliser.finish(decisions, self._filled)) if is_new else first

        in_turn = (one for one in reversed(runner.solutions) if not skips_a_turn(self._filled, one))
        found = next(filter(None, map(finished, in_turn)), first)
        best = found if better(found.verdict.costs, first.verdict.costs) else first
        self._found, self._costs = found.solution, goal.in_order(best.verdict.costs)
        runner.bounds += self._knapsack.bounds(self._costs, goal.lower_bounds(self._costs, runner.bounds))
        finaliser.warnings += runner.warnings
        known = goal.known_of_the_optimum(self._costs, runner.bounds)
        most_gpus = self._knapsack.most_gpus(known, self._quick.most_gpus)
        plan = finaliser.plan(best, first.verdict.score, most_gpus, runner.bounds, runner.searched)
        return self._with_the_price_of_more(plan) if plan.bounds.gpus != plan.score.gpus else plan

    def _with_the_price_of_more(self, plan: Plan) -> Plan:
        """While an early step is open, the optimal plan might preempt far more, and so start more."""
        most = self._knapsack.most_gpus_for(thousandths(plan.score.preempted_gpus))
        if most is None or most >= thousandths(plan.bounds.gpus or 0):
            return plan
        return plan.replace(bounds=plan.bounds.replace(gpus_without_more_preemption=from_thousandths(most)))

    def _was_undone_by_a_reservation(self) -> bool:
        """The search proved its plan early, but that plan called for a reservation which undid part of it."""
        runner, goal, found = self.runner, self.request.goal, self._found
        if len(found.reservations) == len(found.problem.reservations) or not runner.can_search_again:
            return False
        costs = goal.costs(Solution(found.problem, runner.solutions[-1]))
        return goal.first_gap(costs, runner.bounds) >= goal.provable
