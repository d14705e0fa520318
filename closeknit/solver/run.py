"""The parent's side of one solve. It always holds a verified plan, whatever the search does."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import NamedTuple, Self

from closeknit.check import Judge
from closeknit.check.score import better
from closeknit.models import Plan
from closeknit.models.document import collector_paused
from closeknit.solver.alone import outlook
from closeknit.solver.budget import Budget
from closeknit.solver.capacity import Capacity
from closeknit.solver.goal import Bound, Costs
from closeknit.solver.greedy.search import greedy
from closeknit.solver.indexing.indexer import Indexer
from closeknit.solver.job import Floor, Job
from closeknit.solver.ledger import Ledger
from closeknit.solver.plans import Plans, log
from closeknit.solver.shapes import Draft
from closeknit.solver.supervisor import SolverError, Supervisor, borrowed

INTERRUPTED = "interrupted, so this is the best plan found so far"
_MARGIN = 0.03
"""Seconds for the search to notice that time is up, and to report."""


class _Attempt(NamedTuple):
    plan: Plan
    costs: Costs
    found: Ledger
    """The search's plan, with any reservation that followed from it."""


class Run:
    def __init__(self, seconds: float, effort: int | None, on_greedy: Callable[[Plan], None] | None) -> None:
        self._on_greedy = on_greedy
        self._seconds, self._effort = seconds if effort is None else 0, effort
        self._stack = ExitStack()
        self._supervisor: Supervisor | None = None
        self._failure: str | None = None
        self._interrupted = False
        self._drafts: list[Draft] = []
        self._bounds: list[Bound] = []
        self._searched = False

    def __enter__(self) -> Self:
        self._deadline = time.monotonic() + self._seconds
        if self._seconds:
            with self._failures():
                self._supervisor = self._stack.enter_context(borrowed(self._seconds))
        self._stack.enter_context(collector_paused())
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def solve(self, judge: Judge, indexer: Indexer, job: Job, hint: Draft) -> Plan:
        first = self._attempt(judge, indexer, job, hint)
        if not self._worth_another(job, first):
            return first.plan
        self._on_greedy, self._drafts = None, []
        index = replace(first.found.index, holds=tuple(first.found.holds))
        second = self._attempt(judge, indexer, replace(job, index=index), first.found.draft)
        if second.costs > first.costs:
            return first.plan
        return second.plan.model_copy(update={"greedy": first.plan.greedy})

    def _worth_another(self, job: Job, first: _Attempt) -> bool:
        """The search proved its plan early, but that plan called for a reservation which undid part of it."""
        goal, found = job.goal, first.found
        if len(found.holds) == len(found.index.holds) or first.plan.status == "optimal":
            return False
        if self._failure or self._interrupted or (self._effort is None and self._left() <= self._seconds / 2):
            return False
        costs = goal.costs(Ledger(found.index, self._drafts[-1]))
        return goal.first_gap(costs, self._bounds) >= goal.provable

    def _attempt(self, judge: Judge, indexer: Indexer, job: Job, hint: Draft) -> _Attempt:
        supervisor, goal = self._supervisor, job.goal
        if supervisor and not job.follows_greedy:
            supervisor.begin(job, self._left())
        with self._deferred_interrupt():
            started = time.monotonic()
            costs, ledger = greedy(job.index, goal, hint)
            filling = time.monotonic() - started
            job = replace(job, index=ledger.index)
            if supervisor and job.follows_greedy:
                supervisor.begin(job, self._left())
            empty = Ledger(ledger.index)
            cheap = outlook(empty, goal, ledger.draft, costs)
            capacity, started = Capacity(empty, goal, cheap.hopeful), time.monotonic()
            cheap.bounds.extend(capacity.bounds(costs, goal.floors(costs, cheap.bounds)))
            counting = time.monotonic() - started
            start = Floor(ledger.draft, cheap.bounds, cheap.hopeful)
            if supervisor:
                supervisor.send(start, self._left())
            plans, started = Plans(indexer, judge, empty, goal), time.monotonic()
            floor = plans.verify(ledger) or plans.verify(empty)
            assert floor is not None  # a plan that changes nothing breaks no rule
            # The search's plan will cost as much to verify as greedy's did, and more to book and fill up.
            self._deadline -= 1.6 * (time.monotonic() - started) + filling / 4 + counting / 2 + _MARGIN / 2
        self._bounds += cheap.bounds
        if goal.first_gap(costs, cheap.bounds) < len(costs) and not self._interrupted:
            with self._failures():
                if self._on_greedy and (self._effort or supervisor):
                    self._on_greedy(
                        plans.plan(floor, floor.verdict.score, cheap.most_gpus, cheap.bounds, False)
                    )
                if self._effort:
                    self._search_here(job, start, self._effort)
                elif supervisor:
                    self._search_there(supervisor)
        with self._deferred_interrupt():
            if supervisor:
                supervisor.stop()
            finished = (
                floor if one == start.draft else plans.verify(plans.finish(one, ledger))
                for one in self._drafts[::-1]
            )
            found = next(filter(None, finished), floor)
            best = found if better(found.verdict.costs, floor.verdict.costs) else floor
            costs = goal.in_order(best.verdict.costs)
            self._bounds += capacity.bounds(costs, goal.floors(costs, self._bounds))
            if self._failure:
                plans.warnings.append(
                    f"the solver failed, so this is the best plan found before: {self._failure}"
                )
            if self._interrupted:
                plans.warnings.append(INTERRUPTED)
            most_gpus = capacity.most_gpus(goal.known_of_the_optimum(costs, self._bounds), cheap.most_gpus)
            plan = plans.plan(best, floor.verdict.score, most_gpus, self._bounds, self._searched)
            return _Attempt(plan, costs, found.ledger)

    def _note(self, found: Draft | list[Bound] | None) -> None:
        self._searched = True
        if isinstance(found, dict):
            self._drafts = [*self._drafts[-2:], found]
        elif found:
            self._bounds += found

    def _search_here(self, job: Job, floor: Floor, effort: int) -> None:
        from closeknit.solver.search import search

        try:
            search(job, Budget(effort=effort), lambda: floor, self._note)
        except Exception as error:
            raise SolverError(repr(error)) from error

    def _left(self) -> float:
        return self._deadline - time.monotonic() - _MARGIN

    def _search_there(self, supervisor: Supervisor) -> None:
        if self._left() > 0:
            self._deadline += supervisor.await_start(self._left())
            supervisor.send(None, self._left())
        for found in supervisor.results(self._deadline):
            self._note(found)
            if found is None:
                break

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            self._interrupted = True
        except SolverError as error:
            log.debug("the solver failed: %s", error, exc_info=True)
            self._failure = str(error).strip().splitlines()[-1]

    @contextmanager
    def _deferred_interrupt(self) -> Iterator[None]:
        """Until there is a plan to return, a first Ctrl-C is only noted. A second one ends the solve."""

        def note(*_: object) -> None:
            self._interrupted = True
            signal.signal(signal.SIGINT, signal.default_int_handler)

        ours = threading.current_thread() is threading.main_thread()
        ours = ours and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        if ours:
            signal.signal(signal.SIGINT, note)
        try:
            yield
        finally:
            if ours:
                signal.signal(signal.SIGINT, signal.default_int_handler)
