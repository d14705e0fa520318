import numpy as np
import pytest

from closeknit.numerics.highs import Highs, LinearProgram


def test_the_relaxation_is_fractional_and_the_integer_program_is_not():
    """The most x, where 2x <= 3."""
    program = LinearProgram()
    program.column([(program.at_most(3), 2)], [])
    highs = Highs.of(program, np.array([-1.0]))
    values, prices = highs.relax()
    assert (values.tolist(), prices.tolist()) == ([1.5], [0.5])
    values, bound = highs.branch(seconds=60, nodes=100, most=10)
    assert (values.tolist(), bound) == ([1], -1)


@pytest.mark.parametrize("method", ["simplex", "ipm"])
def test_a_load_replaces_the_program(method):
    highs = Highs()
    for limit in (3, 8):
        highs.load(np.array([-1.0]), [0], [limit], [0], [0], [2])
        assert highs.relax_by(method, crossover=False).values == pytest.approx([limit / 2])
    highs.confine(0, 5)
    assert highs.relax_by(method, crossover=False) is None and highs.status() == "Infeasible"
