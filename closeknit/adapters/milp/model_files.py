"""An integer program as an LP or MPS file, under a header of comments."""

import tempfile
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pulp

from closeknit.models import InputError
from closeknit.solver.export.program import NamedProgram, Sum

_COMMENTS = {".lp": "\\", ".mps": "*"}
_WIDTH = 110
"""Of a comment. Some readers have a short buffer."""


def format_of(path: str | Path) -> str:
    if (suffix := Path(path).suffix.lower()) not in _COMMENTS:
        raise InputError("the name of a model file must end in .mps or .lp", file=str(path))
    return suffix


def written(program: NamedProgram, header: Iterable[str], form: str) -> bytes:
    problem = pulp.LpProblem("closeknit", pulp.LpMinimize)
    columns = {at: problem.add_variable(*program.columns[at], pulp.LpInteger) for at in program.in_use()}

    def total(terms: Sum) -> Any:
        return pulp.LpAffineExpression([(columns[at], factor) for at, factor in terms.items()])

    problem.setObjective(total(program.objective))
    for name, terms, limit, is_equation in program.rows:
        sense = pulp.LpConstraintEQ if is_equation else pulp.LpConstraintLE
        problem.addConstraint(pulp.LpConstraint(total(terms), sense, name, limit))
    lines = (part for line in header for part in textwrap.wrap(line, _WIDTH, subsequent_indent="    "))
    comments = "".join(f"{_COMMENTS[form]} {line}\n" for line in lines)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model"
        problem.writeLP(str(path)) if form == ".lp" else problem.writeMPS(str(path))
        return comments.encode() + path.read_bytes()
