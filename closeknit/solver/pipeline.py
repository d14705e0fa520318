"""One round from end to end: index, greedy, search under a deadline, verify."""

from collections.abc import Callable
from pathlib import Path

from closeknit.check import Judge
from closeknit.check.hardware import Hardware
from closeknit.models import InputError, Plan, Round
from closeknit.models.arguments import checked
from closeknit.models.units import parse_duration
from closeknit.solver.goal import Goal
from closeknit.solver.index import Index
from closeknit.solver.indexing.cluster import Cluster
from closeknit.solver.indexing.indexer import Indexer
from closeknit.solver.job import Job
from closeknit.solver.ranks import draft_of
from closeknit.solver.run import solve_once
from closeknit.solver.runner import SearchRunner
from closeknit.solver.size import refuse_oversized

_CLUSTER = ("levels", "side_levels", "level_costs", "boundary", "machines", "default_machine")
_REMEMBERED = 500
"""Rounds after which the shapes of gangs are forgotten, so that a long run does not grow."""


@checked
def solve(round: Round, time_limit: float | str | None = None) -> Plan:
    """The best plan found within the time limit, by default the round's own. 0 means greedy alone."""
    return Solver(round).solve(time_limit)


def _alike(round: Round, other: Round) -> bool:
    """Their nodes differ only in being `unschedulable`."""
    return len(round.nodes) == len(other.nodes) and all(
        a is b or vars(a) | {"unschedulable": b.unschedulable} == vars(b)
        for a, b in zip(round.nodes, other.nodes, strict=True)
    )


class Solver:
    """Follows one cluster from round to round, and reuses what has not changed."""

    def __init__(self, round: Round) -> None:
        self.round = round
        self._cluster: Cluster | None = None
        self._indexer: Indexer | None = None
        self._judge: Judge | None = None
        self._hardware: Hardware | None = None
        self._rounds = 0
        self._last: Plan | None = None

    def follow(self, round: Round) -> None:
        """Go on with this round. What it shares with the last one is not indexed again."""
        self._rounds += 1
        same = all(getattr(round, field) == getattr(self.round, field) for field in _CLUSTER)
        if not same or self._rounds % _REMEMBERED == 0:
            self._cluster = self._hardware = None
        elif round.nodes is not self.round.nodes and round.nodes != self.round.nodes:
            cordons = self._cluster if _alike(round, self.round) else None
            self._cluster, self._hardware = cordons and cordons.cordoned(round.nodes), None
        self.round, self._judge = round, None

    def solve(
        self,
        time_limit: float | str | None = None,
        milp_solver: str | None = None,
        goal: Callable[[Index], Goal] = Goal,
        on_greedy: Callable[[Plan], None] | None = None,
        hint: Plan | None = None,
    ) -> Plan:
        """Ctrl-C ends the search, and returns the best plan so far.

        If a search follows greedy, `on_greedy` first gets greedy's verified plan. Greedy also tries what
        still holds of `hint`, by default the last plan.
        """
        hint = hint or self._last
        options = self.round.options
        effort = options.effort if time_limit is None else None
        try:
            seconds = options.time_limit if time_limit is None else parse_duration(time_limit)
        except ValueError as error:
            raise InputError(str(error), ("time_limit",)) from None
        if milp_solver:
            from closeknit.solver.external import find_solver

            milp_solver = find_solver(milp_solver)
        with SearchRunner(seconds, effort) as runner:
            judge, indexer = self.judge(), self.indexer()
            job = Job(indexer.index, goal(indexer.index), options.seed, milp_solver)
            warm = draft_of(indexer, hint) if hint else {}
            self._last = solve_once(runner, judge, indexer, job, warm, on_greedy)
        return self._last

    def export_model(self, path: Path) -> None:
        """Write the flow model as MPS or LP."""
        from closeknit.solver.flow.export import export

        export(self.indexer().index, path)

    def judge(self) -> Judge:
        """The verifier of plans for the present round."""
        if self._judge is None:
            self._judge = Judge(self.round, self._hardware)
            self._hardware = self._judge.hardware
        return self._judge

    def indexer(self) -> Indexer:
        """A new index of the present round, which shares what it can with the last."""
        refuse_oversized(self.round, self.judge().standing)
        self._cluster = self._cluster or Cluster(self.round)
        self._indexer = Indexer(self.round, self._cluster, self.judge().standing, self._indexer)
        return self._indexer
