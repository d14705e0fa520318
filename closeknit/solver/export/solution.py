"""From another solver's values to a verified plan. Its word is taken for nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ortools.sat.python.cp_model import FlatIntExpr

from closeknit.check import Verifier
from closeknit.models import InputError, Plan, Unplaced
from closeknit.models.errors import quoted
from closeknit.models.reasons import cause
from closeknit.solver.build.builder import ProblemBuilder
from closeknit.solver.construct.place import place
from closeknit.solver.cpsat.builder import Amount
from closeknit.solver.cpsat.model import RoundModel
from closeknit.solver.cpsat.reading import read
from closeknit.solver.export.program import NamedProgram
from closeknit.solver.output.finalise import Finaliser
from closeknit.solver.solution.objective import LexicographicObjective
from closeknit.solver.solution.solution import Solution

MARK = "model."
"""With a hash of the model, the name of its last column. That is 1, so every solution lists it."""
_TOLERANCE = 1e-4


def whole_values(program: NamedProgram, values: Mapping[str, float]) -> list[int]:
    """One for each column, checked in exact arithmetic. An error's place is the name that it is about."""
    if (mark := program.columns[-1].name) not in values:
        if other := next((name for name in values if name.startswith(MARK)), None):
            why = f"is of another model: this round's is {mark}. Give the files and flags of the export."
            raise InputError(why, (other,), code="conflict")
        raise InputError(f"is no solution of this round's model, or not all of one: it lacks {mark}")
    in_use = program.in_use()
    numbers = {program.columns[column].name: column for column in in_use}
    whole = [0 if column in in_use else one.lower for column, one in enumerate(program.columns)]
    rows = {row.name for row in program.rows}  # CBC may list them too
    for name, value in values.items():
        if name in rows:
            continue
        if name not in numbers:
            raise InputError("is no variable of this round's model", (name,), code="unknownName")
        if abs(value - round(value)) > _TOLERANCE:
            raise InputError(f"is {value:g}, which is not whole. Was only the relaxation solved?", (name,))
        whole[numbers[name]] = round(value)
    for value, (name, lower, upper) in zip(whole, program.columns, strict=True):
        if not lower <= value <= upper:
            raise InputError(f"is {value}, and must be from {lower} to {upper}", (name,))
    if broken := next((row for row in program.rows if not row.holds(whole)), None):
        raise InputError(f"is infeasible: it breaks the row {quoted(broken.name)}", code="invalidPlan")
    return whole


@dataclass(frozen=True)
class _Values:
    of_columns: Sequence[int]

    def value(self, expression: Amount) -> int:
        flat = FlatIntExpr(RoundModel.sum([expression]))
        terms = zip(flat.vars, flat.coeffs, strict=True)
        return flat.offset + sum(factor * self.of_columns[variable.index] for variable, factor in terms)


def plan_of(
    builder: ProblemBuilder,
    verifier: Verifier,
    goal: LexicographicObjective,
    model: RoundModel,
    values: Sequence[int],
) -> Plan:
    """It is the solution as it stands: nothing is added to it, and nothing claimed of it."""
    solution, decisions = Solution(model.problem), read(model, _Values(values))
    if decisions is None:
        raise InputError("is no valid plan: the pods of some node cannot all get GPUs", code="invalidPlan")
    if refusal := solution.apply(decisions):
        raise InputError(
            f"is no valid plan, by the rule {refusal.rule}: {refusal.message}", code="invalidPlan"
        )
    finaliser = Finaliser(builder, verifier, Solution(model.problem), goal)
    if (verified := finaliser.verify(solution)) is None:
        raise InputError(finaliser.warnings[0], code="invalidPlan")
    verdict, numbers = verified.verdict, {gang.name: at for at, gang in enumerate(model.problem.gangs)}
    unplaced = (
        Unplaced.because(one.gang, "rules", [cause("leftWaiting")])
        if one.reason != "hold" and _fits(solution, numbers[one.gang])
        else one
        for one in verified.plan.unplaced
    )
    return verified.plan.replace(
        status="feasible",
        unplaced=tuple(unplaced),
        queues=verdict.queues,
        score=verdict.score,
        warnings=verdict.warnings,
    )


def _fits(solution: Solution, gang: int) -> bool:
    checkpoint = solution.checkpoint()
    fits = gang not in solution.decisions and place(solution, gang) and not solution.audit([gang])
    solution.rollback(checkpoint)
    return fits
