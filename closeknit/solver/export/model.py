"""The MILP of one round: what goes into its file, and the plan of a solution."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from closeknit.models import InputError, Plan, Round
from closeknit.models.steps import Measure
from closeknit.models.user_rules import UserRule
from closeknit.solver.api import Solver
from closeknit.solver.cpsat.formulation import formulate, step_costs
from closeknit.solver.cpsat.node_groups import node_groups
from closeknit.solver.cpsat.whole import counts_in, everyone
from closeknit.solver.export.linearise import linearise
from closeknit.solver.export.names import LEGEND, Names
from closeknit.solver.export.objective import Weighing, step_columns, weigh
from closeknit.solver.export.program import NamedProgram, NamedRow
from closeknit.solver.export.solution import MARK, plan_of, whole_values
from closeknit.solver.problem.data import ProblemData
from closeknit.solver.process.runner import SearchRunner
from closeknit.solver.search.request import SearchRequest
from closeknit.solver.session import SolveSession
from closeknit.solver.solution.objective import Costs, LexicographicObjective
from closeknit.solver.solution.solution import Solution

_EFFORT = 3000
"""Of closeknit's own search, unless the round states one. It is counted, so one round gives one model."""
MAX_COUNTS = 500_000
"""Pod sets times groups of nodes, and the like for victims."""


class _OwnAnswer(NamedTuple):
    problem: ProblemData
    """With the reservations that were made on the way."""
    plan: Plan
    costs: Costs
    proven: int
    """So many steps."""


@dataclass(frozen=True)
class ModelFile:
    program: NamedProgram
    header: list[str]
    left_out: tuple[str, ...]


class RoundMilp:
    def __init__(self, round: Round, rules: Sequence[UserRule]) -> None:
        solver = Solver(round, rules)
        self._verifier, self._builder = solver.verifier(), solver.builder()
        problem = self._builder.problem
        self._goal = goal = LexicographicObjective(problem)
        self._request = SearchRequest(problem, goal, round.options.seed)
        _refuse_oversized(problem, goal)
        if self._request.follows_greedy:
            problem = self._own.problem
        self._model = formulate(Solution(problem), *everyone(problem, goal), range(problem.tree.size))
        costs = step_costs(self._model, goal.measures)
        self._names = Names(self._builder, self._model)
        self._program = program = linearise(self._model, self._names)
        self._steps = list(step_columns(program, self._names, problem, goal, costs))
        if self._request.follows_greedy:
            self._keep_turns()
        digest = hashlib.sha256(repr((program.columns, program.rows)).encode()).hexdigest()
        self._mark = program.column(MARK + digest[:12], 1, 1)
        program.rows.append(NamedRow("mark.all", {self._mark: 1}, 1, is_equation=True))

    @cached_property
    def _own(self) -> _OwnAnswer:
        goal = self._goal
        effort = self._builder.round.options.effort
        with SearchRunner(0, _EFFORT if effort is None else effort) as runner:
            session = SolveSession(runner, self._verifier, self._builder, self._request)
            plan = session.solve({}, None)
        costs = goal.in_order(self._verifier.verify(plan).costs)
        return _OwnAnswer(session.request.problem, plan, costs, goal.first_gap(costs, runner.bounds))

    def _keep_turns(self) -> None:
        """No search may leave out a gang that the look ahead starts in its turn."""
        in_turn = {placement.gang for placement in self._own.plan.placements if placement.in_turn}
        for gang in self._model.gangs:
            if gang.data.name in in_turn:
                terms = {gang.started.index: 1}
                self._program.rows.append(NamedRow(self._names.row("in_turn", terms), terms, 1, True))

    def file(self) -> ModelFile:
        """The objective is 0 for closeknit's own plan, so that a solver's relative gap hides no step."""
        own = self._own
        weighing = weigh(self._steps, own.proven, max(own.proven, self._goal.provable))
        values = {step: own.costs[step.position] // step.unit for step in self._steps}
        pins = [NamedRow(f"pin.{one.name}", {one.column: 1}, values[one]) for one in weighing.pinned]
        objective = {step.column: weight for step, weight in weighing.weights.items()}
        objective[self._mark] = -sum(weight * values[step] for step, weight in weighing.weights.items())
        left_out = tuple(self._left_out(weighing))
        header = [
            "One round of closeknit. For the plan of a solution: closeknit solve FILES --read-solution F.sol",
            "The objective is 0 for closeknit's own plan, and less for a better one. Its steps, in order:",
            *(f"  {one.name} is pinned at {values[one]}, its proven optimum" for one in weighing.pinned),
            *(f"  {one.name} weighs {w}, and is {values[one]} there" for one, w in weighing.weights.items()),
            *(f"It leaves out {one}." for one in left_out),
            *self._given(),
            *LEGEND,
            *self._names.respelt(),
        ]
        program = NamedProgram(self._program.columns, [*self._program.rows, *pins], objective)
        return ModelFile(program, header, left_out)

    def _left_out(self, weighing: Weighing) -> Iterator[str]:
        if weighing.left_out:
            steps = f"{len(weighing.left_out):,} steps" if weighing.left_out[1:] else "step"
            names = _some(step.name for step in weighing.left_out)
            yield f"the last {steps} of the objective, which one sum cannot keep in order: {names}"
        if Measure.POSTPONED in self._goal.measures:
            yield "the last tie of the objective, which puts gangs beside others that end when they do"
        if first := self._verifier.standing.aside.going_first:
            yield f"that gangs which restart or take a spare back go first: {_some(map(json.dumps, first))}"
        if rules := self._model.problem.gang_rules:
            yield f"your rules that are functions: {_some(json.dumps(one.rule.name) for one in rules)}"

    def _given(self) -> Iterator[str]:
        made = self._model.problem.reservations[len(self._builder.problem.reservations) :]
        if gangs := list(dict.fromkeys(self._names.gang(held.gang) for held in made)):
            yield f"As in closeknit's search, the nodes that it reserves are given, for: {_some(gangs)}."

    def plan(self, values: Mapping[str, float]) -> Plan:
        """The pins do not bind it, so a user may drop them, or weigh the steps otherwise."""
        pins = {f"pin.{step.name}" for step in self._steps}
        whole = whole_values(self._program, {name: one for name, one in values.items() if name not in pins})
        return plan_of(self._builder, self._verifier, self._goal, self._model, whole)


def _some(words: Iterable[str]) -> str:
    names = list(words)
    return ", ".join(names[:6]) + (f" and {len(names) - 6:,} more" if len(names) > 6 else "")


def _refuse_oversized(problem: ProblemData, goal: LexicographicObjective) -> None:
    pending, victims = everyone(problem, goal)
    movers = [spec for gang in victims if (spec := problem.gangs[gang].full_spec)]
    specs = [*pending.values(), *movers]
    groups = node_groups(Solution(problem), specs, victims, range(problem.tree.size))
    size = counts_in(specs, groups) + (len(victims) + len(movers) ** 2) * len(pending)
    if size > MAX_COUNTS:
        raise InputError(
            f"this round's model would have about {size:,.0f} variables, and the limit is {MAX_COUNTS:,}."
            " Take fewer nodes or gangs, or make fewer gangs movable.",
            code="pastLimit",
        )
