"""One solve: construct, search, output. It always holds a verified plan, whatever the search does."""

import time
from collections.abc import Callable
from dataclasses import replace

from closeknit.check import Judge
from closeknit.check.score import better
from closeknit.models import Plan
from closeknit.solver.alone import outlook
from closeknit.solver.capacity import Capacity
from closeknit.solver.greedy.search import greedy
from closeknit.solver.indexing.indexer import Indexer
from closeknit.solver.job import Floor, Job
from closeknit.solver.ledger import Ledger
from closeknit.solver.plans import Plans
from closeknit.solver.runner import SearchRunner
from closeknit.solver.shapes import Draft

OnGreedy = Callable[[Plan], None] | None


def solve_once(
    runner: SearchRunner, judge: Judge, indexer: Indexer, job: Job, hint: Draft, on_greedy: OnGreedy
) -> Plan:
    first = _Pass(runner, judge, indexer, job)
    plan = first.run(hint, on_greedy)
    if plan.status == "optimal" or not first.was_undone_by_a_reservation():
        return plan
    runner.drafts = []
    index = replace(first.found.index, holds=tuple(first.found.holds))
    second = _Pass(runner, judge, indexer, replace(job, index=index))
    again = second.run(first.found.draft, None)
    return plan if second.costs > first.costs else again.model_copy(update={"greedy": plan.greedy})


class _Pass:
    def __init__(self, runner: SearchRunner, judge: Judge, indexer: Indexer, job: Job) -> None:
        self._runner, self._judge, self._indexer, self._job, self._goal = (
            runner,
            judge,
            indexer,
            job,
            job.goal,
        )

    def run(self, hint: Draft, on_greedy: OnGreedy) -> Plan:
        runner = self._runner
        if not self._job.follows_greedy:
            runner.announce(self._job)
        with runner.deferring_interrupt():
            floor = self._construct(hint)
        runner.bounds += floor.bounds
        if self._goal.first_gap(self.costs, floor.bounds) < len(self.costs) and not runner.interrupted:
            with runner.surviving():
                if on_greedy and runner.searches:
                    score, most = self._greedy.verdict.score, self._quick.most_gpus
                    on_greedy(self._plans.plan(self._greedy, score, most, floor.bounds, False))
                runner.search(self._job, floor)
        with runner.deferring_interrupt():
            runner.stop()
            return self._output(floor)

    def _construct(self, hint: Draft) -> Floor:
        """Greedy's plan, verified, with the bounds that cost next to nothing."""
        runner, goal, started = self._runner, self._goal, time.monotonic()
        self.costs, self._filled = greedy(self._job.index, goal, hint)
        filling = time.monotonic() - started
        self._job = replace(self._job, index=self._filled.index)
        if self._job.follows_greedy:
            runner.announce(self._job)
        empty = Ledger(self._filled.index)
        self._quick = quick = outlook(empty, goal, self._filled.draft, self.costs)
        self._knapsack, started = Capacity(empty, goal, quick.hopeful), time.monotonic()
        quick.bounds.extend(self._knapsack.bounds(self.costs, goal.floors(self.costs, quick.bounds)))
        bounding = time.monotonic() - started
        floor = Floor(self._filled.draft, quick.bounds, quick.hopeful)
        runner.announce(floor)
        self._plans, started = Plans(self._indexer, self._judge, empty, goal), time.monotonic()
        verified = self._plans.verify(self._filled) or self._plans.verify(empty)
        assert verified is not None  # a plan that changes nothing breaks no rule
        self._greedy = verified
        # The search's plan will cost as much to verify as greedy's did, and more to book and fill up.
        runner.keep_back(1.6 * (time.monotonic() - started) + filling / 4 + bounding / 2)
        return floor

    def _output(self, floor: Floor) -> Plan:
        """The verifier's score decides between greedy's plan and the search's last valid one."""
        runner, goal, plans, first = self._runner, self._goal, self._plans, self._greedy
        finished = (
            first if draft == floor.draft else plans.verify(plans.finish(draft, self._filled))
            for draft in runner.drafts[::-1]
        )
        found = next(filter(None, finished), first)
        best = found if better(found.verdict.costs, first.verdict.costs) else first
        self.found, self.costs = found.ledger, goal.in_order(best.verdict.costs)
        runner.bounds += self._knapsack.bounds(self.costs, goal.floors(self.costs, runner.bounds))
        plans.warnings += runner.warnings
        known = goal.known_of_the_optimum(self.costs, runner.bounds)
        most_gpus = self._knapsack.most_gpus(known, self._quick.most_gpus)
        return plans.plan(best, first.verdict.score, most_gpus, runner.bounds, runner.searched)

    def was_undone_by_a_reservation(self) -> bool:
        """The search proved its plan early, but that plan called for a reservation which undid part of it."""
        runner, goal, found = self._runner, self._goal, self.found
        if len(found.holds) == len(found.index.holds) or not runner.can_search_again:
            return False
        return (
            goal.first_gap(goal.costs(Ledger(found.index, runner.drafts[-1])), runner.bounds) >= goal.provable
        )
