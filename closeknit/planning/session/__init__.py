"""Planning's one door to the solver and the verifier."""

from closeknit.check import Verifier
from closeknit.defaults import PLANNING_EFFORT
from closeknit.models import Plan, Round
from closeknit.solver.api import Solver, solve
from closeknit.solver.probe.fast_path import FastPath, QuickPlan
from closeknit.solver.probe.free_room import FreeRoom
from closeknit.solver.probe.occupancy import Occupancy, WaitingJob
from closeknit.solver.probe.warm_start import WarmStart, solve_from, uninterrupted

__all__ = [
    "EMPTY_PLAN",
    "FastPath",
    "Occupancy",
    "QuickPlan",
    "Session",
    "Solver",
    "Verifier",
    "WaitingJob",
    "solve",
    "uninterrupted",
]

EMPTY_PLAN = Plan(placements=())


class Session:
    """Many repeatable solves of rounds that are edits of one, on one index of its cluster."""

    def __init__(self, round: Round, effort: int | None, default: int = PLANNING_EFFORT) -> None:
        self.effort = next(one for one in (effort, round.options.effort, default) if one is not None)
        self._size, self._solver, self._grown = len(round.nodes), Solver(round), Solver(round)

    def solve(
        self, round: Round, start: Plan = EMPTY_PLAN, effort: int | None = None, fit: bool = False
    ) -> Plan:
        """An effort of 0 is greedy alone."""
        effort = self.effort if effort is None else effort
        return solve_from(self._following(round.with_options(effort=effort)), start, fit)

    def verifier(self, round: Round) -> Verifier:
        return self._following(round).verifier()

    def free_room(self, round: Round) -> FreeRoom:
        return FreeRoom(self._following(round).builder())

    def warm_start(self, round: Round) -> WarmStart:
        solver = self._following(round)
        return WarmStart(solver.builder(), solver.verifier())

    def _following(self, round: Round) -> Solver:
        solver = self._solver if len(round.nodes) == self._size else self._grown
        solver.follow(round)
        return solver
