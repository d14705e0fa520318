"""The way in: a round goes to its problem, a session solves that, and a verified plan comes out."""

import math
import time
from collections.abc import Callable, Sequence
from copy import copy
from functools import partial

from closeknit.check import Verifier
from closeknit.models import InputError, Plan, Round
from closeknit.models.arguments import checked
from closeknit.models.document import collector_paused
from closeknit.models.errors import GangError
from closeknit.models.units import parse_duration
from closeknit.models.user_rules import UserRule
from closeknit.solver.build.builder import ProblemBuilder
from closeknit.solver.build.size import refuse_oversized
from closeknit.solver.build.warm_start import decisions_of
from closeknit.solver.output.allowance import SpentAllowance
from closeknit.solver.problem.cluster import ClusterData
from closeknit.solver.problem.data import ProblemData
from closeknit.solver.process.runner import SearchRunner
from closeknit.solver.recovery.comeback import Comeback
from closeknit.solver.recovery.rest import with_the_rest
from closeknit.solver.recovery.seats import old_seats
from closeknit.solver.search.request import SearchRequest
from closeknit.solver.session import SolveSession
from closeknit.solver.solution.objective import LexicographicObjective
from closeknit.state.cluster.hardware import Hardware
from closeknit.state.running import RunningPods

_CLUSTER = ("levels", "side_levels", "level_costs", "boundary", "machines", "default_machine")
_REMEMBERED = 500
"""Rounds after which the specs of gangs are forgotten, so that a long run does not grow."""
_AFRESH = 10
"""Seconds after which a round is searched as long as a first one, for the gangs that still wait."""


@checked
def solve(round: Round, time_limit: float | str | None = None, *, rules: Sequence[UserRule] = ()) -> Plan:
    """The best plan found within the time limit, by default the round's own. 0 means greedy alone.

    Without a `time_limit`, the round's `options.effort` counts if it has one.
    `rules` are your own hard rules, each a `DomainCap` or a `GangRule`.
    """
    with collector_paused():  # until the solver is gone, or the collector would walk all that it holds
        return Solver(round, rules).solve(time_limit)


def _alike(round: Round, other: Round) -> bool:
    """Their nodes differ only in being `unschedulable` or `down`."""
    return len(round.nodes) == len(other.nodes) and all(
        a is b or vars(a) | {"unschedulable": b.unschedulable, "down": b.down} == vars(b)
        for a, b in zip(round.nodes, other.nodes, strict=True)
    )


class Solver:
    """Follows one cluster from round to round, and reuses what has not changed."""

    def __init__(self, round: Round, rules: Sequence[UserRule] = ()) -> None:
        self.round, self._rules = round, rules
        self._cluster: ClusterData | None = None
        self._builder: ProblemBuilder | None = None
        self._verifier: Verifier | None = None
        self._hardware: Hardware | None = None
        self._running: RunningPods | None = None
        self._rounds, self._afresh_at = 0, -math.inf
        self._last: Plan | None = None
        self._searched: Round | None = None
        self.is_sequel = False
        """The last search was brief, since an earlier one had just seen the cluster."""

    def follow(self, round: Round) -> None:
        """Go on with this round. What it shares with the last one is not worked out again."""
        self._rounds += 1
        same = all(getattr(round, field) == getattr(self.round, field) for field in _CLUSTER)
        if not same or self._rounds % _REMEMBERED == 0:
            self._cluster, self._hardware, self._afresh_at = None, None, -math.inf
        elif round.nodes is not self.round.nodes and round.nodes != self.round.nodes:
            cordons = self._cluster if _alike(round, self.round) else None
            self._cluster, self._hardware = cordons and cordons.cordoned(round.nodes), None
        self.round, self._verifier = round, None

    def solve(
        self,
        time_limit: float | str | None = None,
        milp_solver: str | None = None,
        goal: Callable[[ProblemData], LexicographicObjective] = LexicographicObjective,
        on_greedy: Callable[[Plan], None] | None = None,
        hint: Plan | None = None,
    ) -> Plan:
        """Ctrl-C ends the search, and returns the best plan so far.

        If a search follows greedy, `on_greedy` first gets greedy's verified plan. Greedy also tries what
        still holds of `hint`, by default the last plan.
        """
        hint = hint or self._last
        if self.round.options.invalid_gangs == "wait":
            self._let_oversized_gangs_wait()
        if self.round.sets_nodes_aside() and self.verifier().standing.aside.going_first:
            comeback = Comeback(self.verifier(), lambda round: self._derived(round).solve(0))
            self._last = with_the_rest(
                self.verifier(),
                comeback.plan(old_seats(self.builder())),
                lambda round: self._derived(round).solve(time_limit, milp_solver, goal, None, hint),
            )
            return self._last
        options = self.round.options
        effort = options.effort if time_limit is None else None
        try:
            seconds = options.time_limit if time_limit is None else parse_duration(time_limit)
        except ValueError as error:
            raise InputError(str(error), ("time_limit",)) from None
        if milp_solver:
            from closeknit.solver.milp.external import find_solver

            milp_solver = find_solver(milp_solver)
        with SearchRunner(seconds, effort) as runner:
            verifier, builder = self.verifier(), self.builder()
            if runner.limit:
                self._note_search()
            problem = builder.problem
            request = SearchRequest(problem, goal(problem), options.seed, milp_solver, self.is_sequel)
            warm = decisions_of(builder, hint) if hint else {}
            solving = partial(SolveSession(runner, verifier, builder, request).solve, warm)
            allowance = self.round.eviction_allowance
            if allowance and not allowance.pods:
                self._last = SpentAllowance(self.round, allowance, self._greedy).solve(solving, on_greedy)
            else:
                self._last = solving(on_greedy)
        return self._last

    def _let_oversized_gangs_wait(self) -> None:
        while True:
            try:
                return refuse_oversized(self.round, self.verifier().standing)
            except GangError as error:
                self.round, self._verifier = self.round.with_stand_in(int(error.place[1]), error), None

    def _note_search(self) -> None:
        """A round that is solved a second time is searched afresh."""
        self.is_sequel = self.round is not self._searched and time.monotonic() < self._afresh_at
        self._searched = self.round
        if not self.is_sequel:
            self._afresh_at = time.monotonic() + _AFRESH

    def _greedy(self, round: Round) -> Plan:
        """For another round on the same nodes."""
        other = copy(self)
        other.round, other._verifier = round, None
        return other.solve(0)

    def _derived(self, round: Round) -> "Solver":
        """For a part of the present round. The same nodes stay set aside."""
        other = copy(self)
        other.follow(round)
        other._last, other.verifier().standing.aside = None, self.verifier().standing.aside.afterwards()
        return other

    def verifier(self) -> Verifier:
        """The verifier of plans for the present round."""
        if self._verifier is None:
            self._verifier = Verifier(self.round, self._hardware, self._running, self._rules)
            self._hardware, self._running = self._verifier.hardware, self._verifier.running
        return self._verifier

    def builder(self) -> ProblemBuilder:
        """The problem of the present round, which shares what it can with the last."""
        refuse_oversized(self.round, self.verifier().standing)
        self._cluster = self._cluster or ClusterData(self.round)
        self._builder = ProblemBuilder(self.verifier().standing, self._cluster, self._builder)
        return self._builder
