import pytest

from closeknit.adapters.core.source import Text
from closeknit.adapters.milp.solution_files import read_values
from closeknit.models import InputError


@pytest.mark.parametrize(
    "content",
    [
        "# Solution for model OBJ\n# Objective value = 0\nstart.a 1\ncost.work.p0 -2e+00\n",
        "solution status: optimal solution found\nobjective value:   0\n"
        "start.a     1 \t(obj:0)\ncost.work.p0    -2 \t(obj:17)\n",
        "Stopped on time - objective value 0.00\n      3 start.a   1   0\n**    7 cost.work.p0   -2   17\n",
        "Model status\nTime limit reached\n\n# Primal solution values\nFeasible\nObjective 0\n"
        "MIP_rel_gap 0\n# Columns 2\nstart.a 1\ncost.work.p0 -2\n# Rows 1\nwhole.a 0\n",
    ],
    ids=["gurobi", "scip", "cbc", "highs"],
)
def test_each_solvers_file(content):
    assert read_values(Text("s.sol", content)).values == {"start.a": 1, "cost.work.p0": -2}


@pytest.mark.parametrize(
    ("content", "error"),
    [
        ("Model status\nInfeasible\n", 's.sol:2: holds no solution: the solver says "Infeasible"'),
        ("Model status\nTime limit reached\n# Primal solution values\nNone\n", "s.sol:4: holds no solution"),
        ("Integer infeasible - objective value 3\n 0 start.a 1 0\n", "s.sol:1: holds no solution"),
        (
            "Stopped on time (no integer solution - continuous used) - objective value 3\n",
            "holds no solution",
        ),
        ("solution status: infeasible\nno solution available\n", "s.sol:1: holds no solution"),
        ("start.a 1\nstart.b one\n", 's.sol:2: "start.b one" is not a name and a number'),
        ("start.a nan\nstart.b 1\n", 's.sol:1: "start.a nan" is not a name and a number'),
        ("start.a 1e999\n", "start.a is too large"),
        ("start.a 1\nstart.a 0\n", "s.sol:2: start.a has another value on line 1"),
        ("# Columns 2\nstart.a 1\n", "has 1 of its 2 variables"),
        ("<CPLEXSolution>\n", "has no variable of an exported model"),
    ],
)
def test_faults(content, error):
    with pytest.raises(InputError, match=error):
        read_values(Text("s.sol", content))
