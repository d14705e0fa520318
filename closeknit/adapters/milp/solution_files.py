"""The `.sol` files of HiGHS, CBC, Gurobi and SCIP. Each has a line for a variable, and may omit zeros."""

import math
import re
from typing import NamedTuple

from closeknit.adapters.core.source import Text
from closeknit.models.errors import quoted

_NAME = r"(?P<name>[a-z_]+\.[\w.]+)"
"""Each name of an exported model has a dot, which tells it from a solver's own words."""
_VALUE = r"(?P<value>[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?)"
_ENTRIES = [
    # Gurobi and HiGHS. The sparse style of HiGHS adds the column's number, and SCIP its cost.
    re.compile(rf"{_NAME}\s+{_VALUE}(?:\s+\d+|\s+\(obj:\S*\))?"),
    # CBC: the column's number before, and its reduced cost after.
    re.compile(rf"(?:\*\*\s*)?\d+\s+{_NAME}\s+{_VALUE}(?:\s+\S+)?"),
    # The table of HiGHS: number, status, bounds, value, dual value, type and name.
    re.compile(rf"\d+\s+(?:[A-Z]+\s+)?\S+\s+\S+\s+{_VALUE}\s+(?:\S+\s+){{0,2}}{_NAME}"),
]
_NO_SOLUTION = re.compile(
    r"(?:solution status: )?(?:integer |primal )?infeasible.*|unbounded.*|no solution available|none"
    r"|.*no integer solution.*",
    re.IGNORECASE,
)
_COUNT = re.compile(r"# Columns -?(\d{1,12})")
_END = re.compile(r"# (?:Rows|Dual|Basis)\b.*|Rows")


class SolutionValues(NamedTuple):
    values: dict[str, float]
    lines: dict[str, int]


def read_values(text: Text) -> SolutionValues:
    """Above the first variable, each solver has some words of its own."""
    values, lines, promised = dict[str, float](), dict[str, int](), None
    for number, raw in enumerate(text.content.split("\n"), 1):
        line, here = " ".join(raw.split()), text.at(number)
        if values and _END.fullmatch(line):
            break
        if count := _COUNT.fullmatch(line):
            promised = int(count[1])
        if not line or line.startswith("#"):
            continue
        if entry := next(filter(None, (form.fullmatch(line) for form in _ENTRIES)), None):
            name, value = entry["name"], float(entry["value"])
            if not math.isfinite(value):
                raise here.error(f"{name} is too large")
            if values.setdefault(name, value) != value:
                raise here.error(f"{name} has another value on line {lines[name]}", "duplicate")
            lines.setdefault(name, number)
        elif values or re.match(_NAME, line):
            raise here.error(f"{quoted(line)} is not a name and a number", "malformed")
        elif _NO_SOLUTION.fullmatch(line):
            raise here.error(f"holds no solution: the solver says {quoted(line)}")
    if not values:
        why = "has no variable of an exported model, in the form that HiGHS, CBC, Gurobi or SCIP writes"
        raise text.at().error(why, "malformed")
    if promised not in (None, len(values)):
        raise text.at().error(f"has {len(values):,} of its {promised:,} variables", "malformed")
    return SolutionValues(values, lines)
