"""The two ways through: `export_model` and `read_solution`."""

from collections.abc import Sequence
from pathlib import Path

from closeknit.adapters.core import files
from closeknit.adapters.core.decode import decode
from closeknit.adapters.milp.model_files import format_of, written
from closeknit.adapters.milp.solution_files import read_values
from closeknit.models import InputError, Plan, Round
from closeknit.models.arguments import checked
from closeknit.models.document import collector_paused
from closeknit.models.user_rules import UserRule
from closeknit.solver.export.model import RoundMilp


@checked
def export_model(round: Round, path: str | Path, *, rules: Sequence[UserRule] = ()) -> tuple[str, ...]:
    """Write the round's MILP to a `.lp` or `.mps` file, for another solver. One round gives one file.

    It returns what the model leaves out, as the file's header does. With nothing left out, its optimum is
    closeknit's. Of your own `rules` it keeps each `DomainCap`, and leaves out each `GangRule`.
    """
    form = format_of(path)
    with collector_paused():
        model = RoundMilp(round, rules).file()
        files.save(path, written(model.program, model.header, form))
    return model.left_out


@checked
def read_solution(round: Round, path: str | Path, *, rules: Sequence[UserRule] = ()) -> Plan:
    """The verified plan of a solution of the round's exported model, by HiGHS, CBC, Gurobi or SCIP.

    Its status is `feasible`, whatever the solver said. A solution that is fractional, infeasible or of
    another model raises `InputError`.
    """
    text = decode(*files.load(path))
    values, lines = read_values(text)
    with collector_paused():
        model = RoundMilp(round, rules)
        try:
            return model.plan(values)
        except InputError as error:
            line = lines.get(str(error.place[0])) if error.place else None
            raise error.at(error.place, text.file, line) from None
