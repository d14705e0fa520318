"""Run a search for one solve, here or in the child, through deadlines, crashes and Ctrl-C."""

import logging
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Self

from closeknit.models.document import collector_paused
from closeknit.solver.problem.specs import Decisions
from closeknit.solver.process.supervisor import SolverError, Supervisor, borrowed
from closeknit.solver.search.request import InitialSolution, SearchRequest
from closeknit.solver.solution.budget import Budget
from closeknit.solver.solution.objective import Bound

INTERRUPTED = "interrupted, so this is the best plan found so far"
_MARGIN = 0.03
"""Seconds for the search to notice that time is up, and to report."""
_LEAST_SEARCH, _FIRST_WORD = 0.2, 1.0
"""Seconds that a first search gets, and for which it is then awaited if it has reported nothing."""


class SearchRunner:
    """With an effort it searches in this process, with seconds in the child, and with neither not at all."""

    def __init__(self, seconds: float, effort: int | None) -> None:
        self.limit, self._effort = seconds if effort is None else 0, effort
        self._stack = ExitStack()
        self._supervisor: Supervisor | None = None
        self._failure: str | None = None
        self.interrupted = self.searched = self._is_cold = False
        self.solutions: list[Decisions] = []
        """The last few, the best at the end."""
        self.bounds: list[Bound] = []

    def __enter__(self) -> Self:
        self._deadline, self._began = time.monotonic() + self.limit, time.thread_time()
        if self.limit:
            with self.surviving():
                self._supervisor = self._stack.enter_context(borrowed(self.limit))
                self._is_cold = self._supervisor.is_starting
        self._stack.enter_context(collector_paused())
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def worked(self) -> float:
        """The CPU seconds of this solve so far."""
        return time.thread_time() - self._began

    @property
    def searches(self) -> bool:
        return bool(self._effort or self._supervisor)

    @property
    def can_search_again(self) -> bool:
        return not self.warnings and (self._effort is not None or self._left() > self.limit / 2)

    @property
    def warnings(self) -> list[str]:
        failed = f"the solver failed, so this is the best plan found before: {self._failure}"
        return [failed] * bool(self._failure) + [INTERRUPTED] * self.interrupted

    def announce(self, message: SearchRequest | InitialSolution) -> None:
        """The child starts on a request at once, and takes the initial solution when that comes."""
        if self._supervisor and not self._is_late:
            send = self._supervisor.begin if isinstance(message, SearchRequest) else self._supervisor.send
            send(message, self._left())

    def keep_back(self, seconds: float) -> None:
        self._deadline -= seconds + _MARGIN / 2

    def search(self, request: SearchRequest, initial: InitialSolution) -> None:
        """Both have been announced."""
        if self._effort:
            from closeknit.solver.search.loop import search

            try:
                search(request, Budget(effort=self._effort), lambda: initial, self._note)
            except Exception as error:
                raise SolverError(repr(error)) from error
        elif self._supervisor and not self._is_late:
            self._search_in(self._supervisor)

    def _search_in(self, supervisor: Supervisor) -> None:
        owed = self._owed
        if (left := max(self._left(), owed)) > 0:
            self._deadline += supervisor.await_start(left)
            self._deadline += max(0, owed - self._left())
            supervisor.send(None, self._left())
        for grace in (0, _FIRST_WORD):
            for found in supervisor.results(self._deadline + grace):
                self._note(found)
                if found is None or grace:
                    return
            if self.searched or not owed:
                return

    def stop(self) -> None:
        if self._supervisor:
            self._supervisor.stop()

    def _note(self, found: Decisions | list[Bound] | None) -> None:
        self.searched = True
        if isinstance(found, dict):
            self.solutions = [*self.solutions[-2:], found]
        elif found:
            self.bounds += found

    @property
    def _is_late(self) -> bool:
        """To hand over a large problem, or to verify a second plan, would only make it later."""
        return self._left() < -_MARGIN - self.limit / 10 and not self._owed

    @property
    def _owed(self) -> float:
        """To a first search, in seconds. On a busy machine, its child's start has slowed greedy."""
        if not self._is_cold or self.worked > self.limit:
            return 0
        return min(self.limit / 2, max(self.limit - 1.5 * self.worked, _LEAST_SEARCH))

    def _left(self) -> float:
        return self._deadline - time.monotonic() - _MARGIN

    @contextmanager
    def surviving(self) -> Iterator[None]:
        """A failure or Ctrl-C ends the block, and becomes a warning."""
        try:
            yield
        except KeyboardInterrupt:
            self.interrupted = True
        except SolverError as error:
            logging.getLogger("closeknit").debug("the solver failed: %s", error, exc_info=True)
            self._failure = str(error).strip().splitlines()[-1]

    @contextmanager
    def deferring_interrupt(self) -> Iterator[None]:
        """Until there is a plan to return, a first Ctrl-C is only noted. A second one ends the solve."""

        def note(*_: object) -> None:
            self.interrupted = True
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
