"""Rewrite a CP-SAT model as linear rows with the same whole solutions, over the same columns."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from closeknit.numerics.integer_program import Terms, merged, times
from closeknit.solver.cpsat.model import RoundModel
from closeknit.solver.export.names import Names
from closeknit.solver.export.program import NamedProgram, NamedRow

_NO_LIMIT = 1 << 63


class _Range(NamedTuple):
    terms: Terms
    lower: int
    upper: int


def linearise(model: RoundModel, names: Names) -> NamedProgram:
    program, proto = NamedProgram(), model.cp.proto
    for variable in proto.variables:
        lower, upper = variable.domain
        program.column("", lower, upper)
    rule = ""
    for number, constraint in enumerate(proto.constraints):
        rule, conditions = model.sections.get(number, rule), list(constraint.enforcement_literal)
        for terms, limit, is_equation in _rows(program, _range(constraint), conditions):
            sums = merged(terms)
            program.rows.append(NamedRow(names.row(rule, sums), sums, limit, is_equation))
    for column, name in names.columns.items():
        program.columns[column] = program.columns[column]._replace(name=name)
    return program


def _true(literals: Iterable[int]) -> tuple[Terms, int]:
    """How many are true, as terms and a constant. CP-SAT writes "not x" as ~x."""
    terms = [(literal, 1) if literal >= 0 else (~literal, -1) for literal in literals]
    return terms, sum(sign < 0 for _, sign in terms)


def _range(constraint: Any) -> _Range:
    if constraint.has_linear():
        linear = constraint.linear
        lower, upper = linear.domain
        return _Range(list(zip(linear.vars, linear.coeffs, strict=True)), lower, upper)
    if constraint.has_bool_and():
        terms, constant = _true(constraint.bool_and.literals)
        return _Range(terms, len(terms) - constant, _NO_LIMIT)
    if constraint.has_bool_or():
        terms, constant = _true(constraint.bool_or.literals)
        return _Range(terms, 1 - constant, _NO_LIMIT)
    if constraint.has_at_most_one():
        terms, constant = _true(constraint.at_most_one.literals)
        return _Range(terms, -_NO_LIMIT, 1 - constant)
    raise NotImplementedError(f"this constraint has no linear form yet: {constraint}")


def _rows(program: NamedProgram, stated: _Range, conditions: list[int]) -> Iterator[tuple[Terms, int, bool]]:
    """In lowest terms. A condition that fails lifts a limit just as far as the terms can reach."""
    sums = merged(stated.terms)
    unit = math.gcd(*sums.values()) or 1
    terms = [(column, factor // unit) for column, factor in sums.items()]
    lower, upper = -(-stated.lower // unit), stated.upper // unit
    if terms and lower == upper and not conditions:
        yield terms, upper, True
        return
    least, most = (bound // unit for bound in program.reach(sums))
    met, constant = _true(conditions)
    for sign, limit, reach in ((1, upper, most), (-1, -lower, -least)):
        if (lift := reach - limit) > 0:
            yield times(sign, terms) + times(lift, met), limit + lift * (len(met) - constant), False
