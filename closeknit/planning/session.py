"""Many repeatable solves of rounds that are edits of one, on one index of its cluster."""

from functools import partial

from closeknit.defaults import PLANNING_EFFORT
from closeknit.models import Plan, Round
from closeknit.solver.api import Solver
from closeknit.solver.process.runner import INTERRUPTED
from closeknit.solver.solution.objective import LexicographicObjective

_NOTHING = Plan(placements=())


class Session:
    def __init__(self, round: Round, effort: int | None = None) -> None:
        stated = round.options.effort if effort is None else effort
        self.effort = PLANNING_EFFORT if stated is None else stated
        self._size = len(round.nodes)
        self._solver, self._grown = Solver(round), Solver(round)

    def solve(
        self, round: Round, start: Plan | None = None, effort: int | None = None, fit: bool = False
    ) -> Plan:
        """An effort of 0 is greedy alone. Ctrl-C is raised, since a plan cut short is not comparable.

        Without `fit`, what still holds of `start` is given up only for a gain on objectives 1 to 6.
        """
        options = round.options.replace(effort=self.effort if effort is None else effort)
        solver = self.following(round.replace(options=options))
        plan = solver.solve(goal=partial(LexicographicObjective, fit=fit), hint=start or _NOTHING)
        if INTERRUPTED in plan.warnings:
            raise KeyboardInterrupt
        return plan

    def following(self, round: Round) -> Solver:
        """It stays with this round until the workbench is given another."""
        solver = self._solver if len(round.nodes) == self._size else self._grown
        solver.follow(round)
        return solver
